"""Each turn's features from its acts or intents, whatever they are called.

The user's acts are the understood ones, from each turn's best hypothesis.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dialgym.arrays import Array, Floats, Ints, group_of_rows, offsets_of, place_in_group
from dialgym.corpus import Ragged, Turns
from dialgym.domain.vocabulary import FIELD_MASK, NO_SLOT, SLOT_SHIFT, VALUE_SHIFT
from dialgym.tables.cells import name_key

#: A best hypothesis with less confidence than this is doubtful.
DOUBTFUL = 0.5

_MOST_NAMES, _LEAST_DIALOGUES = 200, 2
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class ActFeatures:
    """Which acts each side makes, with or without a slot, and whether it repeats itself.

    Attributes:
        names: Such as "user inform" and "system request(area)". In other logs, an act that is not
            among them adds nothing, and one that never occurs counts 0.
    """

    names: list[str]

    @classmethod
    def of(cls, turns: Turns) -> "ActFeatures":
        """The features of the acts that occur in most dialogues. No rating is read."""
        names, made = _acts_made(turns)
        owners = sparse.csr_array((np.ones(len(turns)), np.arange(len(turns)), turns.offsets))
        dialogues = ((owners @ made) > 0).sum(axis=0)
        commonest = np.argsort(-dialogues, kind="stable")[:_MOST_NAMES]
        return cls([names[n] for n in commonest if dialogues[n] >= _LEAST_DIALOGUES])

    def blocks(self, turns: Turns) -> dict[str, Floats]:
        """Each kind of feature [turns, k], by the names that `TranscriptFeatures` knows."""
        names, made = _acts_made(turns)
        columns = {name: column for column, name in enumerate(self.names)}
        known = [number for number, name in enumerate(names) if name in columns]
        acts = np.zeros((len(turns), len(self.names)), np.float32)
        acts[:, [columns[names[number]] for number in known]] = made[:, known].toarray()

        heard, answered = understood(turns), np.diff(turns.n_best) > 0
        confidences = np.ones(len(turns))
        confidences[answered] = turns.confidences[turns.n_best[:-1][answered]]
        form = [1 - confidences, confidences < DOUBTFUL, answered & (np.diff(heard.offsets) == 0)]
        dialogues = group_of_rows(turns.offsets).astype(np.uint64)
        for side in turns.system, heard:
            keys, spoke = utterance_keys(side), np.diff(side.offsets) > 0
            again = spoke.copy()
            again[np.unique(keys + dialogues, return_index=True)[1]] = False
            form += [again, again & repeats(keys, turns.offsets)]
        signs = np.column_stack(form).astype(np.float32)
        return {"acts": acts, "act form": signs, "act trouble": signs.sum(axis=1, keepdims=True)}


def understood(turns: Turns) -> Ragged:
    """The acts of each turn's best hypothesis; none where the user did not reply."""
    answered = np.diff(turns.n_best) > 0
    best, counts = turns.heard.take(turns.n_best[:-1][answered]), np.zeros(len(turns), np.int64)
    counts[answered] = np.diff(best.offsets)
    return Ragged(best.values, offsets_of(counts))


def utterance_keys(acts: Ragged) -> Array:
    """A hash of each row's acts, whatever their order."""
    mixed = (acts.values.astype(np.uint64) + 1) * _MIXER
    running = np.append(np.uint64(0), np.cumsum((mixed ^ (mixed >> 29)) * _MIXER))
    return np.diff(running[acts.offsets])


def repeats(keys: Array, offsets: Ints) -> Array:
    """Whether each turn has the key of the turn before it in its dialogue."""
    return np.asarray((keys == np.roll(keys, 1)) & (place_in_group(offsets) > 0))


def _acts_made(turns: Turns) -> tuple[list[str], sparse.csc_array]:
    """The names of the acts that occur, and how often each does in each turn [turns, names].

    A call with several arguments is an act for each, so a kind counts as its commonest slot does.
    """
    known, numbers = turns.vocabulary, dict[str, int]()
    rows, columns, counts = [], [], []
    for speaker, acts in ("system", turns.system), ("user", understood(turns)):
        keys = group_of_rows(acts.offsets) << VALUE_SHIFT | acts.values % 2**VALUE_SHIFT
        keys, times = np.unique(keys, return_counts=True)
        keys, times = np.append(keys, keys | NO_SLOT << SLOT_SHIFT), np.tile(times, 2)
        commonest_first = np.argsort(-times, kind="stable")
        keys, firsts = np.unique(keys[commonest_first], return_index=True)
        codes, places = np.unique(keys % 2**VALUE_SHIFT, return_inverse=True)
        named = []
        for code in codes.tolist():
            name, slot = f"{speaker} {known.kinds[code & FIELD_MASK]}", code >> SLOT_SHIFT
            # Another file may spell a slot otherwise.
            name += "" if slot == NO_SLOT else f"({name_key(known.slots[slot])})"
            named.append(numbers.setdefault(name, len(numbers)))
        rows.append(keys >> VALUE_SHIFT)
        columns.append(np.array(named, np.int64)[places])
        counts.append(times[commonest_first][firsts] * 1.0)
    cells = np.concatenate(rows), np.concatenate(columns)
    return [*numbers], sparse.csc_array((np.concatenate(counts), cells), (len(turns), len(numbers)))
