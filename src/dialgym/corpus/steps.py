"""Dialogues as a learner meets them: observations, masks and actions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, place_in_group, take_groups
from dialgym.errors import DialgymError

#: The action of a logged system turn that is none of the environment's actions.
UNMAPPED = -1


@dataclass(frozen=True)
class Layout:
    """What an environment's actions and observations mean.

    Attributes:
        actions: The name of each action.
        features: The name of each entry of a Box observation, or of each Discrete state.
        discrete: Whether an observation is a state's number, not a vector.
    """

    actions: tuple[str, ...]
    features: tuple[str, ...]
    discrete: bool = False

    @classmethod
    def of(cls, env: gymnasium.Env[Any, Any] | VectorEnv) -> "Layout":
        """The layout of any env with Discrete actions, and Discrete or flat Box observations."""
        if isinstance(env, VectorEnv):
            actions, observations = env.single_action_space, env.single_observation_space
        else:
            actions, observations = env.action_space, env.observation_space
        if not isinstance(actions, spaces.Discrete) or actions.start:
            raise DialgymError(f"actions must be Discrete and start at 0, not {actions}")
        if isinstance(observations, spaces.Discrete) and not observations.start:
            plain = numbered(int(actions.n), int(observations.n), True)
        elif isinstance(observations, spaces.Box) and len(observations.shape) == 1:
            plain = numbered(int(actions.n), observations.shape[0], False)
        else:
            raise DialgymError(f"observations must be Discrete or a flat Box, not {observations}")
        named = _declared(env) or plain
        # Unless a wrapper has changed the observations since.
        return named if named.shape == plain.shape else plain

    @property
    def shape(self) -> tuple[int, int, bool]:
        """What two layouts must share for a model of one to run on the other."""
        return len(self.actions), len(self.features), self.discrete

    def check_fits(self, other: "Layout", what: str) -> None:
        """Refuse to use something made for this layout on another that differs."""
        if self.shape != other.shape:
            raise DialgymError(f"{what} was made for {self}, but is used on {other}")

    def __str__(self) -> str:
        noun = "states" if self.discrete else "features"
        return f"{len(self.features)} {noun} and {len(self.actions)} actions"


def _declared(env: Any) -> Layout | None:
    """The layout of the outermost layer that has one."""
    found: Layout | None = vars(env).get("layout")
    if found is None and isinstance(env, SyncVectorEnv | AsyncVectorEnv):
        return env.get_attr("layout")[0] if env.call("has_wrapper_attr", "layout")[0] else None
    return found if found or not hasattr(env, "env") else _declared(env.env)


def numbered(actions: int, features: int, discrete: bool) -> Layout:
    """The layout of an environment that names neither its actions nor its features."""
    noun = "state" if discrete else "feature"
    return Layout(
        tuple(f"action {number}" for number in range(actions)),
        tuple(f"{noun} {number}" for number in range(features)),
        discrete,
    )


class Transitions(NamedTuple):
    """A batch of transitions, one a row: all that a reward for one turn may depend on."""

    observations: Array
    actions: Ints
    next_observations: Array
    times: Ints  # Transitions before this one in its dialogue.
    ended: Bools  # Whether the dialogue terminated here.


@dataclass(frozen=True, eq=False)
class Steps:
    """Every dialogue's transitions, end to end.

    Attributes:
        offsets: Dialogue i has transitions offsets[i]:offsets[i + 1], at least one.
        states: Observations: for a dialogue of T transitions, T + 1 rows.
        masks: The actions allowed in each of those states.
        actions: One for each transition; `UNMAPPED` may occur in logs.
        terminated: For each dialogue, whether it came to an end and was not cut short.
        rewards: The environment's own rewards, if they are known and may be seen.
    """

    layout: Layout
    offsets: Ints
    states: Array
    masks: Bools
    actions: Ints
    terminated: Bools
    rewards: Floats | None = None

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def lengths(self) -> Ints:
        """The number of transitions in each dialogue."""
        return np.diff(self.offsets)

    @property
    def state_offsets(self) -> Ints:
        """Offsets that group `states` and `masks` by dialogue."""
        return self.offsets + np.arange(len(self.offsets))

    @property
    def state_rows(self) -> Ints:
        """The row of `states` that each transition starts from; it leads to the next row."""
        return np.arange(len(self)) + group_of_rows(self.offsets)

    def transitions(self) -> Transitions:
        rows = self.state_rows
        ended = np.zeros(len(self), dtype=np.bool_)
        ended[self.offsets[1:] - 1] = self.terminated
        times = place_in_group(self.offsets)
        return Transitions(self.states[rows], self.actions, self.states[rows + 1], times, ended)

    def returns(self, rewards: Floats, gamma: float = 1.0) -> Floats:
        """Each dialogue's discounted sum of the given rewards, one a transition."""
        discounted = rewards * gamma ** place_in_group(self.offsets).astype(np.float64)
        return np.add.reduceat(discounted, self.offsets[:-1])

    def take(self, dialogues: Ints) -> "Steps":
        rows, offsets = take_groups(self.offsets, dialogues)
        state_rows, _ = take_groups(self.state_offsets, dialogues)
        return Steps(
            self.layout,
            offsets,
            self.states[state_rows],
            self.masks[state_rows],
            self.actions[rows],
            self.terminated[dialogues],
            None if self.rewards is None else self.rewards[rows],
        )
