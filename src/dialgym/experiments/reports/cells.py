"""A grid's results, gathered over seeds into one cell for each method and condition."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from dialgym.arrays import Array
from dialgym.experiments.grid import column
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.statistics import Estimate, mean_interval, paired

Item = TypeVar("Item")
Key = TypeVar("Key")

_POSSIBLE = {"success": (0.0, 1.0), "turns": (0.0, math.inf), "ratings": (0.0, math.inf)}
_WORDS = {"rated": "ratings allowed", "ratings": "ratings used", "practice": "practice dialogues"}


def possible(outcome: str) -> tuple[float, float]:
    """The least and the most that an outcome can be. No interval is shown to reach past them."""
    return _POSSIBLE.get(outcome, (-math.inf, math.inf))


@dataclass(frozen=True, eq=False)
class Cell:
    """One combination of settings, with the finished runs of all its seeds.

    Attributes:
        method: The agent and the reward, and those of their settings that vary in the grid.
        condition: The other settings that vary.
    """

    method: dict[str, Any]
    condition: dict[str, Any]
    results: list[Result]

    @property
    def settings(self) -> dict[str, Any]:
        return self.method | self.condition

    def mean(self, outcome: str) -> float:
        return float(column(self.results, outcome).mean())

    def estimate(self, outcome: str) -> Estimate:
        least, most = possible(outcome)
        if outcome == "turns":
            most = self.results[0].run.env_settings.get("max_turns", most)
        return mean_interval(column(self.results, outcome)).within(least, most)

    def lead(self, other: "Cell", outcome: str) -> Estimate:
        """How far its outcome lies above another cell's, seed by seed."""
        least, most = possible(outcome)
        return paired(*self.beside(other, outcome)).within(least - most, most - least)

    def beside(self, other: "Cell", outcome: str) -> tuple[Array, Array]:
        """Its outcomes and another cell's, in the seeds that both finished."""
        theirs = {result.run.seed: result for result in other.results}
        ours = [result for result in self.results if result.run.seed in theirs]
        return column(ours, outcome), column((theirs[r.run.seed] for r in ours), outcome)


def cells_of(results: list[Result]) -> tuple[list[Cell], list[dict[str, Any]]]:
    """The combinations that have a finished run, and a row for each way in which any failed."""
    groups = over_seeds(results).values()
    settings = [settings_of(group[0].run) for group in groups]
    names = dict.fromkeys(name for row in settings for name in row)
    varied = [name for name in names if len({repr(row.get(name)) for row in settings}) > 1]
    own = [name for name in varied if name.partition(".")[0] in ("agent", "reward", "choose")]
    cells, failures = [], []
    for row, group in zip(settings, groups, strict=True):
        method = {name: row.get(name) for name in ("agent", "reward", *own)}
        condition = {name: row.get(name) for name in varied if name not in own}
        cell = Cell(method, condition, [result for result in group if result.error is None])
        if cell.results:
            cells.append(cell)
        errors = Counter(result.error for result in group if result.error is not None)
        failures += [cell.settings | {"runs": n, "error": error} for error, n in errors.items()]
    return cells, failures


def settings_of(run: Run) -> dict[str, Any]:
    """A run's settings as one flat row, without the seed."""
    row = msgspec.structs.asdict(run)
    del row["seed"]
    for kind in ("env", "agent", "reward"):
        for name, value in row.pop(f"{kind}_settings").items():
            nested = isinstance(value, list | dict)
            row[f"{kind}.{name}"] = msgspec.json.encode(value).decode() if nested else value
    return row


def all_but_the_seed(run: Run) -> bytes:
    return msgspec.json.encode(settings_of(run))


def in_words(name: str) -> str:
    """A setting or an outcome as a reader sees it: `env.max_turns` is "max turns"."""
    return _WORDS.get(name, name.rpartition(".")[2].replace("_", " "))


def label(settings: dict[str, Any], without: str = "") -> str:
    """Settings in a few words, such as `lspi, bayesian, rated=50`."""
    words = [
        value if name in ("agent", "reward", "control") else f"{name.rpartition('.')[2]}={value}"
        for name, value in settings.items()
        if value is not None and name != without
    ]
    return ", ".join(words)


def grouped(items: Iterable[Item], by: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items that share each key, in the order in which they came."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(by(item), []).append(item)
    return groups


def over_seeds(results: Iterable[Result]) -> dict[bytes, list[Result]]:
    """The results whose runs differ in the seed alone."""
    return grouped(results, lambda result: all_but_the_seed(result.run))


def by_condition(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    return grouped(cells, lambda cell: label(cell.condition))


def best(cells: Iterable[Cell]) -> Cell:
    """The one with the highest mean score."""
    return max(cells, key=lambda cell: cell.mean("score"))
