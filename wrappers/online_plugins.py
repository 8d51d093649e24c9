"""The plugins of the on-line rewards. Each makes a judge, whose verdicts are paid."""

import inspect
import math
from collections.abc import Callable
from typing import Any, Literal

from gymnasium.vector import VectorEnv

from dialgym.corpus import Layout
from dialgym.errors import check_choice
from dialgym.plugins import OnlineReward, Terms
from dialgym.rewards.features.steps import OutcomeEmbedding
from dialgym.rewards.online.active import gp_learner
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.rewards.online.judges import ActiveJudge, Judge, RatingJudge, RNNJudge
from dialgym.rewards.online.queries import USUAL_PACE, AtRandom, InformationGain
from dialgym.rewards.placing import layout_for
from dialgym.saved import load_reward
from dialgym.simulation.turn import SUCCESS_REWARD

from . import rewards, vector

# A budget is spent a little ahead of time, so that the policy can still make use of it.
_AHEAD = 1.2


def _check_settings(terms: Terms, known: list[str]) -> None:
    for name in terms.settings:
        check_choice("setting of this reward", name, known or ["(it has none)"])


def _plugin(
    summary: str,
    judge: Callable[..., Judge],
    every: bool = False,
    asks: Literal["success", "score"] = "success",
) -> OnlineReward:
    def wrap(env: Any, terms: Terms) -> Any:
        _check_settings(terms, list(inspect.signature(judge).parameters)[2:])
        wrapper = vector.JudgedReward if isinstance(env, VectorEnv) else rewards.JudgedReward
        return wrapper(env, judge(layout_for(None, env), terms, **terms.settings))

    return OnlineReward(
        summary, wrap, wrap, asks, rates_every_dialogue=every, shows=("dialogue", "discard")
    )


def _bare(env: Any, terms: Terms) -> Any:
    _check_settings(terms, [])
    return env


def _agreed(layout: Layout, terms: Terms) -> Judge:
    return RatingJudge(terms.rater, None, agreed=True)


def _subjective(layout: Layout, terms: Terms) -> Judge:
    return RatingJudge(terms.rater, None, agreed=False)


def _rnn(layout: Layout, terms: Terms, target: str = "binary") -> Judge:
    from dialgym.pretraining import pretrained_rnn

    return RNNJudge(pretrained_rnn(terms.env_id, terms.env_settings, target))


def _gp(layout: Layout, terms: Terms, embedding: str = "unsupervised") -> Judge:
    from dialgym.pretraining import pretrained_embedding

    if embedding == "outcomes":
        return ActiveJudge(gp_learner(OutcomeEmbedding(layout)), terms.rater)
    network = pretrained_embedding(terms.env_id, terms.env_settings, embedding)
    return ActiveJudge(gp_learner(network), terms.rater)


def _frugal(
    layout: Layout,
    terms: Terms,
    pace: float | None = None,
    random_share: float | None = None,
    success_reward: float = SUCCESS_REWARD,
    start_from: str | None = None,
) -> Judge:
    if pace is None:
        pace = 1.0
        if terms.budget and terms.dialogues:
            pace = _AHEAD * terms.budget / (USUAL_PACE * math.sqrt(terms.dialogues))
    rule = InformationGain(pace) if random_share is None else AtRandom(random_share, terms.seed)
    earlier = None if start_from is None else load_reward(str(start_from))
    learner = frugal_learner(layout, rule=rule, start_from=earlier)
    learner.success_reward = success_reward
    return ActiveJudge(learner, terms.rater)


TRUE = OnlineReward("the environment's own reward", _bare, _bare, reveals_truth=True)
AGREED = _plugin("the rating, only where the simulator agrees with it", _agreed, every=True)
SUBJECTIVE = _plugin("the rating of every dialogue, as given", _subjective, every=True)
RNN = _plugin("success as seen by a network trained in simulation (needs torch)", _rnn)
GP = _plugin("Su et al.'s Gaussian process, which asks when unsure (needs torch)", _gp)
FRUGAL = _plugin(
    "bayesian, learnt on-line from the few ratings that it asks for", _frugal, asks="score"
)
