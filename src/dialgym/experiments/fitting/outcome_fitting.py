"""Fit the shipped outcome model to simulated dialogues and tuning tastes."""

from collections.abc import Iterator
from typing import Any

import gymnasium

from dialgym.corpus import Corpus, Layout
from dialgym.errors import check_count
from dialgym.experiments.fitting.outcome_heads import restaurant_outcomes, town_info_outcomes
from dialgym.experiments.fitting.outcome_prior import play, tuned, with_prior
from dialgym.plugins import Agent
from dialgym.pretraining import simulate
from dialgym.registry import agent_class
from dialgym.rewards.features.outcomes import (
    Outcome,
    OutcomeModel,
    TaskOutcomes,
)
from dialgym.simulation.tastes import FIRST_TUNING_TASTE
from dialgym.threads import one_thread

_VERSION = 1
_RESTAURANTS, _TOWN_INFO = "Restaurants-v1", "TownInfo-v0"
_POLICIES = 12


@one_thread()
def fit_outcomes(dialogues: int = 4000, tastes: int = 200) -> OutcomeModel:
    """The model of both tasks. It meets no test taste, no test seed and no rating.

    Args:
        dialogues: How many to simulate for each policy and each taste.
    """
    check_count("dialogues", dialogues, least=200)
    check_count("tastes", tastes, least=10)
    agents = {env_id: _trained(env_id, dialogues) for env_id in (_RESTAURANTS, _TOWN_INFO)}
    calls = [*_restaurant_corpora(agents[_RESTAURANTS], dialogues)]
    town = simulate(_TOWN_INFO, {"taste": {"wrong": 1}}, 10 * dialogues, FIRST_TUNING_TASTE)

    def finished(outcomes: list[Outcome], env_id: str, learner: str) -> TaskOutcomes:
        task = with_prior(outcomes, env_id, agents[env_id], dialogues // 2, tastes)
        return tuned(task, env_id, learner, dialogues, tastes)

    restaurants = finished(restaurant_outcomes(calls), _RESTAURANTS, "gp-sarsa")
    town_info = finished(town_info_outcomes([town]), _TOWN_INFO, "lspi")
    return OutcomeModel(_VERSION, {"Restaurants": restaurants, "TownInfo": town_info})


def _trained(env_id: str, dialogues: int) -> list[Agent]:
    """A policy for each of the first tuning tastes."""
    agents = []
    for taste in range(FIRST_TUNING_TASTE, FIRST_TUNING_TASTE + _POLICIES):
        env = gymnasium.make(env_id, taste=taste)
        agent: Any = agent_class("gp-sarsa").create(Layout.of(env), taste)
        agents.append(agent.learn(env, dialogues, taste))
    return agents


def _restaurant_corpora(agents: list[Agent], dialogues: int) -> Iterator[Corpus]:
    """Dialogues of poor, good and trained policies, each rated with its number of wrong offers."""
    worlds: list[tuple[str, dict[str, Any]]] = [
        *((_RESTAURANTS, {"error_rate": rate}) for rate in (0.05, 0.15, 0.15, 0.15, 0.3)),
        (_RESTAURANTS, {"channel": "dstc2"}),
        ("Restaurants-v0", {}),
    ]
    for seed, (env_id, settings) in enumerate(worlds, FIRST_TUNING_TASTE):
        counting = settings | {"taste": {"wrong_offers": 1}}
        yield simulate(env_id, counting, dialogues, seed)
        yield play(agents, env_id, counting, 2 * dialogues, seed)
