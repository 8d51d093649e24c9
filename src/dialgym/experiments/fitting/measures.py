"""How well predictions order ratings, for many resamples of the dialogues at once.

`predictions` and `ratings` are [dialogues]. Each row of `weights` [resamples, dialogues] counts
each dialogue so many times, and gives one value.
"""

import numpy as np

from dialgym.arrays import Floats, offsets_of


def spearman(predictions: Floats, ratings: Floats, weights: Floats) -> Floats:
    """Σ w x y / √(Σ w x² · Σ w y²), for centred ranks x and y; 0 if either is constant."""
    w, x, y = weights, _centred_ranks(predictions, weights), _centred_ranks(ratings, weights)
    spread = np.sqrt((w * x**2).sum(axis=1) * (w * y**2).sum(axis=1))
    return np.asarray((w * x * y).sum(axis=1) / np.maximum(spread, 1e-12))


def auc(predictions: Floats, ratings: Floats, weights: Floats) -> Floats:
    """½ + Σ_good w x / (n_good · n_bad), for centred ranks x; ½ if all ratings are alike."""
    good, x = weights * (ratings == ratings.max()), _centred_ranks(predictions, weights)
    pairs = good.sum(axis=1) * (weights - good).sum(axis=1)
    return np.asarray(0.5 + (good * x).sum(axis=1) / np.maximum(pairs, 1))


MEASURES = {"spearman": spearman, "auc": auc}


def _centred_ranks(values: Floats, weights: Floats) -> Floats:
    """[resamples, dialogues]. Equal values share their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ties = np.add.reduceat(weights[:, np.argsort(places)], offsets_of(counts)[:-1], axis=1)
    ranks = ties.cumsum(axis=1) - ties / 2
    return np.asarray(ranks[:, places] - weights.sum(axis=1, keepdims=True) / 2)
