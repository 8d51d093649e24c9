"""Dialogue features from states and actions: the task's outcomes, then a generic remainder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows
from dialgym.compiled import inlined, kernel
from dialgym.corpus import Corpus, Layout, Transitions
from dialgym.errors import DialgymError
from dialgym.rewards.features.outcomes import OUTCOME, START, TURNS, Outcomes, head_value
from dialgym.rewards.features.terms import (
    ANY,
    Form,
    TermTable,
    plain_terms,
    signal_of,
    term_value,
)
from dialgym.rewards.inference.regression import Prior
from dialgym.rewards.turns import check_dialogue

_DIALOGUES_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class StepFeatures:
    """K outcomes and J terms, each a sum over a dialogue's turns.

    Called on one dialogue's T + 1 states and T actions, it gives their totals [K + J], and so
    serves as the embedding of an `ActiveLearner`.
    """

    layout: Layout
    outcomes: Outcomes
    terms: TermTable

    @classmethod
    def plain(cls, layout: Layout) -> "StepFeatures":
        """The features of a layout of which no dialogue has been seen yet."""
        return cls(layout, Outcomes.of(layout), plain_terms(layout)).keeping(tuple(Form))

    def keeping(self, forms: tuple[Form, ...]) -> "StepFeatures":
        """With terms of these forms only, and exactly one feature that counts the turns."""
        kept = np.isin(self.terms.forms, forms)
        kept[self.terms.forms == Form.TURNS] = self.outcomes.place(TURNS) is None
        return StepFeatures(self.layout, self.outcomes, self.terms.take(kept))

    def __len__(self) -> int:
        return len(self.outcomes.names) + len(self.terms.forms)

    @property
    def names(self) -> list[str]:
        return [*self.outcomes.names.tolist(), *self.terms.names(self.layout)]

    def of_form(self, form: Form) -> Bools:
        """[K + J] Which features are terms of this form."""
        return np.append(np.zeros(len(self.outcomes.names), np.bool_), self.terms.forms == form)

    @property
    def turns(self) -> int:
        """The place of the feature that counts the turns."""
        place = self.outcomes.place(TURNS)
        return int(self.of_form(Form.TURNS).argmax()) if place is None else place

    @property
    def progress(self) -> Bools:
        """[K + J] Which features say where a dialogue ends. The others are costs on the way."""
        return np.append(self.outcomes.settled_at_end, self.terms.progress)

    @property
    def usual(self) -> Floats:
        """[K + J] The weights to pay before any rating. With no outcomes, each turn costs 1."""
        usual = np.append(self.outcomes.usual, np.zeros(len(self.terms.forms)))
        return np.asarray(usual - self.of_form(Form.TURNS))

    def prior(self, scales: Floats) -> Prior:
        """Signs and proportions for the outcomes, and heavy shrinkage for the remainder."""
        outcomes, terms = np.split(scales, [len(self.outcomes.names)])
        return Prior(
            self.terms.variances(terms), self.terms.forms, True, self.outcomes.prior(outcomes)
        )

    def totals(self, corpus: Corpus, dialogues: Ints) -> Floats:
        """[dialogues, K + J]"""
        steps, totals = corpus.require_steps(), np.empty((len(dialogues), len(self)), np.float32)
        for start in range(0, len(dialogues), _DIALOGUES_AT_ONCE):
            span = slice(start, start + _DIALOGUES_AT_ONCE)
            part = steps.take(dialogues[span])
            totals[span] = self.sums(
                part.transitions(), group_of_rows(part.offsets), len(part.lengths)
            )
        return totals

    def values(self, turns: Transitions) -> Floats:
        """[turns, K + J] What each turn adds."""
        return self.sums(turns, np.arange(len(turns.actions)), len(turns.actions))

    def sums(self, turns: Transitions, groups: Ints, count: int) -> Floats:
        """[count, K + J] The sums within groups of turns, which are numbered from 0."""
        before, after = _rows(turns.observations), _rows(turns.next_observations)
        actions, times = (np.ascontiguousarray(c, np.int64) for c in (turns.actions, turns.times))
        sums = np.zeros((count, len(self)))
        _add_turns(*self._tables, before, actions, after, times, turns.ended, groups, sums)
        return sums

    def __call__(self, states: Array, actions: Ints) -> Floats:
        check_dialogue(self.layout, states, actions)
        taken, totals = np.asarray(actions, np.int64), np.zeros(len(self))
        _add_dialogue(*self._tables, _rows(states), taken, totals)
        return totals

    def check(self) -> None:
        """Raise ValueError if the tables do not fit the layout: compiled code checks no bounds."""
        (names, kinds, biases, slopes), terms = self.outcomes[:4], self.terms
        actions, signals, _ = self.layout.shape
        heads = [table.shape for table in (kinds, biases, slopes)]
        if not (
            heads == [(len(kinds), width) for width in (5, actions + 1, 2 * signals + 1)]
            and all(column.shape == (len(terms.forms),) for column in terms)
            and all(column.dtype == np.int64 for column in (kinds, *terms[:3]))
            and np.isin(kinds[:, OUTCOME], range(len(names))).all()
            and np.isin(kinds[:, START:], range(2 * signals + 1)).all()
            and np.isin(terms.forms, tuple(Form)).all()
            and np.isin(terms.signals, range(signals)).all()
        ):
            raise ValueError("its features do not fit together")

    @cached_property
    def _tables(self) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
        return *self.outcomes[1:4], *self.terms


class OutcomeEmbedding:
    """The outcomes alone, each weighed by how much raters may mind it: an embedding for a GP."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.features = layout, StepFeatures.plain(layout).keeping(())
        outcomes = self.features.outcomes
        if not len(outcomes.names):
            raise DialgymError(f"no outcomes are known for {layout}")
        self._stretch = np.abs(outcomes.usual) / outcomes.spread

    def __call__(self, states: Array, actions: Ints) -> Floats:
        return np.asarray(self.features(states, actions) * self._stretch)


def _rows(observations: Array) -> Floats:
    """As the kernels read them: [n, F], or [n, 1] if they are Discrete."""
    rows = np.ascontiguousarray(observations, np.float32)
    return rows[:, None] if rows.ndim == 1 else rows


@kernel
def _add_turns(
    kinds: Ints,
    biases: Floats,
    slopes: Floats,
    forms: Ints,
    term_actions: Ints,
    signals: Ints,
    thresholds: Floats,
    before: Floats,
    actions: Ints,
    after: Floats,
    times: Ints,
    ended: Bools,
    groups: Ints,
    sums: Floats,
) -> None:
    first, discrete = sums.shape[1] - len(forms), after.shape[1] < slopes.shape[1] // 2
    for i in range(len(actions)):
        old, action, new, time, own = before[i], actions[i], after[i], times[i], sums[groups[i]]
        _add_outcomes(kinds, biases, slopes, old, action, new, time, ended[i], own)
        for j in range(len(forms)):
            if term_actions[j] in (ANY, action):
                was, now = (
                    signal_of(old, signals[j], discrete),
                    signal_of(new, signals[j], discrete),
                )
                own[first + j] += term_value(forms[j], thresholds[j], was, now, time)


@kernel
def _add_dialogue(
    kinds: Ints,
    biases: Floats,
    slopes: Floats,
    forms: Ints,
    term_actions: Ints,
    signals: Ints,
    thresholds: Floats,
    states: Floats,
    actions: Ints,
    totals: Floats,
) -> None:
    """The same for one whole dialogue, term by term, which is several times as quick."""
    first, discrete = len(totals) - len(forms), states.shape[1] < slopes.shape[1] // 2
    for t, action in enumerate(actions):
        ended = t == len(actions) - 1
        _add_outcomes(kinds, biases, slopes, states[t], action, states[t + 1], t, ended, totals)
    for j in range(len(forms)):
        total, was = 0.0, signal_of(states[0], signals[j], discrete)
        for t in range(len(actions)):
            now = signal_of(states[t + 1], signals[j], discrete)
            if term_actions[j] in (ANY, actions[t]):
                total += term_value(forms[j], thresholds[j], was, now, t)
            was = now
        totals[first + j] = total


@inlined
def _add_outcomes(
    kinds: Ints,
    biases: Floats,
    slopes: Floats,
    before: Floats,
    action: int,
    after: Floats,
    time: int,
    ended: bool,
    sums: Floats,
) -> None:
    action = action if 0 <= action < biases.shape[1] else biases.shape[1] - 1
    for head in range(len(kinds)):
        value = head_value(kinds, biases, slopes, head, before, action, after, time, ended)
        sums[kinds[head, OUTCOME]] += value
