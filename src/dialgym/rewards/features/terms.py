"""Generic features of a transition, derived from any environment's states and actions.

A signal is one entry of a Box observation, or being in one Discrete state. A term reads at most
one signal, and may hold for one action only. A dialogue's features are its terms' totals.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Floats, Ints, group_of_rows
from dialgym.compiled import kernel
from dialgym.corpus import Layout, Steps, Transitions

ANY = -1

_MOST_SIGNALS, _MOST_STEPS, _MOST_CHANGES = 160, 48, 96
_MOST_LEVELS = 4
_LEAST_OCCURRENCES = 10
_DIALOGUES_AT_ONCE = 4096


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


class Terms(NamedTuple):
    """A table of terms, one entry for each in every column."""

    forms: Ints
    actions: Ints
    signals: Ints
    thresholds: Floats

    @classmethod
    def of(cls, rows: list[tuple[Form, int, int, float]]) -> "Terms":
        forms, actions, signals = np.array([row[:3] for row in rows], dtype=np.int64).T.copy()
        return cls(forms, actions, signals, np.array([row[3] for row in rows], dtype=np.float64))

    @property
    def progress(self) -> Array:
        """Which terms depend only on where a dialogue ends, so that no loop can add to them."""
        return self.forms <= Form.REACHED

    def take(self, which: Array) -> "Terms":
        return Terms._make(column[which] for column in self)

    def add_up(
        self, transitions: Transitions, rows: Ints, columns: Ints, weights: Floats, sums: Floats
    ) -> Floats:
        """Add term j of transition i, times `weights[j]`, to `sums[rows[i], columns[j]]`."""
        before, actions, after, times, _ = transitions
        discrete = before.ndim == 1
        if discrete:
            before, after = before[:, None], after[:, None]
        _add_up(
            *self,
            discrete,
            np.ascontiguousarray(before, np.float32),
            np.ascontiguousarray(actions, np.int64),
            np.ascontiguousarray(after, np.float32),
            np.ascontiguousarray(times, np.int64),
            rows,
            columns,
            weights,
            sums,
        )
        return sums

    def values(self, transitions: Transitions) -> Floats:
        """Each transition's terms [n, terms]."""
        count = len(transitions.actions)
        return self.sums(transitions, np.arange(count), count)

    def sums(self, transitions: Transitions, groups: Ints, count: int) -> Floats:
        """The terms' sums [count, terms] within groups of transitions, numbered from 0."""
        size = len(self.forms)
        sums = np.zeros((count, size))
        return self.add_up(transitions, groups, np.arange(size), np.ones(size), sums)

    def totals(self, steps: Steps, dialogues: Ints) -> Floats:
        """The chosen dialogues' features [dialogues, terms]."""
        totals = np.empty((len(dialogues), len(self.forms)), np.float32)
        for start in range(0, len(dialogues), _DIALOGUES_AT_ONCE):
            span = slice(start, start + _DIALOGUES_AT_ONCE)
            part = steps.take(dialogues[span])
            totals[span] = self.sums(
                part.transitions(), group_of_rows(part.offsets), len(part.terminated)
            )
        return totals

    def names(self, layout: Layout) -> list[str]:
        """What each term's total counts, in words."""
        return [
            _NAMES[form].format(
                action=layout.actions[action], signal=layout.features[signal], threshold=threshold
            )
            for form, action, signal, threshold in zip(*self, strict=True)
        ]


_NAMES = {
    Form.FINAL: "at the end: {signal}",
    Form.REACHED: "at the end: {signal} above {threshold:.2g}",
    Form.TURNS: "number of turns",
    Form.LENGTH: "logarithm of the number of turns",
    Form.ACTIONS: "turns with the action {action}",
    Form.SEEN: "over all turns: {signal}",
    Form.EARLY: "early on: {signal}",
    Form.RISES: "after {action}, a rise in {signal}",
    Form.FALLS: "after {action}, a fall in {signal}",
}


def derive_terms(steps: Steps) -> Terms:
    """The terms worth having for these dialogues. It reads no rating."""
    signals, values = _signals(steps)
    finals = values[steps.state_offsets[1:] - 1]
    rows = [(Form.FINAL, ANY, signal, 0.0) for signal in signals]
    rows += _thresholds(signals, finals)[:_MOST_STEPS]
    rows += [(Form.TURNS, ANY, 0, 0.0), (Form.LENGTH, ANY, 0, 0.0)]
    actions = np.unique(steps.actions[steps.actions >= 0])
    rows += [(Form.ACTIONS, action, 0, 0.0) for action in actions]
    rows += [(form, ANY, signal, 0.0) for form in (Form.SEEN, Form.EARLY) for signal in signals]
    changes = values[steps.state_rows + 1] - values[steps.state_rows]
    return Terms.of(rows + _changes(signals, changes, steps.actions, actions))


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


@kernel
def _add_up(
    forms: Ints,
    term_actions: Ints,
    signals: Ints,
    thresholds: Floats,
    discrete: bool,
    before: Floats,
    actions: Ints,
    after: Floats,
    times: Ints,
    rows: Ints,
    columns: Ints,
    weights: Floats,
    sums: Floats,
) -> None:
    for i in range(len(actions)):
        under_way, earliness = times[i] > 0, 1 / (times[i] + 2)
        for j in range(len(forms)):
            if term_actions[j] != ANY and term_actions[j] != actions[i]:
                continue
            if discrete:
                old, new = 1.0 * (before[i, 0] == signals[j]), 1.0 * (after[i, 0] == signals[j])
            else:
                old, new = float(before[i, signals[j]]), float(after[i, signals[j]])
            form = forms[j]
            if form == Form.FINAL:
                value = new - old * under_way
            elif form == Form.REACHED:
                value = 1.0 * (new > thresholds[j]) - (old > thresholds[j]) * under_way
            elif form == Form.SEEN:
                value = new
            elif form == Form.EARLY:
                value = new * earliness
            elif form == Form.RISES:
                value = max(new - old, 0.0)
            elif form == Form.FALLS:
                value = max(old - new, 0.0)
            elif form == Form.LENGTH:
                value = np.log1p(1 / (times[i] + 1))
            else:
                value = 1.0
            sums[rows[i], columns[j]] += weights[j] * value
