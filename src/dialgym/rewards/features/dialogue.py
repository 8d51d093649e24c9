"""What all dialogue features offer, whatever they are read from, and their scaling."""

from typing import NamedTuple, Protocol

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.rewards.inference.regression import Prior


class DialogueFeatures(Protocol):
    """Numbers about a dialogue, from its steps or its acts. They read no rating."""

    @property
    def names(self) -> list[str]: ...

    def totals(self, corpus: Corpus, dialogues: Ints) -> Floats:
        """[dialogues, features]"""

    def prior(self, scales: Floats) -> Prior:
        """What to believe of their weights, once each total is divided by its scale."""


class Scaling(NamedTuple):
    """The mean and the standard deviation of each feature, over dialogues rated or not."""

    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, totals: Floats) -> "Scaling":
        deviations = totals.std(axis=0, dtype=np.float64)
        return cls(
            totals.mean(axis=0, dtype=np.float64), np.where(deviations > 1e-6, deviations, 1)
        )

    def __call__(self, totals: Floats) -> Floats:
        """The design [dialogues, features] of a regression, in the totals' own precision."""
        design: Floats = totals - self.centres.astype(totals.dtype)
        design /= self.scales.astype(totals.dtype)
        return design
