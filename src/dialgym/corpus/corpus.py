"""The corpus: dialogues, of which some are rated."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, offsets_of, take_groups
from dialgym.corpus.records import Dialogue
from dialgym.corpus.steps import Steps
from dialgym.corpus.turns import Turns
from dialgym.errors import DialgymError
from dialgym.files import PathLike


@dataclass(frozen=True, eq=False)
class Votes:
    """Every single rating: dialogue i has votes offsets[i]:offsets[i + 1], often none.

    Attributes:
        raters: Who gave each vote; "" where nobody knows.
    """

    offsets: Ints
    values: Floats
    raters: Array

    @classmethod
    def one_each(cls, ratings: ArrayLike, raters: ArrayLike = "") -> "Votes":
        """From one rating for each dialogue, NaN where there is none."""
        values = np.asarray(ratings, dtype=np.float64)
        given = ~np.isnan(values)
        names = np.broadcast_to(np.asarray(raters, dtype=object), values.shape)
        return cls(offsets_of(given.astype(np.int64)), values[given], names[given])

    @property
    def dialogues(self) -> Ints:
        """The dialogue that each vote is about."""
        return group_of_rows(self.offsets)

    def take(self, dialogues: Ints) -> "Votes":
        rows, offsets = take_groups(self.offsets, dialogues)
        return Votes(offsets, self.values[rows], self.raters[rows])


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Dialogues in columns. `ids`, `callers` and `successes` have one entry for each.

    Attributes:
        callers: Who called; "" where nobody knows.
        successes: 1, 0 or NaN: the simulator's verdict or, in real logs, the caller's own.
        steps: States and actions. Logs have none until they are tracked.
        turns: Acts. An env that is no dialogue, such as FrozenLake, has none.
    """

    ids: Array
    callers: Array
    votes: Votes
    successes: Floats
    steps: Steps | None = None
    turns: Turns | None = None

    @staticmethod
    def from_dialogues(dialogues: Iterable[Dialogue]) -> "Corpus":
        """Build a corpus from plain records."""
        from dialgym.corpus.building import build_from_records

        return build_from_records(dialogues)

    @staticmethod
    def load(path: PathLike, recognised: bool = True) -> "Corpus":
        """Read a JSON Lines corpus.

        Args:
            recognised: Whether to keep the speech recogniser's N-best text. No model reads it,
                and it can take most of the memory.
        """
        from dialgym.corpus.jsonl import read_corpus

        return read_corpus(path, recognised)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the corpus as JSON Lines, one dialogue a line."""
        from dialgym.corpus.jsonl import write_corpus

        write_corpus(self, path, overwrite)

    def dialogue(self, position: int) -> Dialogue:
        """One dialogue, as plain records."""
        from dialgym.corpus.writing import lines_of

        return next(lines_of(self.take([position]))).record()

    def transcript(self, position: int) -> list[str]:
        """One dialogue as readable lines: its words where there are any, else its acts."""
        return self.dialogue(position).transcript()

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} dialogues, {self.rated.sum():,} rated>"

    @cached_property
    def ratings(self) -> Floats:
        """Each dialogue's mean vote, or NaN."""
        totals = np.bincount(self.votes.dialogues, self.votes.values, minlength=len(self))
        return totals / np.where(self.rated, np.diff(self.votes.offsets), np.nan)

    @cached_property
    def _positions(self) -> Ints:
        return np.arange(len(self))

    @property
    def rated(self) -> Bools:
        return np.diff(self.votes.offsets) > 0

    def require_steps(self) -> Steps:
        if self.steps is None:
            raise DialgymError(
                "this corpus has acts but no states or actions: pass it through dialgym.track first"
            )
        return self.steps

    def require_turns(self) -> Turns:
        if self.turns is None:
            raise DialgymError("this corpus has states and actions but no dialogue acts")
        return self.turns

    def take(self, dialogues: ArrayLike | slice) -> "Corpus":
        """The dialogues picked by positions, a Boolean mask or a slice."""
        picks = dialogues if isinstance(dialogues, slice) else np.asarray(dialogues)
        rows = self._positions[picks if isinstance(picks, slice) or picks.size else slice(0)]
        return Corpus(
            self.ids[rows],
            self.callers[rows],
            self.votes.take(rows),
            self.successes[rows],
            None if self.steps is None else self.steps.take(rows),
            None if self.turns is None else self.turns.take(rows),
        )

    def with_ratings(self, ratings: ArrayLike, raters: ArrayLike = "") -> "Corpus":
        """The same dialogues with these ratings in place of their own; NaN means unrated."""
        if np.shape(ratings) != (len(self),):
            raise DialgymError(f"{len(self)} ratings are needed, not shape {np.shape(ratings)}")
        return replace(self, votes=Votes.one_each(ratings, raters))

    def visible(self) -> "Corpus":
        """What a deployed system would have: no goals, true acts, true rewards or successes."""
        return replace(
            self,
            successes=np.full(len(self), np.nan),
            steps=None if self.steps is None else replace(self.steps, rewards=None),
            turns=None if self.turns is None else self.turns.visible(),
        )
