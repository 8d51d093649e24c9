"""The plugins of the rewards that are fitted to a rated corpus."""

from dialgym.plugins import CorpusReward, OnlineReward
from dialgym.rewards.offline.bayesian import Bayesian, Unrated
from dialgym.rewards.offline.choosing import choose_in_rounds
from dialgym.rewards.offline.distance import DistanceMinimisation
from dialgym.rewards.offline.paradise import Paradise
from dialgym.rewards.offline.preference import Preference
from dialgym.rewards.offline.shaping import PotentialShaping
from dialgym.rewards.offline.sparse import Sparse

from . import rated, rewards, vector

_WRAPPERS = rewards.LearntReward, vector.LearntReward

SPARSE = CorpusReward(
    "the rating itself, at the end of each rated dialogue",
    Sparse,
    *_WRAPPERS,
    live=OnlineReward(
        "a rating of every dialogue",
        rated.pay_ratings,
        rated.pay_ratings,
        asks="score",
        rates_every_dialogue=True,
    ),
)
SHAPING = CorpusReward("differences in the mean rating of states", PotentialShaping, *_WRAPPERS)
DISTANCE = CorpusReward("least-squares rewards for transitions", DistanceMinimisation, *_WRAPPERS)
PARADISE = CorpusReward("linear regression on dialogue costs", Paradise, *_WRAPPERS)
PREFERENCE = CorpusReward("Bradley–Terry, from each rater's pairs", Preference, *_WRAPPERS)
BAYESIAN = CorpusReward(
    "learns how much the rater minds each outcome; chooses what to rate",
    Bayesian,
    *_WRAPPERS,
    choose=choose_in_rounds,
)
UNRATED = CorpusReward(
    "the control: bayesian before it has read any rating", Unrated, *_WRAPPERS, reads_ratings=False
)
