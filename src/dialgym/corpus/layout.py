"""What an environment's actions and observations mean: a name for each, and its slot and role."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from dialgym.arrays import Array, Ints
from dialgym.errors import DialgymError
from dialgym.tables.cells import name_key

#: The roles that a slot's actions may have, which are named as in "request area".
SLOT_ACTIONS = ("request", "confirm", "select")
#: The roles that a slot's features may have, which are named as in "area belief".
SLOT_FEATURES = ("belief", "second belief", "confirmed", "don't care", "in focus", "on topic")

_WEAKEST = "weakest filled belief"  # TownInfo's: there is no slot "weakest filled".


class Role(NamedTuple):
    """What an action or a feature is for. One that belongs to no slot has its name as its role."""

    slot: str | None
    role: str


@dataclass(frozen=True)
class Layout:
    """What an environment's actions and observations mean.

    The names are all that is stored. Slots and roles are read from them, here and nowhere else.

    Attributes:
        actions: The name of each action.
        features: The name of each entry of a Box observation, or of each Discrete state.
        discrete: Whether an observation is a state's number, not a vector.
    """

    actions: tuple[str, ...]
    features: tuple[str, ...]
    discrete: bool = False

    def __post_init__(self) -> None:
        vars(self).update(actions=tuple(self.actions), features=tuple(self.features))

    @classmethod
    def of(cls, env: gymnasium.Env[Any, Any] | VectorEnv) -> "Layout":
        """The layout of any env with Discrete actions, and Discrete or flat Box observations.

        An env or a wrapper declares its names in an attribute `layout`. A wrapper that declares
        none keeps the names of each space that it leaves as it is. All else is numbered.
        """
        observations, actions = _spaces(env)
        count = count_actions(actions)
        if isinstance(observations, spaces.Discrete) and not observations.start:
            plain = numbered(count, int(observations.n), True)
        elif isinstance(observations, spaces.Box) and len(observations.shape) == 1:
            plain = numbered(count, observations.shape[0], False)
        else:
            raise DialgymError(f"observations must be Discrete or a flat Box, not {observations}")
        named = replace(plain, **_declared_names(env))
        if named.shape != plain.shape:
            raise DialgymError(f"{env} has {plain}, but its layout names {named}")
        return named

    @cached_property
    def slots(self) -> tuple[str, ...]:
        """The slots that the actions request, or else that have beliefs. There may be none."""
        requests = [name for name in self.actions if name.startswith("request ")]
        if requests:
            return tuple(name.removeprefix("request ") for name in requests)
        beliefs = [name for name in self.features if name.endswith(" belief")]
        return tuple(name.removesuffix(" belief") for name in beliefs if name != _WEAKEST)

    @property
    def has_topics(self) -> bool:
        """Whether it is a trip's, in which only some of the slots are on the topic at a time."""
        return any(role == "on topic" for _, role in self.feature_roles)

    @cached_property
    def action_roles(self) -> tuple[Role, ...]:
        """The slot and role of each action."""
        known = {f"{role} {slot}": Role(slot, role) for slot in self.slots for role in SLOT_ACTIONS}
        return _roles(self.actions, known)

    @cached_property
    def feature_roles(self) -> tuple[Role, ...]:
        """The slot and role of each feature."""
        known = {f"{s} {role}": Role(s, role) for s in self.slots for role in SLOT_FEATURES}
        return _roles(self.features, known)

    def action(self, name: str, slot: str | None = None) -> int:
        """An action's number, by name or by role and slot: "bye", or "request", "area"."""
        return _number("action", self.actions, name if slot is None else f"{name} {slot}")

    def feature(self, name: str, slot: str | None = None) -> int:
        """A feature's number, by name or by role and slot: "turn", or "belief", "area"."""
        return _number("feature", self.features, name if slot is None else f"{slot} {name}")

    def actions_with(self, *roles: str) -> Ints:
        """The numbers of the actions that have any of these roles, in order. There may be none."""
        return np.flatnonzero([role in roles for _, role in self.action_roles])

    def features_with(self, *roles: str) -> Ints:
        """The same for features: `observations[:, features_with("belief")]` is [rows, slots]."""
        return np.flatnonzero([role in roles for _, role in self.feature_roles])

    @property
    def shape(self) -> tuple[int, int, bool]:
        """How many actions and features there are, and whether observations are Discrete."""
        return len(self.actions), len(self.features), self.discrete

    def check_fits(self, other: "Layout", what: str, instead: str = "") -> None:
        """Refuse to use something made for this layout on another whose names differ.

        A slot may be spelt in another way, as `price range` is `PriceRange`. Where either layout
        only numbers its actions or features, their counts alone must agree.

        Args:
            instead: What does carry over to other slots, for the message.
        """
        if self == other:
            return
        mine, theirs = ([*map(name_key, layout.slots)] for layout in (self, other))
        if mine and theirs and mine != theirs:
            raise DialgymError(
                f"{what} was made for the slots {', '.join(self.slots)}, "
                f"but is used on the slots {', '.join(other.slots)}"
                + (instead and f": to carry over to other slots, use {instead}")
            )
        if self.shape != other.shape:
            raise DialgymError(f"{what} was made for {self}, but is used on {other}")
        plain = numbered(*self.shape)
        for noun, unnamed, made, used in (
            ("action", plain.actions, self.actions, other.actions),
            ("feature", plain.features, self.features, other.features),
        ):
            for name, found in () if unnamed in (made, used) else zip(made, used, strict=True):
                if name_key(name) != name_key(found):
                    raise DialgymError(
                        f"{what} was made for the {noun} {name!r}, "
                        f"but is used where {found!r} stands in its place"
                    )

    def check_observations(self, observations: Array, what: str) -> None:
        """Refuse a batch of observations of another shape than this layout's."""
        if observations.shape[1:] != (() if self.discrete else (len(self.features),)):
            raise DialgymError(
                f"{what} was made for {self}, but is given observations of shape "
                f"{observations.shape[1:]}"
            )

    def check_states(self, states: Array) -> None:
        """Refuse a Discrete state that this layout lacks. Compiled code would read past its end."""
        if self.discrete and len(outside := states[~((states >= 0) & (states < self.shape[1]))]):
            raise DialgymError(f"the state {outside[0]} is not among those of {self}")

    def blank_observations(self, rows: int = 1) -> Array:
        """A batch of zeros, on which to try out what was read from a file."""
        if self.discrete:
            return np.zeros(rows, np.int64)
        return np.zeros((rows, len(self.features)), np.float32)

    def __str__(self) -> str:
        noun = "states" if self.discrete else "features"
        return f"{len(self.features)} {noun} and {len(self.actions)} actions"


def count_actions(actions: spaces.Space[Any]) -> int:
    """How many actions there are. Refuses those that are not numbered from 0."""
    if isinstance(actions, spaces.Text):
        raise DialgymError(
            "a text environment is for agents that call tools: use the same task on acts, "
            "such as Restaurants-v1 or Trips-v0"
        )
    if not isinstance(actions, spaces.Discrete) or actions.start:
        raise DialgymError(f"actions must be Discrete and start at 0, not {actions}")
    return int(actions.n)


def numbered(actions: int, features: int, discrete: bool) -> Layout:
    """The layout of an environment that names neither its actions nor its features."""
    noun = "state" if discrete else "feature"
    return Layout(
        tuple(f"action {number}" for number in range(actions)),
        tuple(f"{noun} {number}" for number in range(features)),
        discrete,
    )


def _roles(names: tuple[str, ...], known: Mapping[str, Role]) -> tuple[Role, ...]:
    return tuple(known.get(name, Role(None, name)) for name in names)


def _number(noun: str, names: tuple[str, ...], name: str) -> int:
    if name not in names:
        raise DialgymError(f"this layout has no {noun} {name!r}")
    return names.index(name)


def _spaces(env: Any) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def _declared_names(env: Any) -> dict[str, Any]:
    """Those of "features" and "actions" whose names hold at this layer of a stack of wrappers."""
    if isinstance(layout := vars(env).get("layout"), Layout):
        return {"features": layout.features, "actions": layout.actions}
    if isinstance(env, SyncVectorEnv):
        return _declared_names(env.envs[0])
    if isinstance(env, AsyncVectorEnv):  # Its own envs are in other processes.
        with closing(env.env_fns[0]()) as one:
            return _declared_names(one)
    if not isinstance(env, gymnasium.Wrapper | VectorWrapper):
        return {}
    pairs = zip(("features", "actions"), _spaces(env), _spaces(env.env), strict=True)
    kept = {part for part, outer, inner in pairs if outer == inner}
    return {part: names for part, names in _declared_names(env.env).items() if part in kept}
