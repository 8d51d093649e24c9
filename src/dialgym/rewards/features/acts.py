"""Dialogue features from acts: how often each side did each kind of thing.

They need no states, actions or slots, so they serve any logs that have acts or intents.
"""

from dataclasses import dataclass

import numpy as np

from dialgym.arrays import Array, Floats, Ints, group_of_rows, place_in_group
from dialgym.corpus import Corpus, Ragged, Turns
from dialgym.domain.vocabulary import FIELD_MASK
from dialgym.rewards.inference.regression import Prior

_DOUBTFUL = 0.5  # A best hypothesis with less confidence than this.


@dataclass(frozen=True)
class ActCounts:
    """Turns, confidences, and each speaker's silences, repeats and acts of each kind.

    The user's acts are the understood ones, from each turn's best hypothesis.

    Attributes:
        names: Such as "turns", "system request" and "user repeats".
    """

    names: list[str]

    @classmethod
    def of(cls, corpus: Corpus) -> "ActCounts":
        """The features for the kinds of act that occur in a corpus. No rating is read."""
        return cls(list(_counts(corpus.require_turns())))

    def totals(self, corpus: Corpus, dialogues: Ints) -> Floats:
        """[dialogues, features], in any corpus: a kind that it lacks counts 0."""
        counts, absent = _counts(corpus.require_turns().take(dialogues)), np.zeros(len(dialogues))
        return np.column_stack([counts.get(name, absent) for name in self.names])

    def prior(self, scales: Floats) -> Prior:
        """Nothing is known of any count beforehand."""
        return Prior.ridge(len(scales))


def _counts(turns: Turns) -> dict[str, Floats]:
    dialogues, count = group_of_rows(turns.offsets), len(turns.offsets) - 1
    answered = np.flatnonzero(np.diff(turns.n_best))
    best = turns.n_best[answered]

    def total(places: Ints, values: Array | None = None) -> Floats:
        """By dialogue, the number of these turns, or the sum of their values."""
        return np.bincount(dialogues[places], values, count).astype(np.float64)

    lengths, confidences = np.diff(turns.offsets).astype(np.float64), turns.confidences[best]
    counts = {
        "turns": lengths,
        "mean confidence": total(answered, confidences) / np.maximum(lengths, 1),
        "doubtful turns": total(answered, confidences < _DOUBTFUL),
    }
    speakers = (
        ("system", turns.system, np.arange(len(turns))),
        ("user", turns.heard.take(best), answered),
    )
    for speaker, acts, places in speakers:
        kinds, owners = acts.values & FIELD_MASK, places[group_of_rows(acts.offsets)]
        for kind in np.unique(kinds):
            counts[f"{speaker} {turns.vocabulary.kinds[kind]}"] = total(owners[kinds == kind])
        counts[f"{speaker} silent"] = lengths - total(np.unique(owners))
        keys = np.zeros(len(turns), np.uint64)
        keys[places] = _utterance_keys(acts)
        repeats = (keys == np.roll(keys, 1)) & (place_in_group(turns.offsets) > 0)
        counts[f"{speaker} repeats"] = total(np.flatnonzero(repeats))
    return counts


def _utterance_keys(acts: Ragged) -> Array:
    """A hash of each row's acts, whatever their order."""
    mixed = (acts.values.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    running = np.append(np.uint64(0), np.cumsum(mixed ^ (mixed >> 29)))
    return np.diff(running[acts.offsets])
