"""Dialogues as they were spoken: coded acts, N-best lists, and text where there is any."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints, take_groups
from dialgym.domain import Vocabulary

_NO_WORDS = msgspec.msgpack.encode(("", ""))
_unpack_words = msgspec.msgpack.Decoder(tuple[str, str]).decode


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
        text: For each turn, the words of both sides, if the corpus has any. They are packed into
            bytes, a third of the size of strings: `words` unpacks them.
        speech: For each turn, the transcript and the recogniser's N-best list, packed likewise.
            No learner may read them.
        ratings: Each turn's mean rating or NaN, if any turn is rated.
        probabilities: The probability of each turn's action or NaN, if any was logged.
        overrides: The rule that overrode the policy in each turn or "", if any ever did.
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
    speech: Array | None = None
    ratings: Floats | None = None
    probabilities: Floats | None = None
    overrides: Array | None = None

    def __len__(self) -> int:
        return len(self.system)

    @property
    def has_acts(self) -> bool:
        """Whether the system made or understood any act."""
        return bool(len(self.system.values) or len(self.heard.values))

    @property
    def has_text(self) -> bool:
        """Whether `words` finds any."""
        return self.text is not None and any(self.text)

    def words(self) -> tuple[list[str], list[str]]:
        """The system's text and the user's for each turn, as a deployed system has them."""
        if self.text is None:
            return [""] * len(self), [""] * len(self)
        pairs = [_unpack_words(packed or _NO_WORDS) for packed in self.text.tolist()]
        return [system for system, _ in pairs], [user for _, user in pairs]

    def take(self, dialogues: Ints) -> "Turns":
        rows, offsets = take_groups(self.offsets, dialogues)
        hypotheses, n_best = take_groups(self.n_best, rows)
        optional = self.text, self.speech, self.ratings, self.probabilities, self.overrides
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
            *(None if column is None else column[rows] for column in optional),
        )

    def text_alone(self) -> "Turns":
        """Without any act."""
        none, unheard = _empty_rows(len(self)), _empty_rows(0)
        return replace(
            self.visible(), system=none, n_best=none.offsets, heard=unheard, confidences=np.zeros(0)
        )

    def visible(self) -> "Turns":
        """Without true acts, goals or transcripts."""
        said, goals = _empty_rows(len(self)), _empty_rows(len(self.goals))
        unknown = np.zeros(len(self), dtype=np.bool_)
        return replace(self, said=said, transcribed=unknown, goals=goals, speech=None)


def _empty_rows(count: int) -> Ragged:
    return Ragged(np.empty(0, dtype=np.int64), np.zeros(count + 1, dtype=np.int64))
