"""Payers on either side of a reward: one notes the truth, and one hides it from the agent."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.experiments.run.spec import Curve
from dialgym.rewards.payer import Payer, Step

_STRETCHES = 50


class History:
    """The truth about each training dialogue, in order of ending."""

    def __init__(self) -> None:
        self.on_ending: Callable[[], object] = lambda: None
        self._scores: list[float] = []
        self._successes: list[float] = []
        self._rated_after: list[int] = []

    def __len__(self) -> int:
        return len(self._scores)

    @property
    def scores(self) -> Floats:
        return np.array(self._scores, dtype=np.float64)

    @property
    def successes(self) -> Floats:
        """1 or 0; NaN in an env that has no notion of success."""
        return np.array(self._successes, dtype=np.float64)

    @property
    def ratings(self) -> Ints:
        """How many ratings had been used by each dialogue's end."""
        return np.searchsorted(self._rated_after, np.arange(1, len(self) + 1), side="right")

    @property
    def ratings_used(self) -> int:
        return len(self._rated_after)

    def add(self, scores: list[float], successes: list[float]) -> None:
        self._scores += scores
        self._successes += successes
        self.on_ending()

    def spend(self, ratings: int = 1) -> None:
        self._rated_after += [len(self)] * ratings

    def curve(self, dialogues: int) -> Curve:
        """The curve of the first `dialogues` only, since a vector env may hold a few more."""
        held = min(dialogues, len(self))
        if not held:
            return Curve()
        edges = np.linspace(0, held, min(held, _STRETCHES) + 1).astype(np.int64)
        score, success = (
            (np.add.reduceat(values[:held], edges[:-1]) / np.diff(edges)).tolist()
            for values in (self.scores, self.successes)
        )
        return Curve(edges[1:].tolist(), score, success, self.ratings[edges[1:] - 1].tolist())


class Recording(Payer):
    """Notes each dialogue's true return and success, and changes no reward."""

    reads_observations = False

    def __init__(self, history: History) -> None:
        self._history = history

    def pay(self, step: Step) -> Floats:
        if rows := step.done_rows:
            totals = [step.own_totals.item(row) for row in rows]
            self._history.add(totals, step.told("is_success", np.nan))
        return step.own


class InfoHider(Payer):
    """Keeps in `info` only the mask and the keys in `shows`, or all of it for None.

    Attributes:
        discarded: For each ended dialogue, whether its reward said not to learn from it.
    """

    reads_observations = False

    def __init__(self, shows: Iterable[str] | None) -> None:
        keys = () if shows is None else ("action_mask", "final_obs", "final_info", *shows)
        self._shown = {*keys, *(f"_{key}" for key in keys)}
        self.discarded: list[bool] = []

    def pay(self, step: Step) -> Floats:
        if step.done_rows:
            self.discarded += map(bool, step.told("discard", False))
        return step.own

    def show(self, info: dict[str, Any]) -> dict[str, Any]:
        if not self._shown:
            return info
        kept = {key: value for key, value in info.items() if key in self._shown}
        if "final_info" in kept:
            kept["final_info"] = self.show(kept["final_info"])
        return kept
