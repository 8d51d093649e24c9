"""Dialogues as a learner meets them: observations, masks and actions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, place_in_group, take_groups
from dialgym.corpus.layout import Layout

#: The action of a logged system turn that is none of the environment's actions.
UNMAPPED = -1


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

    def __post_init__(self) -> None:
        self.layout.check_observations(self.states, "this corpus's layout")
        self.layout.check_states(self.states)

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

    @property
    def last(self) -> Bools:
        """Whether each transition is the last of its dialogue."""
        last = np.zeros(len(self), dtype=np.bool_)
        last[self.offsets[1:] - 1] = True
        return last

    @property
    def ended(self) -> Bools:
        """Whether its dialogue terminated there, and was not just cut short."""
        return self.last & np.repeat(self.terminated, self.lengths)

    def transitions(self) -> Transitions:
        rows, times, ended = self.state_rows, place_in_group(self.offsets), self.ended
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
