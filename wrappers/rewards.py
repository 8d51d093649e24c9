"""The reward wrappers. Each only makes a payer, so its constructor also serves `vector`."""

from copy import deepcopy
from typing import Any

from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from dialgym.corpus import Corpus
from dialgym.envs.collection import collect
from dialgym.envs.single import DialogueEnv
from dialgym.envs.stacks import on_acts
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.errors import DialgymError
from dialgym.plugins import AnyEnv
from dialgym.rewards.adapters import Paid
from dialgym.rewards.model import GAMMA, RewardModel, check_kind
from dialgym.rewards.offline.distance import DistanceMinimisation
from dialgym.rewards.offline.shaping import PotentialShaping
from dialgym.rewards.offline.sparse import Sparse
from dialgym.rewards.online.active import ActiveLearner
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.rewards.online.judges import ActiveJudge, Judge, JudgedPayer, RatingJudge, RNNJudge
from dialgym.rewards.online.potential import RNNShaping
from dialgym.rewards.online.recurrent import SuccessRNN
from dialgym.rewards.payment import ModelPayer
from dialgym.rewards.placing import layout_for
from dialgym.rewards.raters import Rater, ScoreRater

_REFERENCE_DIALOGUES = 500


class LearntReward(Paid):
    """Pay a fitted model's reward, and keep the environment's in `info["original_reward"]`.

    Args:
        env: Any environment with the layout that the model was fitted to. For `bayesian`, its
            slots may differ.
        model: Its γ must be the agent's. Fitting it again later does not change this wrapper.
    """

    def __init__(self, env: AnyEnv, model: RewardModel) -> None:
        check_kind(model, RewardModel)
        RecordConstructorArgs.__init__(self, model=model)
        self.model = deepcopy(model)
        self._wrap(env, ModelPayer(self.model))


class SparseReward(LearntReward):
    """Hold back the environment's rewards, and pay their sum as `Sparse` does, at the end."""

    def __init__(self, env: AnyEnv, gamma: float = GAMMA) -> None:
        RecordConstructorArgs.__init__(self, gamma=gamma)
        LearntReward.__init__(self, env, Sparse(gamma))


class PotentialShapedReward(LearntReward):
    """Pay `PotentialShaping`, fitted already or to a corpus with these settings."""

    def __init__(self, env: AnyEnv, corpus: Corpus | PotentialShaping, **settings: Any) -> None:
        model = _fitted(PotentialShaping, corpus, settings)
        RecordConstructorArgs.__init__(self, corpus=model)
        LearntReward.__init__(self, env, model)


class DistanceMinimisedReward(LearntReward):
    """Pay `DistanceMinimisation`, fitted already or to a corpus with these settings."""

    def __init__(self, env: AnyEnv, corpus: Corpus | DistanceMinimisation, **settings: Any) -> None:
        model = _fitted(DistanceMinimisation, corpus, settings)
        RecordConstructorArgs.__init__(self, corpus=model)
        LearntReward.__init__(self, env, model)


class JudgedReward(Paid):
    """Pay −1 a turn, and a judge's bonus when the dialogue terminates.

    The environment's reward is kept in `info["original_reward"]`, and an ending's `info` also
    holds the fields of `Verdict`. A dialogue that is only truncated is not judged.
    `corrections()` gives what is owed on earlier dialogues, for an agent that can refit.
    """

    def __init__(self, env: AnyEnv, judge: Judge) -> None:
        RecordConstructorArgs.__init__(self, judge=judge, _disable_deepcopy=True)
        self.judge = judge
        self._wrap(env, JudgedPayer(judge))


class ActiveReward(JudgedReward):
    """Learn what success looks like from a few ratings, asked for as the dialogues come.

    At each ending, `info` has the `probability` of success, whether the rater was `queried`, and
    the `queries` so far.

    Args:
        rater: A simulated rater's name, or any function of the ending's `info`, to which `states`
            and `actions` are added. It gives a rating, or None to decline. A simulated rater
            reports what the learner `asks` for: success, or a dialogue env's score.
        learner: `frugal_learner(Layout.of(env))` by default. It is not copied: give it late
            ratings, save it, or share it among environments. Only a `frugal` one that learnt on
            other slots is, and the attribute `learner` then holds the copy.
        seed: For a simulated rater's errors.
    """

    def __init__(
        self,
        env: AnyEnv,
        rater: Rater | str = "noisy",
        learner: ActiveLearner | None = None,
        seed: int | None = 0,
    ) -> None:
        RecordConstructorArgs.__init__(
            self, rater=rater, learner=deepcopy(learner), seed=seed, _disable_deepcopy=True
        )
        layout = layout_for(learner.layout if learner else None, env)
        self.learner = learner.for_layout(layout) if learner else frugal_learner(layout)
        if isinstance(rater, str) and self.learner.asks == "score":
            rater = _score_rater(rater, env, seed)
        JudgedReward.__init__(self, env, ActiveJudge(self.learner, rater, seed))


class SubjectiveReward(JudgedReward):
    """Ask about every dialogue, and pay 20 for a rating of success.

    A dialogue left unrated is marked `info["discard"]`, and earns the mean bonus so far.

    Args:
        rater, seed: As for `ActiveReward`.
        agreed: Also discard each dialogue whose rating is not its `info["is_success"]`.
    """

    def __init__(
        self, env: AnyEnv, rater: Rater | str = "noisy", agreed: bool = False, seed: int | None = 0
    ) -> None:
        RecordConstructorArgs.__init__(
            self, rater=rater, agreed=agreed, seed=seed, _disable_deepcopy=True
        )
        JudgedReward.__init__(self, env, RatingJudge(rater, seed, agreed))


class RNNReward(JudgedReward):
    """Pay 20 where a trained `SuccessRNN` sees a success. It needs no ratings."""

    def __init__(self, env: AnyEnv, network: SuccessRNN) -> None:
        RecordConstructorArgs.__init__(self, network=network)
        JudgedReward.__init__(self, env, RNNJudge(deepcopy(network)))


class RNNShapedReward(Paid):
    """Shape the reward with a potential: what a `SuccessRNN` predicts is still to come.

    The potential is 0 at a dialogue's start and end, so discounted returns stay as they were.

    Args:
        gamma: The agent's discount.
    """

    def __init__(self, env: AnyEnv, network: SuccessRNN, gamma: float = GAMMA) -> None:
        RecordConstructorArgs.__init__(self, network=network, gamma=gamma)
        self._wrap(env, RNNShaping(deepcopy(network), gamma))


def _score_rater(name: str, env: Any, seed: int | None) -> Rater | str:
    """A rater who is used to the env's exploring dialogues; or the name, if it is no dialogue."""
    bare: Any = on_acts(env).unwrapped
    if isinstance(bare, SyncVectorEnv | AsyncVectorEnv):
        bare = bare.env_fns[0]().unwrapped
    if not isinstance(bare, DialogueEnv | DialogueVectorEnv):
        return name
    return ScoreRater(name, seed, collect(bare, _REFERENCE_DIALOGUES, seed).ratings)


def _fitted(kind: type[RewardModel], source: object, settings: dict[str, Any]) -> RewardModel:
    """A model of this kind fitted to a corpus, or the model that stands in for that corpus."""
    if isinstance(source, Corpus):
        return kind(**settings).fit(source)
    if not isinstance(source, kind):
        raise DialgymError(
            f"a Corpus or a fitted {kind.__name__} is needed, not a {type(source).__name__}"
        )
    for name, value in settings.items():
        if getattr(source, name, None) != value:
            raise DialgymError(f"this {kind.__name__} was not fitted with {name}={value!r}")
    return source
