"""The arrays of a corpus: what is built from a file's lines, and written out as lines."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints, group_of_rows, offsets_of, take_groups
from dialgym.corpus.steps import Steps
from dialgym.corpus.turns import Turns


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
class Columns:
    """The fields of a `Corpus`, which describes them."""

    ids: Array
    callers: Array
    votes: Votes
    successes: Floats
    steps: Steps | None = None
    turns: Turns | None = None
    caller_kinds: Array | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def rated_by_returns(self) -> bool:
        """Whether each vote is the sum of the environment's own rewards for its dialogue."""
        if self.steps is None or self.steps.rewards is None:
            return False
        returns = self.steps.returns(self.steps.rewards)
        return np.allclose(self.votes.values, returns[self.votes.dialogues])
