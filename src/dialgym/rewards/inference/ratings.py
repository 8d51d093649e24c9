"""Ratings of any kind, regressed on features: as numbers, or by their order alone."""

from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from dialgym.arrays import Array, Floats, Ints, group_of_rows, offsets_of, place_in_group
from dialgym.errors import DialgymError
from dialgym.rewards.inference.regression import NONE, Posterior, Prior, Problem, regress

Scale: TypeAlias = Literal["auto", "numeric", "ordinal"]

MOST_LEVELS = 11
_LARGEST_RATING = 1e15
# Errors are normal out to this many of the ratings' own standard deviations.
_CORE = 3.0
_REWEIGHINGS = 3
# Beside signed weights, the shrunk ones are a remainder. It is let out as the ratings grow.
_ENOUGH_FOR_REMAINDER = 1000
_LEAST_LEFT = 0.1  # Keeps the step that leaves a rating out finite.


class Belief(NamedTuple):
    """A posterior whose first weights are the features', and the way from scores to ratings.

    Attributes:
        problem: What the posterior was fitted to, where that is one regression.
    """

    posterior: Posterior
    unit: float = 1.0
    level: float = 0.0
    ordinal: bool = False
    problem: Problem | None = None


class Appraisal(NamedTuple):
    """What an on-line model makes of one dialogue. A batch of them is an array [n, 5]."""

    probability: float  # Of success.
    bonus: float  # To add to the last turn's reward.
    mean: float  # Of the latent behind a rating.
    variance: float
    bits: float  # What a rating would tell the model.


def check_scale(scale: ArrayLike) -> Floats:
    """Refuse a scale that is not a list of different ratings."""
    levels = np.asarray(scale, dtype=np.float64)
    if levels.ndim != 1 or len(set(levels)) != len(levels) or len(levels) < 2:
        raise DialgymError(f"a scale lists two or more different ratings, not {scale!r}")
    return levels


def grades_on(scale: Floats, ratings: ArrayLike) -> Ints:
    """Each rating's place on the scale."""
    given = np.asarray(ratings)
    matches = given[:, None] == scale
    if not matches.any(axis=1).all():
        stray = given[~matches.any(axis=1)].tolist()[0]
        known = ", ".join(f"{rating:g}" for rating in scale)
        raise DialgymError(f"the rating {stray!r} is not on this model's scale ({known})")
    return np.asarray(matches.argmax(axis=1))


def check_rating(rating: float) -> None:
    """Refuse what is no number, or so large that its square would overflow."""
    if not (isinstance(rating, Real | np.bool_) and abs(rating) <= _LARGEST_RATING):
        raise DialgymError(f"a rating is a number within ±{_LARGEST_RATING:g}, not {rating!r}")


def learn_ratings(
    design: Floats,
    ratings: Floats,
    raters: Ints,
    prior: Prior,
    scale: Scale = "auto",
    doubts: Floats | None = None,
) -> Belief:
    """What ratings [n] of things with the features [n, k] say about the features' weights.

    Args:
        doubts: [n] As for `Problem`.
    """
    levels, ranks = np.unique(ratings, return_inverse=True)
    if scale == "ordinal" and len(levels) > MOST_LEVELS:
        raise DialgymError(
            f"ordinal ratings have at most {MOST_LEVELS} steps, but these have {len(levels)}"
        )
    if len(prior.signed.signs):
        share = min(len(ratings) / _ENOUGH_FOR_REMAINDER, 1) ** 0.5
        prior = prior._replace(variances=share * prior.variances)
    whole = bool(np.ptp(levels) < MOST_LEVELS and (levels == levels.round()).all())
    if scale == "numeric" or (scale == "auto" and len(levels) > 2 and not whole):
        return _learn_numbers(design, ratings, raters, prior, doubts)
    problem = _ordinal_problem(design, ranks, raters)._replace(doubts=doubts)
    belief = on_rating_scale(regress(problem, prior), design, ratings)
    return belief._replace(ordinal=True, problem=problem)


def held_out_scores(belief: Belief) -> Floats:
    """Each rated thing's score s = x·w, as it would be had its rating not been seen.

    One Newton step takes the rating out of the fit: s − v·g / (1 − v·h), for the posterior variance
    v of s, and the slope g and curvature h of its log likelihood (Rad and Maleki, 2020).
    """
    posterior, problem = belief.posterior, belief.problem
    assert problem is not None
    x, size, things = problem.design, problem.design.shape[1], problem.things
    s, v = x @ posterior.mean[:size], np.square(x @ posterior.root[:size]).sum(axis=1)
    fitted = s[things] + posterior.mean[size:][problem.intercepts]
    fitted += np.append(posterior.biases, 0.0)[problem.raters]
    if problem.binary:
        slopes, curvatures = problem.outcomes - expit(fitted), expit(fitted) * expit(-fitted)
    else:
        curvatures = np.full(len(fitted), 1 / posterior.noise)
        slopes = (problem.outcomes - fitted) * curvatures
    g, h = (np.bincount(things, problem.worth * rows) for rows in (slopes, curvatures))
    return np.asarray(s - v * g / np.maximum(1 - v * h, _LEAST_LEFT))


def on_rating_scale(posterior: Posterior, design: Floats, ratings: Floats) -> Belief:
    """With the unit and level that bring scores nearest the ratings, by least squares."""
    scores = design @ posterior.mean[: design.shape[1]].astype(design.dtype)
    deviations = scores.astype(np.float64) - scores.mean()
    # Where scores explain next to nothing, they stay small and keep their sign.
    unit = max(deviations @ ratings / (deviations @ deviations + 1), 0.01 * ratings.std())
    return Belief(posterior, float(unit), float(ratings.mean() - unit * scores.mean()))


def number_raters(names: Array) -> Ints:
    """A number for each rater; `NONE` where nobody knows who rated, or one person rated all."""
    numbers: dict[str, int] = {"": NONE}
    found = np.array([numbers.setdefault(name, len(numbers) - 1) for name in names], np.int64)
    return found if np.ptp(found) else np.full(len(found), NONE)


def _learn_numbers(
    design: Floats, ratings: Floats, raters: Ints, prior: Prior, doubts: Floats | None
) -> Belief:
    """Errors are normal in the core and follow a power law beyond, so a slip counts for little.

    An error r gets the weight min(1, (core / r)²), first about the median and then about the fit.
    The core is set by the ratings' spread, not by the errors': a failure that nothing showed is
    a large error, but it is real, and ignoring it would make risks look free.
    """
    low, high = (
        np.quantile(ratings, 0.05, method="higher"),
        np.quantile(ratings, 0.95, method="lower"),
    )
    middle, spread = (
        float(np.median(ratings)),
        float(ratings.clip(low, high).std() or ratings.std()),
    )
    y = (ratings - middle) / spread
    problem, worth = (
        Problem.plain(design, y, binary=False)._replace(raters=raters, doubts=doubts),
        _worth(y),
    )
    for _ in range(_REWEIGHINGS):
        problem = problem._replace(worth=worth)
        posterior = regress(problem, prior)
        fitted = design @ posterior.mean[:-1].astype(design.dtype) + posterior.mean[-1]
        previous, worth = worth, _worth(y - fitted - np.append(posterior.biases, 0.0)[raters])
        if np.abs(worth - previous).max() < 0.2:
            break
    return Belief(posterior, spread, middle + spread * float(posterior.mean[-1]), problem=problem)


def _worth(errors: Floats) -> Floats:
    return np.asarray(1 / np.maximum((errors / _CORE) ** 2, 1))


def _ordinal_problem(design: Floats, ranks: Ints, raters: Ints) -> Problem:
    """Tutz's sequential model: from the top step down, the rater stops here or goes lower.

    Each such decision is one row of a logistic regression, with an intercept for its step.
    """
    top = ranks.max()
    offsets = offsets_of(np.minimum(top - ranks + 1, top))
    votes, depths = group_of_rows(offsets), place_in_group(offsets)
    stopped = (top - depths == ranks[votes]).astype(np.float64)
    return Problem(design, True, votes, stopped, depths, raters[votes], np.ones(len(votes)))
