"""Fit the shipped outcome model to simulated dialogues and tuning tastes."""

from typing import Any

import gymnasium

from dialgym.corpus import Corpus, Layout
from dialgym.errors import check_count
from dialgym.experiments.fitting.outcome_heads import (
    restaurant_outcomes,
    town_info_outcomes,
    trip_outcomes,
)
from dialgym.experiments.fitting.outcome_prior import play, tuned, with_prior
from dialgym.plugins import Agent
from dialgym.pretraining import simulate
from dialgym.registry import agent_class
from dialgym.rewards.features.outcomes import (
    OutcomeModel,
    TaskOutcomes,
)
from dialgym.simulation.tastes import FIRST_TUNING_TASTE
from dialgym.threads import one_thread

_VERSION = 1
_TRIPS, _RESTAURANTS, _TOWN_INFO = "Trips-v0", "Restaurants-v1", "TownInfo-v0"
_POLICIES = 12
_CHANNELS: list[dict[str, Any]] = [
    *({"error_rate": rate} for rate in (0.05, 0.15, 0.15, 0.15, 0.3)),
    {"channel": "dstc2"},
]


def fit_outcomes(dialogues: int = 4000, tastes: int = 200) -> OutcomeModel:
    """The model of every task. It meets no test taste, no test seed and no rating.

    Args:
        dialogues: How many to simulate for each policy and each taste.
    """
    check_count("dialogues", dialogues, least=200)
    check_count("tastes", tastes, least=10)
    # A layout takes the first task whose roles it has, and Trips has all of Restaurants'.
    tasks = _TRIPS, _RESTAURANTS, _TOWN_INFO
    fitted = {env_id.partition("-")[0]: fit_task(env_id, dialogues, tastes) for env_id in tasks}
    return OutcomeModel(_VERSION, fitted)


@one_thread()
def fit_task(env_id: str, dialogues: int, tastes: int) -> TaskOutcomes:
    agents = _trained(env_id, dialogues)
    worlds = [(env_id, settings) for settings in _CHANNELS]
    if env_id == _TOWN_INFO:
        town = simulate(env_id, {"taste": {"wrong": 1}}, 10 * dialogues, FIRST_TUNING_TASTE)
        outcomes = town_info_outcomes([town])
    elif env_id == _RESTAURANTS:
        worlds.append(("Restaurants-v0", {}))
        outcomes = restaurant_outcomes(_counting("wrong_offers", worlds, agents, dialogues))
    else:
        counts = "wrong_offers", "wrong_bookings"
        outcomes = trip_outcomes(*(_counting(n, worlds, agents, dialogues // 2) for n in counts))
    task = with_prior(outcomes, env_id, agents, dialogues // 2, tastes)
    return tuned(task, env_id, "lspi" if env_id == _TOWN_INFO else "gp-sarsa", dialogues, tastes)


def _trained(env_id: str, dialogues: int) -> list[Agent]:
    """A policy for each of the first tuning tastes."""
    agents = []
    for taste in range(FIRST_TUNING_TASTE, FIRST_TUNING_TASTE + _POLICIES):
        env = gymnasium.make(env_id, taste=taste)
        agent: Any = agent_class("gp-sarsa").create(Layout.of(env), taste)
        agents.append(agent.learn(env, dialogues, taste))
    return agents


def _counting(
    count: str, worlds: list[tuple[str, dict[str, Any]]], agents: list[Agent], dialogues: int
) -> list[Corpus]:
    """Dialogues of poor, good and trained policies, each rated with this count."""
    corpora = []
    for seed, (env_id, settings) in enumerate(worlds, FIRST_TUNING_TASTE):
        counting = settings | {"taste": {count: 1}}
        corpora.append(simulate(env_id, counting, dialogues, seed))
        corpora.append(play(agents, env_id, counting, 2 * dialogues, seed))
    return corpora
