"""The system's half of a task: what it observes of the tracker, and what it may do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined
from dialgym.tracking.tracker import STATE, forget, note_system, note_user


class Tracker(NamedTuple):
    """The type of a dialogue's state, and the `inlined` functions that keep it.

    Attributes:
        forget: (state, slots)
        note_system: (state, slots, catalogue, acts)
        note_user: (state, slots, catalogue, acts, bounds, confidences)
    """

    state: np.dtype[np.void]
    forget: Callable[..., None]
    note_system: Callable[..., None]
    note_user: Callable[..., None]


@inlined
def _note_system(state: Record, slots: Array, catalogue: object, acts: Ints) -> None:
    note_system(state, slots, acts)


@inlined
def _note_user(
    state: Record, slots: Array, catalogue: object, acts: Ints, bounds: Ints, confidences: Floats
) -> None:
    note_user(state, slots, acts, bounds, confidences)


#: It needs no catalogue, so it can track the logs of any system.
ONE_TOPIC = Tracker(STATE, forget, _note_system, _note_user)


@dataclass(frozen=True)
class View:
    """A task's actions and observations. `observe`, `ground` and `action_of` are `inlined`.

    Attributes:
        max_turns: The usual turn limit.
        greets: Whether a greeting, and the caller's reply, come before the first action.
        returns_goodbyes: Whether a call that ends on the caller's goodbye is taken to have had
            the system's too, which many logs leave out.
        observations: The kinds of observation on offer, the usual one first.
        actions: From the slots' names to the actions'.
        features: From the slots' names and the kind of observation, to each feature's name and
            upper bound. The features of an "index" are its states.
        observe: (rule, state, slots, observation, mask) Fills in the last two.
        ground: (state, slots, catalogue, action, acts) Writes an allowed action's acts, and
            returns how many there are.
        action_of: (state, slot_count, alternative_wanted) The action behind the system turn just
            noted, or -1 if it is none of this task's. Without it, logs cannot be tracked.
    """

    max_turns: int
    greets: bool
    returns_goodbyes: bool
    observations: tuple[str, ...]
    actions: Callable[[tuple[str, ...]], tuple[str, ...]]
    features: Callable[[tuple[str, ...], str], list[tuple[str, int]]]
    observe: Callable[..., None]
    ground: Callable[..., int]
    action_of: Callable[..., int] | None = None
    tracker: Tracker = ONE_TOPIC
