"""The payer: a reward, written once for a batch of dialogues, whoever holds them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout, Transitions
from dialgym.envs.stacks import info_of_row
from dialgym.errors import DialgymError
from dialgym.rewards.turns import check_dialogue


class Step:
    """The latest turn of each of n dialogues. The same arrays are written over at every turn.

    Attributes:
        layout: Of the observations and actions; None for a payer that reads no observations.
        before, after: [n, features], or [n] if they are Discrete. The observations.
        actions: [n]
        masked: [n] Whether the action was not allowed.
        times: [n] The turns before this one.
        ended: [n] Whether the dialogue terminated here.
        done: [n] Whether it terminated, or was truncated.
        own: [n] The environment's own reward.
        own_totals: [n] Its sum over each dialogue that is done.
        done_rows, any_masked: The same as `done` and `masked` say, in less time.
        facts: What the payer wants in the `info` of a row that is done. It adds them by row.
        ending, vector: The `info` that `info` and `told` read, and whether it is a vector env's.
    """

    def __init__(self, layout: Layout | None, count: int, dtype: DTypeLike = np.float32) -> None:
        self.layout = layout
        self.before: Array = np.zeros((count, len(layout.features) if layout else 0), dtype)
        if layout and layout.discrete:
            self.before = np.zeros(count, np.int64)
        self.after = self.before.copy()
        self.actions: Ints = np.zeros(count, np.int64)
        self.masked: Bools = np.zeros(count, np.bool_)
        self.times: Ints = np.zeros(count, np.int64)
        self.ended: Bools = np.zeros(count, np.bool_)
        self.done: Bools = np.zeros(count, np.bool_)
        self.own: Floats = np.zeros(count)
        self.own_totals: Floats = np.zeros(count)
        self.done_rows: list[int] = []
        self.any_masked = False
        self.facts: dict[int, Mapping[str, Any]] = {}
        self.ending: Mapping[str, Any] = {}
        self.vector = False

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def transitions(self) -> Transitions:
        return Transitions(self.before, self.actions, self.after, self.times, self.ended)

    def info(self, row: int) -> Mapping[str, Any]:
        """The environment's last `info` about a dialogue that is done."""
        return info_of_row(self.ending, row) if self.vector else self.ending

    def told(self, key: str, default: Any) -> list[Any]:
        """One entry of that `info` for each of `done_rows`, without the cost of all the others."""
        rows, ending = self.done_rows, self.ending
        if not (self.vector and key in ending):
            return [ending.get(key, default)] * len(rows)
        present = ending.get(f"_{key}", self.done)[rows]
        return list(np.where(present, ending[key][rows], default).tolist())


class Payer:
    """Begins and pays a batch of dialogues. A reward is a subclass that writes `pay`.

    `paid(env, payer)` makes a single or vector env pay it, and `pay_dialogue` pays logs and chats.
    What belongs to one batch is made in `open`. This one pays the environment's own reward.

    Attributes:
        reads_observations: If not, any observations will do, and `step` holds none.
        layout: That which it was fitted to, if any.
        in_env: Whether it is the copy that a wrapper keeps for its own batch.
    """

    reads_observations = True
    layout: Layout | None = None
    in_env = False

    def open(self, step: Step) -> None:
        """Make ready for a new batch, all of whose turns will come in this `step`."""

    def begin(self, rows: Bools | slice) -> None:
        """These rows start new dialogues."""

    def pay(self, step: Step) -> Floats:
        """The reward [n] for each row's turn. The array may be reused."""
        return step.own

    def show(self, info: dict[str, Any]) -> dict[str, Any]:
        """What the agent gets to see of an `info`, single or vector."""
        return info

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out cached properties, which may hold calls that are bound to a step's arrays."""
        kept = vars(self).items()
        return {k: v for k, v in kept if not isinstance(getattr(type(self), k, 0), cached_property)}

    def pay_dialogue(
        self,
        layout: Layout,
        states: ArrayLike,
        actions: ArrayLike,
        info: Mapping[str, Any] | None = None,
    ) -> Floats:
        """The rewards [T] of a finished dialogue of T + 1 states and T allowed actions.

        Args:
            info: What a rater is told about its ending.
        """
        if self.in_env:
            raise DialgymError(
                "this payer is a wrapper's own: use the one that the wrapper was given"
            )
        states, actions = np.asarray(states), np.asarray(actions)
        check_dialogue(layout, states, actions)
        step = Step(layout, 1, states.dtype)
        step.ending, step.before[0] = info or {}, states[0]
        self.open(step)
        self.begin(slice(None))
        rewards = np.empty(len(actions))
        for time, action in enumerate(actions):
            step.before[0], step.actions[0], step.after[0] = states[time], action, states[time + 1]
            step.times[0] = time
            if time == len(actions) - 1:
                step.ended[0], step.done[0], step.done_rows = True, True, [0]
            rewards[time] = self.pay(step)[0]
        return rewards
