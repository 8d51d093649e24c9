"""Folds that share no caller, so that nothing is judged on a person whom it was fitted to."""

import warnings

import numpy as np

from dialgym.arrays import Array, Ints

FOLDS = 5

# Callers are dealt in at most this many random bundles, since each group costs a loop in Python.
_BUNDLES = 200


def caller_numbers(names: Array) -> Ints:
    """A number for each dialogue's caller, from 0.

    A dialogue has a number to itself if its caller is unknown, or if callers are fewer than folds.
    """
    numbers: dict[object, int] = {}
    keys = (caller or place for place, caller in enumerate(names))
    callers = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    return callers if len(numbers) >= FOLDS else np.arange(len(names))


def deal(callers: Ints, seed: int, strata: Array | None = None) -> Ints:
    """Each row's fold. A caller's rows stay together, and each stratum is spread evenly."""
    from sklearn.model_selection import StratifiedGroupKFold

    bundles = np.random.default_rng(seed).permutation(callers.max() + 1)[callers] % _BUNDLES
    folds = np.zeros(len(callers), np.int64)
    splits = StratifiedGroupKFold(FOLDS).split(
        bundles, folds if strata is None else strata, bundles
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # Some folds go without.
        for fold, (_, rows) in enumerate(list(splits)):
            folds[rows] = fold
    return folds
