"""The settings of one training run, and what comes of it."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, get_args

import msgspec
import numpy as np
from msgspec.structs import force_setattr

from dialgym.errors import DialgymError, check_choice, check_count
from dialgym.registry import GIVEN, REWARDS, installed, names_a_module, plugin_name
from dialgym.rewards.raters import RATERS
from dialgym.saved import REWARD_FILE, path_text

MOST_DIALOGUES = 100_000_000

Settings = TypeVar("Settings")
Made = TypeVar("Made")
Stream = Literal["corpus", "rater", "picks", "reward", "agent", "test", "global"]

# A plugin's name, or the plugin itself. It is kept, checked and stored as a name.
if TYPE_CHECKING:
    Plugin: TypeAlias = Any
else:
    Plugin = str


class Run(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything that decides a training run's numbers.

    Attributes:
        env: A Gymnasium id, with `module:` before it if a module must be imported to register it.
        agent: A plugin's name, `module:Name`, or the class itself.
        reward: Likewise, or the path of a fitted reward.
        seed: Runs that share it meet the same corpus, rater and test dialogues.
        dialogues: The corpus's size for a corpus reward (by default 2,300, or all of `corpus`),
            and otherwise the number of on-line dialogues (by default the agent's own).
        rated: The most ratings that the run may use.
        rater: A simulated rater. By default it is honest for corpus rewards, and noisy for
            on-line ones.
        choose: Whether a reward that can pick the dialogues to rate does so.
        corpus: A corpus file to learn from, in place of simulated dialogues.
        exploration: How the actions of a simulated corpus are drawn.
        practice: How many dialogues an interacting agent holds under a corpus reward.
        test_dialogues: How many fresh dialogues the trained policy is scored on.
        env_settings, agent_settings, reward_settings: Keyword arguments, as JSON values. An agent
            or a reward also takes `start_from`, the path of a saved one to go on from.
    """

    env: str
    agent: Plugin
    reward: Plugin
    seed: int = 0
    dialogues: int | None = None
    rated: int | None = None
    rater: str | None = None
    choose: bool = True
    corpus: str | None = None
    exploration: str = "balanced"
    practice: int | None = None
    test_dialogues: int = 1000
    env_settings: dict[str, Any] = {}
    agent_settings: dict[str, Any] = {}
    reward_settings: dict[str, Any] = {}

    def __post_init__(self) -> None:
        force_setattr(self, "agent", name_of(self.agent))
        force_setattr(self, "reward", name_of(self.reward))
        check_count("seed", self.seed, least=0)
        for name, least in ("dialogues", 1), ("rated", 0), ("practice", 1), ("test_dialogues", 1):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least, MOST_DIALOGUES)
        if self.rater is not None:
            check_choice("rater", self.rater, RATERS)

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Run":
        """A run from settings of unchecked types, in which paths may be `Path`s."""
        return checked(settings, cls)

    def seed_for(self, stream: Stream) -> int:
        """An independent seed for each use, so that test dialogues are never trained on."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=[get_args(Stream).index(stream)])
        return int(sequence.generate_state(1)[0] >> 1)


def checked(settings: Mapping[str, Any], kind: type[Settings]) -> Settings:
    """Settings as the struct that they describe, or an error that names the wrong one."""
    try:
        return msgspec.convert(msgspec.to_builtins(settings, enc_hook=plain), kind)
    except msgspec.ValidationError as error:
        raise DialgymError(str(error).replace("`$.", "`")) from None


def with_settings(what: str, make: Callable[..., Made], settings: Mapping[str, Any]) -> Made:
    """Call a plugin's constructor, and blame the user's settings if it cannot take them."""
    try:
        return make(**settings)
    except TypeError as error:
        if not settings:
            raise
        raise DialgymError(f"{what} cannot take {dict(settings)}: {error}") from None


def name_of(plugin: Plugin) -> str:
    """A plugin or a fitted reward's path, as the text that runs know it by."""
    return path_text(plugin) if isinstance(plugin, PathLike) else plugin_name(plugin)


def reward_file(reward: str) -> Path | None:
    """The fitted model that a run's `reward` names; None for a plugin's name."""
    if reward in installed(REWARDS) or reward in GIVEN or names_a_module(reward):
        return None
    path = Path(reward)
    if not path.exists():
        check_choice(
            "reward", reward, [*installed(REWARDS), "module:Name", "or a fitted one's path"]
        )
    return path / REWARD_FILE if path.is_dir() else path


def plain(value: Any) -> Any:
    """An array, a NumPy number or a path, as a JSON value."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PathLike):
        return path_text(value)
    raise DialgymError(
        f"a run's settings and outcomes must be numbers, text or paths, not {value!r}"
    )


class Curve(msgspec.Struct, frozen=True):
    """Training dialogues in up to 50 equal stretches; empty if the agent did not interact.

    Attributes:
        dialogues: How many had been held at each stretch's end.
        score, success: The true means over the stretch, exploration included.
        ratings: How many had been used by its end.
    """

    dialogues: list[int] = []
    score: list[float] = []
    success: list[float] = []
    ratings: list[int] = []


class Result(msgspec.Struct, frozen=True):
    """What a run came to. `result["turns"]` is short for `result.outcomes["turns"]`.

    Attributes:
        outcomes: `score`, `success` and `turns`, and whatever else the env tells at an ending,
            as means over fresh dialogues; `ratings`, the number used; and a probe's findings.
        error: Why the run failed, if it did; it then has no outcomes.
    """

    run: Run
    outcomes: dict[str, Any] = {}
    curve: Curve = Curve()
    seconds: float = 0.0
    error: str | None = None

    def __getitem__(self, outcome: str) -> Any:
        return self.outcomes[outcome]
