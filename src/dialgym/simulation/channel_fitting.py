"""Measure the error channel on turns whose true acts are known."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from dialgym.arrays import Ints
from dialgym.corpus import Corpus
from dialgym.domain.vocabulary import FIELD_MASK, SLOT_SHIFT, Kind
from dialgym.errors import DialgymError
from dialgym.simulation.channel import (
    CONFUSABLE_KINDS,
    EXACT,
    FALSE,
    MAX_HYPOTHESES,
    PARTIAL,
    QUANTILES,
    USER_KINDS,
    Channel,
    Errors,
    Spread,
)
from dialgym.simulation.script import Script, informable_slots, script_of

MAX_TURNS = 100_000  # More would not change a rate's second decimal.
_NAMES = {Kind[name.upper()].value: name for name in USER_KINDS}


def fit_channel(corpus: Corpus, slots: Sequence[str] | None = None) -> Channel:
    """The error rates and confidences of a corpus's N-best lists, held against its true acts."""
    turns = corpus.require_turns()
    slots = slots or informable_slots(turns)
    best, rivals = _Tally(), _Tally()
    confidences: list[list[float]] = [[], [], []]
    shares, went_on, recovered = [], [], []
    for said, n_best in _lists(script_of(turns, slots), len(slots)):
        confidences[best.add(said, n_best[0][0])].append(n_best[0][1])
        left, found = 1.0, False
        for rank, (heard, confidence) in enumerate(n_best[:MAX_HYPOTHESES]):
            if rank and left > 0:
                shares.append(min(confidence / left, 1))
            if rank and not found:
                recovered.append(heard == said)
            if rank and heard != said:
                rivals.add(said, heard)
            if rank + 1 < MAX_HYPOTHESES:
                went_on.append(len(n_best) > rank + 1)
            left, found = left - confidence, found or heard == said
    if not best.turns:
        raise DialgymError("the corpus has no true acts, so its error rates cannot be measured")
    everything = [confidence for group in confidences for confidence in group]
    exact, partial, false = (_quantiles(group or everything) for group in confidences)
    return Channel(
        best.errors(),
        rivals.errors(),
        (exact, partial, false),
        another=_rate(sum(went_on), len(went_on)),
        recovery=_rate(sum(recovered), len(recovered)),
        shares=_quantiles(shares or [1.0]),
    )


def _lists(script: Script, slots: int) -> Iterator[tuple[set[int], list[tuple[set[int], float]]]]:
    """What was said and what was heard, in the kinds of act that simulated users have."""

    def known(codes: Ints) -> set[int]:
        return {
            code
            for code in codes.tolist()
            if code & FIELD_MASK in _NAMES
            and (code & FIELD_MASK != Kind.INFORM or code >> SLOT_SHIFT & FIELD_MASK < slots)
        }

    usable = np.flatnonzero(script.transcribed & (np.diff(script.n_best) > 0))
    for turn in usable[:: len(usable) // MAX_TURNS + 1]:
        merged: dict[frozenset[int], float] = {}
        for row in range(script.n_best[turn], script.n_best[turn + 1]):
            heard = known(script.heard[script.heard_offsets[row] : script.heard_offsets[row + 1]])
            key = frozenset(heard)
            merged[key] = min(merged.get(key, 0) + float(script.confidences[row]), 1)
        said = known(script.said[script.said_offsets[turn] : script.said_offsets[turn + 1]])
        yield said, [(set(heard), confidence) for heard, confidence in merged.items()]


class _Tally:
    """Counts of what became of the acts that were said."""

    def __init__(self) -> None:
        self.turns = self.insertions = 0
        self.said: Counter[str] = Counter()
        self.deleted: Counter[str] = Counter()
        self.substituted: Counter[str] = Counter()

    def add(self, said: set[int], heard: set[int]) -> int:
        """Count one hypothesis, and return how it stands to the truth."""
        false = {_topic(code) for code in heard - said}
        for code in said:
            name = _NAMES[code & FIELD_MASK]
            self.said[name] += 1
            if code not in heard:
                (self.substituted if _topic(code) in false else self.deleted)[name] += 1
        inserted = false - {_topic(code) for code in said}
        self.insertions += any(topic & FIELD_MASK == Kind.INFORM for topic in inserted)
        self.turns += 1
        return FALSE if false else EXACT if heard == said else PARTIAL

    def errors(self) -> Errors:
        return Errors(
            {name: _rate(self.deleted[name], self.said[name]) for name in USER_KINDS},
            {name: _rate(self.substituted[name], self.said[name]) for name in CONFUSABLE_KINDS},
            _rate(self.insertions, self.turns),
        )


def _topic(code: int) -> int:
    """What an act shares with those that it can be mistaken for."""
    kind = code & FIELD_MASK
    if kind == Kind.INFORM:
        return code & (FIELD_MASK << SLOT_SHIFT | FIELD_MASK)
    return Kind.AFFIRM if kind == Kind.NEGATE else kind


def _rate(count: int, total: int) -> float:
    """Rounded down, so that rates which share a total never add up to more than 1."""
    return count * 10_000 // max(total, 1) / 10_000


def _quantiles(values: Sequence[float]) -> Spread:
    return tuple(np.quantile(values, (np.arange(QUANTILES) + 0.5) / QUANTILES).round(3).tolist())
