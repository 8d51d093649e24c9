"""The arrays of a corpus: what is built from a file's lines, and written out as lines."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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
        chances: The chance with which the dialogue was drawn for each vote: 0 if the vote is known
            to be no random draw, and NaN if nobody recorded it.
    """

    offsets: Ints
    values: Floats
    raters: Array
    chances: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if not len(self.chances):
            object.__setattr__(self, "chances", np.full(len(self.values), np.nan))

    @classmethod
    def one_each(
        cls, ratings: ArrayLike, raters: ArrayLike = "", chances: ArrayLike = np.nan
    ) -> "Votes":
        """From one rating for each dialogue, NaN where there is none."""
        values = np.asarray(ratings, dtype=np.float64)
        given = ~np.isnan(values)
        names = np.broadcast_to(np.asarray(raters, dtype=object), values.shape)
        drawn = np.broadcast_to(np.asarray(chances, dtype=np.float64), values.shape)
        return cls(offsets_of(given.astype(np.int64)), values[given], names[given], drawn[given])

    @property
    def dialogues(self) -> Ints:
        """The dialogue that each vote is about."""
        return group_of_rows(self.offsets)

    def take(self, dialogues: Ints) -> "Votes":
        rows, offsets = take_groups(self.offsets, dialogues)
        return Votes(offsets, self.values[rows], self.raters[rows], self.chances[rows])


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
    tags: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def rated_by_returns(self) -> bool:
        """Whether each vote is the sum of the environment's own rewards for its dialogue."""
        if self.steps is None or self.steps.rewards is None:
            return False
        returns = self.steps.returns(self.steps.rewards)
        return np.allclose(self.votes.values, returns[self.votes.dialogues])
