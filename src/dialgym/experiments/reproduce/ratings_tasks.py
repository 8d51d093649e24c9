"""The tasks and methods that `reproduce ratings` compares, and the regret of their runs."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus import Layout
from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reproduce import rescored
from dialgym.experiments.run.environments import make_vector_env
from dialgym.experiments.run.evaluation import evaluate
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.summary_policies import best_summary_policy
from dialgym.plugins import Agent, agent_class

TOWN_INFO, RESTAURANTS = "TownInfo-v0", "Restaurants-v0"
CLASSIC = ("sparse", "shaping", "distance")
CHOSEN, RANDOM = "bayesian", "bayesian, random picks"
NEUTRAL_CHOSEN, NEUTRAL_RANDOM = "bayesian, neutral", "bayesian, neutral, random picks"

_NEUTRAL = {"reward": "bayesian", "reward_settings": {"cautious": False}}
_VARIANTS: dict[str, dict[str, Any]] = {
    RANDOM: {"reward": "bayesian", "choose": False},
    NEUTRAL_CHOSEN: _NEUTRAL,
    NEUTRAL_RANDOM: _NEUTRAL | {"choose": False},
}
_YARDSTICK_SEED = 1_000_000

#: A method, and the number of ratings that it may use.
Cell: TypeAlias = tuple[str, int]


class Task(NamedTuple):
    """An environment and its rater, of whose dialogues LSPI gets a corpus of 2,300."""

    env: str = TOWN_INFO
    settings: tuple[tuple[str, str], ...] = ()
    rater: str | None = None

    @classmethod
    def scored_by(cls, formula: str) -> "Task":
        return cls(rescored.ENV, (("formula", formula),))

    def run(self, method: str, rated: int | None, seed: int, **changes: Any) -> Run:
        settings: dict[str, Any] = {
            "agent": "lspi",
            "reward": method,
            "env_settings": dict(self.settings),
        }
        settings |= _VARIANTS.get(method, {}) | changes
        return Run(self.env, seed=seed, rated=rated, rater=self.rater, **settings)

    def regrets(self, runner: Runner, cells: Iterable[Cell], seeds: range) -> dict[Cell, Floats]:
        """For each cell, every seed's shortfall from the yardstick."""
        listed = list(cells)
        results = runner.run(self.run(*cell, seed) for seed in seeds for cell in listed)
        return {cell: self.shortfall(results[k :: len(listed)]) for k, cell in enumerate(listed)}

    def shortfall(self, results: list[Result]) -> Floats:
        """The yardstick's score on each run's own test dialogues, less the run's."""
        tests = ((result.run.test_dialogues, result.run.seed_for("test")) for result in results)
        best = [_yardstick_score(self.env, self.settings, *test) for test in tests]
        return np.asarray(best - column(results, "score"))


def best_classic(regrets: Mapping[Cell, Floats], rated: int) -> str:
    """Which of the paper's three rewards has the least regret with this many ratings."""
    return min(CLASSIC, key=lambda name: float(regrets[name, rated].mean()))


@cache
def _yardstick(env: str, settings: tuple[tuple[str, str], ...]) -> Agent:
    """The best policy on TownInfo's counts, or Restaurants' handcrafted one."""
    envs = make_vector_env(env, dict(settings), 1000)
    if env == RESTAURANTS:
        return agent_class("handcrafted").create(Layout.of(envs), 0)
    return best_summary_policy(envs, _YARDSTICK_SEED)


@cache
def _yardstick_score(
    env: str, settings: tuple[tuple[str, str], ...], dialogues: int, seed: int
) -> float:
    envs = make_vector_env(env, dict(settings), min(dialogues, 1000))
    return evaluate(_yardstick(env, settings), envs, dialogues, seed).score
