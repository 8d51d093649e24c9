"""Dialogues as they were spoken: coded acts, N-best lists, and text where there is any."""

from dataclasses import dataclass, replace

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints, take_groups
from dialgym.domain import Vocabulary


@dataclass(frozen=True, eq=False)
class Ragged:
    """A list of lists in two arrays: row i is values[offsets[i]:offsets[i + 1]]."""

    values: Array
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def take(self, rows: Ints) -> "Ragged":
        items, offsets = take_groups(self.offsets, rows)
        return Ragged(self.values[items], offsets)


@dataclass(frozen=True, eq=False)
class Turns:
    """Every dialogue's turns, end to end. In a turn the system speaks, then the user.

    Attributes:
        vocabulary: Decodes the acts of every column.
        offsets: Dialogue i has turns offsets[i]:offsets[i + 1].
        system: The system's acts, a row for each turn.
        n_best: Turn t has hypotheses n_best[t]:n_best[t + 1], best first; perhaps none.
        heard: The understood acts, a row for each hypothesis.
        confidences: One for each hypothesis.
        said: The user's true acts, a row for each turn. No learner may read them.
        transcribed: For each turn, whether `said` is known: an empty row may also be silence.
        goals: The final goal as `inform` and `request` acts, a row for each dialogue; empty where
            unknown. No learner may read them.
        text: For each turn, the words behind the acts, if the corpus has any. They are packed
            into bytes, a third of the size of strings: `Corpus.dialogue` unpacks them.
    """

    vocabulary: Vocabulary
    offsets: Ints
    system: Ragged
    n_best: Ints
    heard: Ragged
    confidences: Floats
    said: Ragged
    transcribed: Bools
    goals: Ragged
    text: Array | None = None

    def __len__(self) -> int:
        return len(self.system)

    def take(self, dialogues: Ints) -> "Turns":
        rows, offsets = take_groups(self.offsets, dialogues)
        hypotheses, n_best = take_groups(self.n_best, rows)
        return Turns(
            self.vocabulary,
            offsets,
            self.system.take(rows),
            n_best,
            self.heard.take(hypotheses),
            self.confidences[hypotheses],
            self.said.take(rows),
            self.transcribed[rows],
            self.goals.take(dialogues),
            None if self.text is None else self.text[rows],
        )

    def visible(self) -> "Turns":
        """Without true acts, goals or text, which may be a transcript."""
        said, goals = _empty_rows(len(self)), _empty_rows(len(self.goals))
        unknown = np.zeros(len(self), dtype=np.bool_)
        return replace(self, said=said, transcribed=unknown, goals=goals, text=None)


def _empty_rows(count: int) -> Ragged:
    return Ragged(np.empty(0, dtype=np.int64), np.zeros(count + 1, dtype=np.int64))
