"""Carry generic terms over to other slots, by role.

Terms are of one kind if they differ only in their slots. On other slots, each term of a kind has
the mean weight of that kind. With as many slots as before, the reward is then the mean of what it
would pay under every order of the slots.
"""

from collections import defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

from scipy import sparse

from dialgym.corpus import Layout
from dialgym.corpus.roles import SLOTS_FILLED
from dialgym.rewards.features.outcomes import Outcomes
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import ANY, Form, TermTable

_READ_NO_SIGNAL = Form.TURNS, Form.LENGTH, Form.ACTIONS


class _Kind(NamedTuple):
    """The roles of a term's action and signal, if it has them, and whether they share a slot."""

    form: Form
    action: str | None
    signal: str | None
    same_slot: bool
    threshold: float


def carried(features: StepFeatures, layout: Layout) -> StepFeatures:
    """Features for a layout of the same roles, with every term of each kind that these have."""
    rows = [
        (kind.form, action, signal, kind.threshold / _unit(kind.signal, layout))
        for kind in dict.fromkeys(_kinds(features))
        for action, signal in _members(kind, layout)
    ]
    outcomes = Outcomes.of(layout) if len(features.outcomes.names) else Outcomes.none(layout)
    return StepFeatures(layout, outcomes, TermTable.of(rows) if rows else features.terms)


def weight_map(old: StepFeatures, new: StepFeatures) -> sparse.csr_array:
    """M [new, old], such that weights w of the old features say what M·w says of the new.

    Its transpose therefore turns totals of the new features into totals of the old.
    """
    entries = [
        (1.0, row, column)
        for row, name in enumerate(new.outcomes.names)
        if (column := old.outcomes.place(name)) is not None
    ]
    rows = defaultdict(list)
    for row, kind in enumerate(_kinds(new), len(new.outcomes.names)):
        rows[kind].append(row)
    count = cache(lambda kind: len(_members(kind, old.layout)))
    for column, kind in enumerate(_kinds(old), len(old.outcomes.names)):
        stretch = _unit(kind.signal, new.layout) / _unit(kind.signal, old.layout)
        share = (1 if kind.form == Form.REACHED else stretch) / count(kind)
        entries += [(share, row, column) for row in rows[kind]]
    shares, new_places, old_places = zip(*entries, strict=True)
    return sparse.csr_array((shares, (new_places, old_places)), (len(new), len(old)))


def _kinds(features: StepFeatures) -> list[_Kind]:
    layout, kinds = features.layout, []
    for form, action, signal, threshold in zip(*(c.tolist() for c in features.terms), strict=True):
        acted_on, acts = (None, None) if action == ANY else layout.action_roles[action]
        seen_of, sees = (None, None) if form in _READ_NO_SIGNAL else layout.feature_roles[signal]
        level = round(threshold * _unit(sees, layout), 12)
        kinds.append(_Kind(Form(form), acts, sees, acted_on == seen_of is not None, level))
    return kinds


def _members(kind: _Kind, layout: Layout) -> list[tuple[int, int]]:
    """The action and the signal of every term of this kind that the layout allows."""
    actions = [(k, s) for k, (s, role) in enumerate(layout.action_roles) if role == kind.action]
    signals = [(k, s) for k, (s, role) in enumerate(layout.feature_roles) if role == kind.signal]
    pairs = product(actions or [(ANY, None)], signals or [(0, None)])
    return [
        (a, s) for (a, one), (s, other) in pairs if (one == other is not None) == kind.same_slot
    ]


def _unit(signal: str | None, layout: Layout) -> int:
    """What turns a signal into a number that means the same however many slots there are."""
    # In Trips, the share is of the slots that are on the topic, and not of all.
    of_all_slots = signal == SLOTS_FILLED and not layout.has_topics
    return len(layout.slots) if of_all_slots else 1
