"""Which of many things that are said go with low ratings, beyond what chance would find."""

from typing import TYPE_CHECKING

import numpy as np

from dialgym.arrays import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BATCHES, _SHUFFLES = 8, 50


def evidence(
    counts: "csr_array", said: Floats, ratings: Floats, callers: Ints
) -> tuple[Floats, Floats]:
    """For each row of counts [things, dialogues], its z and its p-value among all rows.

    Where more is `said`, there is more of anything. So x is the count less what the thing's rate
    foretells, counts − rate · said, and y is the rating's standardised rank. With r the
    correlation between two ratings of one caller c, a harsh caller's habits count for little:

        z = −x·y / √((1 − r) Σ_i x_i² + r Σ_c (Σ_(i in c) x_i)²)

    The p-value is the share of shufflings of y in which any row reaches that z (Westfall and
    Young, 1993).
    """
    from scipy.sparse import csr_array

    n, y, rates = len(ratings), _ranks(ratings, said), counts.sum(axis=1) / said.sum()

    def squares(counts: "csr_array", said: Floats) -> Floats:
        """Σ x², without making the sparse counts dense."""
        sums = (counts**2).sum(axis=1) - 2 * rates * (counts @ said) + rates**2 * (said @ said)
        return np.asarray(np.maximum(sums, 1e-6))

    def products(ys: Floats) -> Floats:
        """[things, columns] −x·y for each column of ys."""
        return np.asarray(np.outer(rates, said @ ys) - counts @ ys)

    members = csr_array((np.ones(n), (np.arange(n), callers)))  # [dialogues, callers]
    alone, together = squares(counts, said), squares(counts @ members, said @ members)
    r = _likeness(y, callers)
    z = products(y[:, None])[:, 0] / np.sqrt(np.maximum(alone, (1 - r) * alone + r * together))
    rng, columns = np.random.default_rng(0), np.tile(y[:, None], _SHUFFLES)
    shuffled = (products(rng.permuted(columns, axis=0)).T / np.sqrt(alone) for _ in range(_BATCHES))
    largest = np.concatenate([zs.max(axis=1) for zs in shuffled])
    return z, (1 + (largest >= z[:, None] - 1e-9).sum(axis=1)) / (1 + len(largest))


def _ranks(ratings: Floats, said: Floats) -> Floats:
    """Standardised, and less whatever a dialogue gains by being long.

    Where users leave a poor bot early, its greeting would otherwise seem to be the cause.
    """
    from scipy.stats import rankdata

    y = rankdata(ratings) - (len(ratings) + 1) / 2
    if y @ np.log(said) > 1e-6:
        basis = np.column_stack([np.ones(len(y)), said, np.log(said)])
        y -= basis @ np.linalg.lstsq(basis, y, rcond=None)[0]
    return np.asarray(y / (y.std() + 1e-3))


def _likeness(y: Floats, callers: Ints) -> float:
    """r: the mean of y_i y_j over the pairs of dialogues that share a caller."""
    sizes = np.bincount(callers)
    products = (np.bincount(callers, y) ** 2).sum() - y @ y
    return float(np.clip(products / max(sizes @ (sizes - 1), 1), 0, 1))
