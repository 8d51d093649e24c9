"""A grid of runs, described by lists of values."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from dialgym.errors import DialgymError, check_choice, check_count
from dialgym.experiments.run.spec import Plugin, Run, checked, name_of, reward_file
from dialgym.files import PathLike
from dialgym.registry import AGENTS, REWARDS, agent_class, installed
from dialgym.saved import named_files, path_text

MOST_RUNS = 1_000_000
_MOST_BYTES = 1_000_000
# A grid's name for each field of a run that is a condition shared by all methods.
_CONDITIONS = {
    "env": "env",
    "corpus": "corpus",
    "exploration": "exploration",
    "dialogues": "dialogues",
    "practice": "practice",
    "raters": "rater",
    "rated": "rated",
}


class Grid(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every combination of some settings of `Run`. Wherever a list stands, it is an axis.

    Attributes:
        agents, rewards: As in `Run`: names, `module:Name`, or the plugins themselves.
        seeds: How many seeds each combination is run with, counting from `seed`.
        agent_settings, reward_settings: Keyword arguments under the name of the agent or reward
            that takes them. To pass a list as one value, put it in another list.
    """

    env: str | list[str]
    agents: Plugin | list[Plugin]
    rewards: Plugin | list[Plugin]
    seeds: int = 10
    seed: int = 0
    dialogues: int | list[int] | None = None
    rated: int | list[int] | None = None
    raters: str | list[str] | None = None
    choose: bool | list[bool] = True
    corpus: str | list[str] | None = None
    exploration: str | list[str] = "balanced"
    practice: int | list[int] | None = None
    test_dialogues: int = 1000
    env_settings: dict[str, Any] = {}
    agent_settings: dict[Plugin, dict[str, Any]] = {}
    reward_settings: dict[Plugin, dict[str, Any]] = {}

    def __post_init__(self) -> None:
        for kind in "agent", "reward":
            given, settings = getattr(self, f"{kind}s"), getattr(self, f"{kind}_settings")
            named = list(map(name_of, given)) if isinstance(given, list) else name_of(given)
            force_setattr(self, f"{kind}s", named)
            force_setattr(self, f"{kind}_settings", {name_of(k): v for k, v in settings.items()})

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Grid":
        """A grid from settings of unchecked types."""
        return checked(settings, cls)

    def runs(self) -> list[Run]:
        """Seed by seed, so that a grid cut short is still balanced."""
        check_count("seeds", self.seeds)
        agents, rewards = _axis("agents", self.agents), _axis("rewards", self.rewards)
        for agent in agents:
            if agent not in installed(AGENTS):  # Importing one of ours can take seconds.
                agent_class(agent)
        for reward in rewards:
            reward_file(reward)
        for name in self.agent_settings:
            check_choice("agent in agent_settings", name, agents)
        for name in self.reward_settings:
            check_choice("reward in reward_settings", name, rewards)
        axes = [
            _crossed({"env_settings": [*_crossed(self.env_settings)]}),
            _crossed({field: getattr(self, name) for name, field in _CONDITIONS.items()}),
            _methods("agent", agents, self.agent_settings),
            _methods("reward", rewards, self.reward_settings),
            _crossed({"choose": self.choose}),
        ]
        parts = [list(axis) for axis in axes]
        _check_size(self.seeds * math.prod(map(len, parts)))
        cells = [{k: v for part in cell for k, v in part.items()} for cell in product(*parts)]
        seeds = range(self.seed, self.seed + self.seeds)
        return [
            Run(**cell, seed=seed, test_dialogues=self.test_dialogues)
            for seed in seeds
            for cell in cells
        ]


def _check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise DialgymError(f"this grid has at least {runs:,} runs, and the limit is {MOST_RUNS:,}")


def _axis(name: str, values: Any) -> list[Any]:
    if not isinstance(values, list):
        return [values]
    if not values:
        raise DialgymError(f"{name} is an empty list: give it at least one value")
    # A value given twice would pass for twice the evidence.
    return list({msgspec.json.encode(value): value for value in values}.values())


def _crossed(settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    axes = [_axis(name, values) for name, values in settings.items()]
    _check_size(math.prod(map(len, axes)))
    return (dict(zip(settings, values, strict=True)) for values in product(*axes))


def _methods(kind: str, names: list[str], settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for name in names:
        for chosen in _crossed(settings.get(name, {})):
            yield {kind: name, f"{kind}_settings": chosen}


def read_grid(path: PathLike) -> dict[str, Any]:
    """The settings in a TOML file, for `Grid.of`. Its paths count from the file's own folder."""
    file = Path(path)
    if file.stat().st_size > _MOST_BYTES:
        raise DialgymError(f"{path}: a grid's file may have at most {_MOST_BYTES:,} bytes")
    try:
        settings = tomllib.loads(file.read_text("utf-8-sig"))
        Grid.of({"env": "", "agents": "", "rewards": ""} | settings)
    except (ValueError, RecursionError) as error:
        raise DialgymError(f"{path}: {error}") from None

    def beside(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: beside(key, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [beside(name, inner) for inner in value]
        if not isinstance(value, str):
            return value
        path = file.parent / value
        fitted = name == "rewards" and value not in installed(REWARDS) and path.exists()
        is_path = name == "corpus" or fitted or named_files({name: value}, file.parent)
        return path_text(path) if is_path else value

    return {name: beside(name, value) for name, value in settings.items()}
