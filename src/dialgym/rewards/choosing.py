"""Choosing which dialogues to have rated.

A policy is decided by small differences between good dialogues, and must also know what the bad
ones cost. So each pick is the one whose rating would most reduce the posterior variance of the
differences between dialogues, with most weight on those that may be among the best.
"""

from collections.abc import Callable

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError, check_count
from dialgym.rewards.bayesian import Bayesian
from dialgym.rewards.linear import LEAST_RATINGS, Features, LinearReward

_LEAST_CANDIDATES = 4000
_DRAWS = 32
_BEST_SHARE = 0.2
_WEIGHT_ON_ALL = 0.1
_ROUNDS = (0.2, 0.4, 0.7, 1.0)


def choose(corpus: Corpus, count: int, seed: int = 0, model: LinearReward | None = None) -> Ints:
    """The positions of the `count` unrated dialogues most worth rating, best first.

    It learns from the ratings that the corpus has already, so several rounds beat one.
    """
    model = model or Bayesian()
    features = Features.of(corpus.require_steps(), model.forms)
    return _choose(corpus, count, model, features, np.random.default_rng(seed))


def choose_in_rounds(
    model: LinearReward, corpus: Corpus, budget: int, ask: Callable[[Ints], Floats], seed: int = 0
) -> Corpus:
    """Spend a budget of ratings in four rounds, each chosen in the light of the earlier ones.

    `ask(positions)` gives those dialogues' ratings, with NaN for any that it declines. The result
    is the corpus with those ratings in place of its own.
    """
    features, rng = Features.of(corpus.require_steps(), model.forms), np.random.default_rng(seed)
    ratings = np.full(len(corpus), np.nan)
    totals = np.ceil(min(budget, len(corpus)) * np.array(_ROUNDS)).astype(np.int64)
    for count in np.diff(np.unique([0, *totals])):
        picks = _choose(corpus.with_ratings(ratings), int(count), model, features, rng)
        ratings[picks] = ask(picks)
    return corpus.with_ratings(ratings)


def _choose(
    corpus: Corpus, count: int, model: LinearReward, features: Features, rng: np.random.Generator
) -> Ints:
    check_count("the number of dialogues to choose", count)
    unrated, steps = np.flatnonzero(~corpus.rated), corpus.require_steps()
    if count > len(unrated):
        raise DialgymError(f"cannot choose {count:,} dialogues: only {len(unrated):,} are unrated")
    candidates = rng.permutation(unrated)[: max(_LEAST_CANDIDATES, 4 * count)]
    design = features.design(steps, candidates).astype(np.float64)
    size = design.shape[1]
    if corpus.rated.sum() >= LEAST_RATINGS and np.ptp(corpus.votes.values) > 0:
        posterior = model.infer(corpus, features).posterior
        root = posterior.root[:size]
        draws = posterior.mean[:size, None] + root @ rng.normal(size=(root.shape[1], _DRAWS))
        scores = design @ draws
        promise = (scores >= np.quantile(scores, 1 - _BEST_SHARE, axis=0)).mean(axis=1)
        covariance = root @ root.T / posterior.noise
    else:
        rated = features.design(steps, np.flatnonzero(corpus.rated))
        promise, covariance = np.ones(len(design)), np.linalg.inv(np.eye(size) + rated.T @ rated)
    target = _scatter(design, promise) + _WEIGHT_ON_ALL * _scatter(design, np.ones(len(design)))
    return np.asarray(candidates[_most_telling(design, covariance, target, count)])


def _scatter(design: Floats, weights: Floats) -> Floats:
    return np.atleast_2d(np.cov(design, rowvar=False, aweights=weights, bias=True))


def _most_telling(design: Floats, covariance: Floats, target: Floats, count: int) -> Ints:
    """Greedily pick the rows whose unit-noise outcomes most reduce trace(target @ covariance)."""
    covariance = covariance.copy()
    reach = design @ covariance
    gains = np.einsum("ij,ij->i", reach @ target, reach)
    doubts = 1 + np.einsum("ij,ij->i", reach, design)
    picks = np.empty(count, np.int64)
    for number in range(count):
        picks[number] = best = (gains / doubts).argmax()
        step = covariance @ design[best] / np.sqrt(doubts[best])
        aimed = target @ step
        along, across = design @ step, design @ (covariance @ aimed)
        gains += along * (along * (step @ aimed) - 2 * across)
        gains[best] = -np.inf
        doubts -= along**2
        covariance -= np.outer(step, step)
    return picks
