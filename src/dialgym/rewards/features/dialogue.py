"""What dialogue features share, whatever they are read from."""

from typing import NamedTuple

import numpy as np

from dialgym.arrays import Floats, Ints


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


def main_directions(rows: Floats, most: int) -> Floats:
    """[width, directions] The first principal components of rows [n, width]."""
    centred = (rows - rows.mean(axis=0)).astype(np.float64)
    directions = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    return directions[:, : min(most, len(rows))].astype(np.float32)


def fixed_sample(count: int, most: int) -> Ints:
    """At most `most` of the positions below `count`, always the same ones."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
