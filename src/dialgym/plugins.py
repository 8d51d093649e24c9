"""What an agent or a reward must offer to be a plugin, and how plugins are found.

Ours are registered as anyone's are, in the entry-point groups `dialgym.agents` and
`dialgym.rewards`. A plugin is imported only when it is asked for by name. One that is not installed
is named as `module:Name`, or given as the object itself.
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from itertools import chain, count
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias

import msgspec
import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Corpus, Layout
from dialgym.errors import DialgymError, check_choice
from dialgym.rewards.model import RewardModel
from dialgym.stored import Fields, Format, Stored

if TYPE_CHECKING:
    from dialgym.rewards.raters import Rater

AnyEnv: TypeAlias = Env[Any, Any]

AGENTS, REWARDS = "dialgym.agents", "dialgym.rewards"
#: The plugins that were given as objects, by the names that `plugin_name` gave them.
GIVEN: dict[str, Any] = {}


class Task(Protocol):
    """What an agent may learn from. It asks once: for a corpus, logs, an env or a vector env.

    Whichever it gets pays the reward under study, and hides the true score and success.
    """

    @property
    def layout(self) -> Layout: ...

    @property
    def seed(self) -> int:
        """For the agent's own draws, and for the env's first reset."""

    @property
    def dialogues(self) -> int:
        """How many dialogues an agent that interacts should hold."""

    def corpus(self) -> Corpus:
        """Dialogues to learn from off-line, with the learnt rewards in `steps.rewards`."""

    def logs(self) -> Corpus:
        """The dialogues of the run's corpus file, with no reward and no rating."""

    def env(self) -> AnyEnv: ...

    def vector_env(
        self, num_envs: int, autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP
    ) -> VectorEnv: ...


class Agent(Stored, ABC):
    """A policy and its way of learning. A plugin is a subclass with `act`, and usually `train`.

    Attributes:
        gamma: Its discount, which the reward is given too.
        dialogues: How many dialogues it interacts for, unless it is told a number.
        file_format: What `save` writes. By default that is every public attribute, each of which
            must be an array, a number, text, or a list or a dict of those.
    """

    gamma: float = 0.99
    dialogues: int = 1000
    file_format = Format("agent")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "file_format" not in vars(cls) and cls.file_format.fields is None:
            cls.file_format = replace(cls.file_format, kind=f"{cls.__name__} agent")

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        """An untrained agent. Override this if the constructor needs the layout or a seed.

        One that sets no attribute `layout` is given it, and so refuses an env with other slots.
        """
        agent = cls(**settings)
        vars(agent).setdefault("layout", layout)
        return agent

    def train(self, task: Task) -> None:
        """Learn from the task. A fixed policy has nothing to do here."""

    @abstractmethod
    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        """One action for each row of a batch; `masks` [rows, actions] says which are allowed."""

    def predict(
        self,
        observation: Any,
        state: None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Stable-Baselines3's interface, for one observation or a batch of them."""
        observations = np.asarray(observation)
        # Discrete observations are whole numbers, and Box ones are vectors of floats.
        single = observations.ndim == (0 if observations.dtype.kind in "iu" else 1)
        masks = None if action_masks is None else np.atleast_2d(action_masks).astype(np.bool_)
        actions = self.act(observations[None] if single else observations, masks, deterministic)
        return actions[0] if single else actions, None

    def for_layout(self, layout: Layout) -> Self:
        """The agent that acts in an env of this layout, or an error that says why there is none.

        By default it is this one, if its attribute `layout` fits. One that is stated by role
        gives a copy for the new slots.
        """
        if isinstance(own := getattr(self, "layout", None), Layout):
            own.check_fits(layout, "this policy")
        return self

    def to_fields(self) -> Fields:
        if self.file_format.fields is not None:
            return super().to_fields()
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        if cls.file_format.fields is not None:
            return super().from_fields(fields)
        agent = cls.__new__(cls)
        vars(agent).update(fields)
        with suppress(msgspec.ValidationError, KeyError):  # A layout is stored as a plain dict.
            vars(agent)["layout"] = msgspec.convert(fields["layout"], Layout)
        return agent


@dataclass(frozen=True)
class Terms:
    """What an on-line reward is given for one run.

    Attributes:
        gamma: The agent's discount.
        rater: The only source of ratings. The run counts its answers, and makes it decline
            (return None) once the budget is spent.
        budget: How many ratings may be had, if there is a limit.
        env_id, env_settings: For a reward that first trains on simulated dialogues of its own.
        settings: The user's own keyword arguments for this reward.
        dialogues: How many dialogues the reward will be shown, so that it can pace a budget.
    """

    gamma: float
    seed: int
    rater: Rater
    budget: int | None
    env_id: str
    env_settings: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    dialogues: int | None = None


@dataclass(frozen=True)
class OnlineReward:
    """A plugin for a reward that is worked out while the agent talks.

    Attributes:
        vector_wrapper: Without one, agents that need a vector env are refused.
        asks: What the rater is asked for: success, or a score on the env's own scale.
        rates_every_dialogue: It cannot go on without ratings, so the budget ends the training.
        shows: The `info` keys of its wrappers that the agent may see.
        reveals_truth: The agent may see all of `info`, the true score and success included.
    """

    summary: str
    wrapper: Callable[[AnyEnv, Terms], AnyEnv]
    vector_wrapper: Callable[[VectorEnv, Terms], VectorEnv] | None = None
    asks: Literal["success", "score"] = "success"
    rates_every_dialogue: bool = False
    shows: tuple[str, ...] = ()
    reveals_truth: bool = False


#: choose(model, unrated corpus, budget, ask, seed) calls `ask(positions) -> ratings`, at once or
#: in rounds, for at most `budget` dialogues in all. The model is then fitted to those ratings.
Chooser: TypeAlias = Callable[[Any, Corpus, int, Callable[[Ints], Floats], int], object]


@dataclass(frozen=True)
class CorpusReward:
    """A plugin for a reward that is fitted to a partly rated corpus.

    Attributes:
        model: Makes an unfitted model from `gamma=` and the user's own keyword arguments.
            It is given `seed=` too if it names that parameter.
        wrapper, vector_wrapper: Make an env pay a fitted model's reward.
        choose: Picks the dialogues to rate. Without it they are picked at random.
        live: What stands in for an agent that interacts, if the model cannot judge new dialogues.
        reads_ratings: False for a control that is fitted to unrated dialogues, and counts none.
    """

    summary: str
    model: Callable[..., RewardModel]
    wrapper: Callable[[AnyEnv, Any], AnyEnv]
    vector_wrapper: Callable[[VectorEnv, Any], VectorEnv]
    choose: Chooser | None = None
    live: OnlineReward | None = None
    reads_ratings: bool = True


@cache
def installed(group: str) -> dict[str, EntryPoint]:
    """The plugins of `AGENTS` or `REWARDS` by name, none of them imported yet."""
    found: dict[str, EntryPoint] = {}
    for point in sorted(entry_points(group=group)):
        if found.setdefault(point.name, point).value != point.value:
            raise DialgymError(
                f"{found[point.name].value} and {point.value} are both installed as "
                f"{point.name!r} in {group}: rename or uninstall one"
            )
    return found


def plugin_name(plugin: Any) -> str:
    """The name by which runs know an agent class, a reward plugin or a `RewardModel` class.

    One that is not installed is kept in `GIVEN`, under a name that no other plugin has.
    """
    if isinstance(plugin, str):
        return plugin
    if not (_is_subclass(plugin, Agent) or _as_reward(plugin)):
        raise DialgymError(
            "a plugin is a name, an Agent class, a RewardModel class, a CorpusReward or an "
            f"OnlineReward, not {plugin!r}"
        )
    points = [*installed(AGENTS).items(), *installed(REWARDS).items()]
    known = [(name, _imported(point.value)) for name, point in points] + [*GIVEN.items()]
    for name, found in known:
        if found is plugin:
            return name
    named = plugin if isinstance(plugin, type) else getattr(plugin, "model", None) or plugin.wrapper
    stem, taken = getattr(named, "__name__", "reward").strip("<>"), dict(known)
    name = next(n for n in chain([stem], (f"{stem}-{k}" for k in count(2))) if n not in taken)
    GIVEN[name] = plugin
    return name


def agent_class(name: str, may_import: bool = True) -> type[Agent]:
    """The agent that is installed or given under this name, or that `module:Name` names.

    Args:
        may_import: False for a name that a file holds: its module must be imported already.
    """
    found: type[Agent] = _find(AGENTS, "agent", name, may_import)
    if not _is_subclass(found, Agent):
        raise DialgymError(f"the agent {name!r} must be a subclass of dialgym.plugins.Agent")
    return found


def reward_plugin(name: str) -> CorpusReward | OnlineReward:
    """The reward that is installed or given under this name, or that `module:Name` names."""
    found = _as_reward(_find(REWARDS, "reward", name, may_import=True))
    if found is None:
        raise DialgymError(
            f"the reward {name!r} must be a RewardModel class, a CorpusReward or an OnlineReward"
        )
    return found


def names_a_module(name: str) -> bool:
    """Whether a plugin's name has the form `module:Name`."""
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), attribute))


def _find(group: str, noun: str, name: str, may_import: bool) -> Any:
    if name in GIVEN:
        return GIVEN[name]
    if not names_a_module(name):
        check_choice(noun, name, [*installed(group), "or module:Name"])
        return _load(noun, name, installed(group)[name].value)
    if may_import:
        # As for `python -m`, but last: a stray file cannot stand in for a library.
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        return _load(noun, name, name)
    if (found := _imported(name)) is None:
        raise DialgymError(
            f"its {noun} {name} is not installed, and a file may not name a module to import: "
            f"if you trust it, import it first or pass --{noun} {name}"
        )
    return found


def _load(noun: str, name: str, place: str) -> Any:
    try:
        return resolve_name(place)
    except DialgymError:
        raise
    except (ImportError, AttributeError) as error:
        raise DialgymError(f"the {noun} {name!r} ({place}) cannot load: {error}") from error


def _imported(place: str) -> Any:
    """What `module:Name` names, or None if finding out would import anything."""
    module, _, attribute = place.partition(":")
    return getattr(sys.modules.get(module), "__dict__", {}).get(attribute)


def _as_reward(found: Any) -> CorpusReward | OnlineReward | None:
    if _is_subclass(found, RewardModel):
        summary = (found.__doc__ or found.__name__).strip().splitlines()[0]
        # The wrappers that pay one of our models pay any.
        return replace(reward_plugin("distance"), summary=summary, model=found)
    return found if isinstance(found, CorpusReward | OnlineReward) else None


def _is_subclass(found: Any, parent: type) -> bool:
    return isinstance(found, type) and issubclass(found, parent)
