"""Generic features of a transition, derived from any environment's states and actions.

A signal is one entry of a Box observation, or being in one Discrete state. A term reads at most
one signal, and may hold for one action only. A dialogue's features are its terms' totals.
"""

import math
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import inlined
from dialgym.corpus import Layout, Steps
from dialgym.rewards.features.wording import action_words, signal_words

ANY = -1
Number: TypeAlias = np.float32

_MOST_SIGNALS, _MOST_STEPS, _MOST_CHANGES = 160, 48, 96
_MOST_LEVELS = 4
_LEAST_OCCURRENCES = 10
_DICTATED_SHARE = 0.9  # Of a signal's variance.


class Form(IntEnum):
    """What a term adds up to over a dialogue."""

    FINAL = 0  # The signal's last value, paid as it changes.
    REACHED = 1  # Whether that value is above a threshold, likewise.
    TURNS = 2  # The number of turns.
    LENGTH = 3  # The logarithm of one more than that.
    ACTIONS = 4  # The number of times that an action was taken.
    SEEN = 5  # The signal's sum over the turns.
    RISES = 6  # The sum of its rises, under one action.
    FALLS = 7  # The sum of its falls, under one action.
    EARLY = 8  # Its sum over the turns, the later ones counting less and less.


#: The forms whose values `signal_terms` gives, in its order.
SIGNAL_FORMS = (Form.FINAL, Form.SEEN, Form.RISES, Form.FALLS, Form.EARLY)

# The variance that all terms of a form are expected to add to a rating, as a share of its noise.
# They are small because the tails are heavy: a term with clear evidence is hardly shrunk.
_SHARES = {
    Form.FINAL: 0.007,
    Form.REACHED: 0.005,
    Form.TURNS: 0.002,
    Form.LENGTH: 0.06,
    Form.ACTIONS: 0.005,
    Form.SEEN: 0.001,
    Form.RISES: 0.04,
    Form.FALLS: 0.015,
    Form.EARLY: 0.03,
}


class TermTable(NamedTuple):
    """A table of terms, one entry for each in every column."""

    forms: Ints
    actions: Ints
    signals: Ints
    thresholds: Floats

    @classmethod
    def of(cls, rows: list[tuple[Form, int, int, float]]) -> "TermTable":
        forms, actions, signals = np.array([row[:3] for row in rows], dtype=np.int64).T.copy()
        return cls(forms, actions, signals, np.array([row[3] for row in rows], dtype=np.float64))

    @property
    def progress(self) -> Array:
        """Which terms depend only on where a dialogue ends, so that no loop can add to them."""
        return self.forms <= Form.REACHED

    def take(self, which: Array) -> "TermTable":
        return TermTable._make(column[which] for column in self)

    def variances(self, scales: Floats) -> Floats:
        """The prior variance of each standardised term's weight, given the terms' scales."""
        shares = np.array([_SHARES[form] for form in self.forms.tolist()])
        # Within a form, a term that varies little is expected to matter less.
        return np.asarray(shares * scales / np.bincount(self.forms, scales)[self.forms])

    def names(self, layout: Layout) -> list[str]:
        """What each term's total counts, in words."""
        return [
            _NAMES[form].format(
                action=action_words(layout, action),
                signal=signal_words(layout, signal),
                threshold=threshold,
            )
            for form, action, signal, threshold in zip(*self, strict=True)
        ]


_NAMES = {
    Form.FINAL: "at the end, {signal.holds}",
    Form.REACHED: "at the end, {signal.holds} (above {threshold:.2g})",
    Form.TURNS: "number of turns",
    Form.LENGTH: "logarithm of the number of turns",
    Form.ACTIONS: "turns spent on {action}",
    Form.SEEN: "turns in which {signal.holds}",
    Form.EARLY: "early in the dialogue, {signal.holds}",
    Form.RISES: "on {action}, {signal.rises}",
    Form.FALLS: "on {action}, {signal.falls}",
}


def plain_terms(layout: Layout) -> TermTable:
    """The terms to start with where there are no dialogues yet to derive any from."""
    signals = range(min(len(layout.features), _MOST_SIGNALS))
    rows = [(Form.TURNS, ANY, 0, 0.0)]
    rows += [(Form.ACTIONS, action, 0, 0.0) for action in range(len(layout.actions))]
    rows += [(form, ANY, signal, 0.0) for form in (Form.FINAL, Form.SEEN) for signal in signals]
    return TermTable.of(rows)


def derive_terms(steps: Steps) -> TermTable:
    """The terms worth having for these dialogues. It reads no rating."""
    signals, values = _signals(steps)
    finals = values[steps.state_offsets[1:] - 1]
    earned = ~_dictated(values[steps.state_rows + 1], steps.actions)
    rows = [(Form.FINAL, ANY, signal, 0.0) for signal in signals[earned]]
    rows += _thresholds(signals, finals)[:_MOST_STEPS]
    rows += [(Form.TURNS, ANY, 0, 0.0), (Form.LENGTH, ANY, 0, 0.0)]
    actions = np.unique(steps.actions[steps.actions >= 0])
    rows += [(Form.ACTIONS, action, 0, 0.0) for action in actions]
    rows += [(form, ANY, signal, 0.0) for form in (Form.SEEN, Form.EARLY) for signal in signals]
    changes = values[steps.state_rows + 1] - values[steps.state_rows]
    return TermTable.of(rows + _changes(signals, changes, steps.actions, actions))


def _signals(steps: Steps) -> tuple[Ints, Floats]:
    """The signals that vary, and their values [states, signals]."""
    if steps.layout.discrete:
        count = len(steps.layout.features)
        finals = steps.states[steps.state_offsets[1:] - 1]
        visits, endings = (
            np.bincount(states, minlength=count) for states in (steps.states, finals)
        )
        common = np.argsort(-(visits / visits.sum() + endings / endings.sum()), kind="stable")
        signals = np.sort(common[: min(_MOST_SIGNALS, np.count_nonzero(visits))])
        return signals, (steps.states[:, None] == signals).astype(np.float32)
    # A clock says no more than the number of turns, and as a sign of progress would pay stalling.
    rows = steps.state_rows
    clocks = (steps.states[rows + 1] > steps.states[rows]).mean(axis=0) > 0.9
    spreads = np.where(clocks, 0, steps.states.std(axis=0, dtype=np.float64))
    signals = np.sort(np.argsort(-spreads)[: min(_MOST_SIGNALS, np.count_nonzero(spreads))])
    return signals, steps.states[:, signals]


def _dictated(after: Floats, actions: Ints) -> Array:
    """Which signals merely echo the action. Were they progress, an agent could pay itself."""
    taken = (actions == np.unique(actions)[:, None]).astype(np.float32)
    deviations = after - after.mean(axis=0, dtype=np.float32)
    explained = ((taken @ deviations) ** 2 / taken.sum(axis=1, keepdims=True)).sum(axis=0)
    return np.asarray(explained > _DICTATED_SHARE * np.einsum("ij,ij->j", deviations, deviations))


def _thresholds(signals: Ints, finals: Floats) -> list[tuple[Form, int, int, float]]:
    """Steps between the final values of signals that have several, the fewest-valued first."""
    rows = []
    levels = [np.unique(column) for column in finals.T]
    for index in np.argsort([len(values) for values in levels], kind="stable"):
        values = levels[index]
        if len(values) > 2:
            cuts = (values[1:] + values[:-1]) / 2
            if len(values) > _MOST_LEVELS:
                quartiles = np.quantile(finals[:, index], [0.25, 0.5, 0.75], method="lower")
                cuts = cuts[np.unique(np.searchsorted(cuts, quartiles).clip(max=len(cuts) - 1))]
            rows += [(Form.REACHED, ANY, signals[index], float(cut)) for cut in cuts]
    return rows


def _changes(
    signals: Ints, changes: Floats, taken: Ints, actions: Ints
) -> list[tuple[Form, int, int, float]]:
    """The commonest outcomes of each action: the signals that it often, but not always, moves."""
    chosen = (taken == actions[:, None]).astype(np.float32)
    counts = np.stack([chosen @ (changes > 0), chosen @ (changes < 0)])
    telling = np.minimum(counts, chosen.sum(axis=1)[:, None] - counts).ravel()
    best = np.argsort(-telling, kind="stable")[:_MOST_CHANGES]
    kept = np.sort(best[telling[best] >= _LEAST_OCCURRENCES])
    return [
        (Form.FALLS if fall else Form.RISES, actions[action], signals[signal], 0.0)
        for fall, action, signal in zip(*np.unravel_index(kept, counts.shape), strict=True)
    ]


@inlined
def term_value(form: int, threshold: float, old: Number, new: Number, time: int) -> float:
    """One turn's value of a term, whose signal goes from old to new."""
    final, seen, rise, fall, early = signal_terms(old, new, time)
    if form == Form.FINAL:
        return float(final)
    if form == Form.SEEN:
        return float(seen)
    if form >= Form.RISES:
        return float(rise if form == Form.RISES else fall if form == Form.FALLS else early)
    if form == Form.REACHED:
        return reached_term(old, new, threshold, time)
    return length_term(time) if form == Form.LENGTH else 1.0


@inlined
def signal_terms(old: Number, new: Number, time: int) -> tuple[Number, ...]:
    """One turn's value of each of `SIGNAL_FORMS`, for a signal that goes from old to new."""
    zero, earliness = np.float32(0), np.float32(1 / (time + 2))
    final = new - old * np.float32(time > 0)
    return final, new, max(new - old, zero), max(old - new, zero), new * earliness


@inlined
def reached_term(old: Number, new: Number, threshold: float, time: int) -> float:
    return 1.0 * (new > threshold) - (old > threshold) * (time > 0)


@inlined
def length_term(time: int) -> float:
    return math.log1p(1 / (time + 1))


@inlined
def signal_of(observation: Array, signal: int, discrete: bool) -> Number:
    return np.float32(observation[0] == signal) if discrete else np.float32(observation[signal])
