"""Means over seeds with bootstrap intervals, and differences paired by seed."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Floats
from dialgym.errors import DialgymError

_ENDS = (0.025, 0.975)
_RESAMPLES = 2000
_MOST_ROWS = 2000  # Beyond this, resampled means are as good as normal, and are not drawn.
_DRAWS_AT_ONCE = 1_000_000


class Estimate(NamedTuple):
    """A value with its 95% interval, whose ends are NaN if there is nothing to judge them by."""

    mean: float
    low: float
    high: float

    def as_share(self) -> "Estimate":
        """With its interval cut off at 0 and 1."""
        return Estimate(*np.clip(self, 0.0, 1.0).tolist())

    def __str__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        """`0.123 [0.101, 0.145]`, each number in the given format."""
        if math.isnan(self.mean):
            return "–"
        mean, low, high = (format(number, spec or decimals_for(self.mean)) for number in self)
        return mean if math.isnan(self.low) else f"{mean} [{low}, {high}]"


def decimals_for(number: float) -> str:
    """A format that shows about as many digits as an experiment can support."""
    return "z.3f" if abs(number) < 2 else "z.2f" if abs(number) < 100 else "z,.0f"


def bootstrap(values: ArrayLike) -> Estimate:
    """The mean of independent values, such as one a seed, with its 95% interval."""
    column = np.asarray(values, dtype=np.float64).reshape(-1, 1)
    return Estimate(*(float(row[0]) for row in bootstrap_columns(column)))


def paired(values: ArrayLike, baseline: ArrayLike) -> Estimate:
    """How far `values` lie above `baseline`, where entries at the same place share a seed."""
    if np.shape(values) != np.shape(baseline):
        raise DialgymError(f"cannot pair {np.size(values)} values with {np.size(baseline)}")
    return bootstrap(np.subtract(values, baseline, dtype=np.float64))


def bootstrap_columns(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean of each column of [n, k] and the two ends of its interval, resampling rows.

    The plain percentile interval is far too narrow for few rows. It is stretched about the mean,
    as Student's t stretches a normal interval, and then holds its level from two rows up.
    """
    from scipy.special import ndtri, stdtrit

    rows, columns = values.shape
    unknown = np.full(columns, np.nan)
    if rows < 2:
        return values[0] if rows else unknown, unknown, unknown
    mean, normal = values.mean(axis=0), ndtri(_ENDS)
    if rows > _MOST_ROWS:
        gaps = np.outer(normal, values.std(axis=0) / math.sqrt(rows))
    else:
        rng, block = np.random.default_rng(0), max(1, _DRAWS_AT_ONCE // values.size)
        means = [
            values[rng.integers(rows, size=(min(block, _RESAMPLES - start), rows))].mean(axis=1)
            for start in range(0, _RESAMPLES, block)
        ]
        gaps = np.quantile(np.concatenate(means), _ENDS, axis=0) - mean
    low, high = mean + gaps * math.sqrt(rows / (rows - 1)) * stdtrit(rows - 1, _ENDS[1]) / normal[1]
    return mean, low, high
