"""What an agent or a reward must offer to be a plugin. `dialgym.registry` finds plugins."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias

import msgspec
import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Corpus, Layout
from dialgym.errors import DialgymError
from dialgym.rewards.model import RewardModel
from dialgym.stored import Fields, Format, Stored

if TYPE_CHECKING:
    from dialgym.rewards.raters import Rater

AnyEnv: TypeAlias = Env[Any, Any]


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
        is_greedy: Whether `act` draws nothing when it is told to be deterministic.
        file_format: What `save` writes. By default that is every public attribute, each of which
            must be an array, a number, text, or a list or a dict of those.
    """

    gamma: float = 0.99
    dialogues: int = 1000
    is_greedy = False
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

    def usual_dialogues(self, layout: Layout) -> int:
        """`dialogues`, or five times as many for a trip, which has several searches to learn."""
        return self.dialogues * (5 if layout.has_topics else 1)

    def train(self, task: Task) -> None:
        """Learn from the task. A fixed policy has nothing to do here."""

    @abstractmethod
    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        """One action for each row of a batch; `masks` [rows, actions] says which are allowed."""

    def action_probability(
        self, observation: Array, mask: Bools, action: int, deterministic: bool
    ) -> float | None:
        """The probability with which `act` took this action, or None if the agent cannot say."""
        return 1.0 if deterministic and self.is_greedy else None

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
            own.check_fits(layout, "this policy", "the agent slot-ppo")
        return self

    def start_from(self, earlier: Self) -> Self:
        """Make `train` go on from what another agent of this class has learnt, if it can."""
        raise DialgymError(
            f"a {self.file_format.kind} cannot go on from an earlier one: the agent slot-ppo can"
        )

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
