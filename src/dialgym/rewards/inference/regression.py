"""Bayesian linear and logistic regression, with shrinkage and rater biases found from the data.

Each weight has a normal prior whose variance is its family's, times a factor of its own. Both
maximise the evidence, by MacKay's fixed-point updates (Bayesian Interpolation, 1992). So a family
that explains nothing is switched off, and one large weight does not loosen its neighbours.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import expit

from dialgym.arrays import Array, Floats, Ints

NONE = -1

_INTERCEPT_VARIANCE, _RATER_VARIANCE = 1e4, 0.3
# How many well-measured weights a family's prior variance counts for, in a sparse prior.
_FIRMNESS = 30.0
_TAIL_DEGREES = 2.0
_LOGISTIC_NOISE, _LEAST_NOISE = np.pi**2 / 3, 1e-6
_NEWTON_STEPS, _UPDATES = 8, 24
# All but the last of Newton's steps need only so many rows.
_WARM_UP_ROWS, _FULL_STEPS = 15_000, 2
_ROWS_AT_ONCE = 1024


class Prior(NamedTuple):
    """What is believed of each weight beforehand, in units of the outcomes' noise.

    Attributes:
        families: Weights with the same number have their variances scaled together.
        sparse: Whether single weights may stand far out of their family, as under a Student's t.
    """

    means: Floats
    variances: Floats
    families: Ints
    sparse: bool

    @classmethod
    def ridge(cls, size: int) -> "Prior":
        """One loosely held variance for all weights, whose columns are standardised."""
        return cls(np.zeros(size), np.ones(size) / max(size, 1), np.zeros(size, np.int64), False)


class Problem(NamedTuple):
    """A regression. All but the design and `binary` have an entry for each observation.

    Attributes:
        design: Features [things, weights].
        things: The row of the design that is observed.
        outcomes: Numbers of variance about 1 or, if `binary`, shares from 0 to 1.
        intercepts, raters: Whose level and whose bias apply: a number from 0, or `NONE`.
        worth: How much of an independent observation it is.
    """

    design: Floats
    binary: bool
    things: Ints
    outcomes: Floats
    intercepts: Ints
    raters: Ints
    worth: Floats

    @classmethod
    def plain(cls, design: Floats, outcomes: Floats, binary: bool) -> "Problem":
        """One observation of each row, with one intercept and no known rater."""
        count = len(design)
        same, nobody = np.zeros(count, np.int64), np.full(count, NONE)
        return cls(design, binary, np.arange(count), outcomes, same, nobody, np.ones(count))


class Posterior(NamedTuple):
    """A normal belief about the weights, then the intercepts: exact, or else Laplace's.

    Attributes:
        root: The covariance is `root @ root.T`.
        noise: The variance of an outcome about its mean; for binary ones, that of the logistic.
        biases: What each rater adds.
    """

    mean: Floats
    root: Floats
    noise: float
    biases: Floats


class _Moments(NamedTuple):
    """The log likelihood times the noise, as a quadratic in the weights and the biases."""

    gram: Floats
    pull: Floats
    rater_cross: Floats
    rater_mass: Floats
    rater_pull: Floats


def regress(problem: Problem, prior: Prior) -> Posterior:
    """The posterior over the weights, with the prior's variances adapted to the data."""
    shrinkage = _Shrinkage(prior, problem.intercepts.max() + 1)
    size, stride = len(shrinkage.means), max(1, len(problem.things) // _WARM_UP_ROWS)
    noise, raters = _LOGISTIC_NOISE if problem.binary else 1.0, problem.raters.max(initial=-1) + 1
    posterior = Posterior(np.zeros(size), np.eye(size), noise, np.zeros(raters))
    steps = _NEWTON_STEPS if problem.binary else 1
    for left in range(steps, 0, -1):
        moments = _moments(problem, posterior, stride if left > _FULL_STEPS else 1)
        for _ in range(_UPDATES // steps):
            posterior = _solve(problem, moments, shrinkage, posterior.noise)
            shrinkage.update(posterior, moments.rater_mass)
    return posterior


def nearest_within(posterior: Posterior, rows: Floats, most: float) -> Floats:
    """The most probable weights w among those with `rows @ w <= most`."""
    from scipy.optimize import nnls

    excess = rows @ posterior.mean - most
    if excess.max(initial=0.0) <= 0:
        return posterior.mean
    # The least-distance problem in whitened weights (Lawson and Hanson, 1974, chapter 23).
    normals = rows @ posterior.root
    lengths = np.linalg.norm(normals, axis=1)
    reach = (excess / lengths).max()
    system = np.vstack([-normals.T, excess / reach]) / lengths
    goal = np.append(np.zeros(len(posterior.mean)), 1.0)
    residual = system @ nnls(system, goal, maxiter=30 * sum(system.shape))[0] - goal
    return np.asarray(posterior.mean - reach * posterior.root @ residual[:-1] / residual[-1])


class _Shrinkage:
    """The variances of the weights and of the raters' biases, as shares of the noise's."""

    def __init__(self, prior: Prior, intercepts: int) -> None:
        self.prior = prior
        self.own: Floats = np.ones(len(prior.means))
        self.means = np.append(prior.means, np.zeros(intercepts))
        self.variances = np.append(prior.variances, np.full(intercepts, _INTERCEPT_VARIANCE))
        self.rater_variance = _RATER_VARIANCE

    def update(self, posterior: Posterior, rater_mass: Floats) -> None:
        prior, shrunk, noise = self.prior, slice(len(self.own)), posterior.noise
        squares = (posterior.mean[shrunk] / np.sqrt(noise) - prior.means) ** 2 / prior.variances
        left = np.einsum("ij,ij->i", posterior.root, posterior.root) / noise
        measured, families = np.maximum(1 - left / self.variances, 0)[shrunk], prior.families
        totals = np.bincount(families, squares / self.own), np.bincount(families, measured)
        shared = _factor(*totals, _FIRMNESS if prior.sparse else 1.0)[families]
        if prior.sparse:
            self.own = _factor(squares / shared, measured, _TAIL_DEGREES)
        self.variances[shrunk] = prior.variances * shared * self.own
        known = np.sum(rater_mass / (rater_mass + 1 / self.rater_variance))
        spread = posterior.biases @ posterior.biases / noise / _RATER_VARIANCE
        self.rater_variance = _RATER_VARIANCE * float(_factor(spread, known, 1.0))


def _factor(squares: Array, measured: Array, firmness: float) -> Floats:
    """What to scale a variance by, from weights' squares and how well they are measured."""
    return (squares + firmness) / (measured + firmness)


def _moments(problem: Problem, around: Posterior, stride: int) -> _Moments:
    size, raters = len(around.mean), len(around.biases)
    gram, pull = np.zeros((size, size)), np.zeros(size)
    rater_sums = np.zeros((raters, size + 2))
    biases = np.append(around.biases, 0.0)
    for start in range(0, len(problem.things), stride * _ROWS_AT_ONCE):
        rows = slice(start, start + stride * _ROWS_AT_ONCE, stride)
        levels = problem.intercepts[rows, None] == np.arange(size - problem.design.shape[1])
        design = np.hstack([problem.design[problem.things[rows]], levels], dtype=np.float64)
        who = problem.raters[rows]
        mass, drawn = problem.worth[rows], problem.worth[rows] * problem.outcomes[rows]
        if problem.binary:
            scores = design @ around.mean + biases[who]
            chances = expit(scores)
            # The floor keeps Newton's steps short where the classes are separable.
            curvature = mass * np.maximum(chances * (1 - chances), 1e-3)
            drawn = around.noise * (curvature * scores + drawn - mass * chances)
            mass = around.noise * curvature
        pull += drawn @ design
        if raters:
            named = np.flatnonzero(who >= 0)
            present, position = np.unique(who[named], return_inverse=True)
            adder = sparse.csr_array((mass[named], (position, named)), (len(present), len(who)))
            rater_sums[present, :size] += np.asarray(adder @ design)
            rater_sums[present, size] += np.bincount(position, mass[named])
            rater_sums[present, size + 1] += np.bincount(position, drawn[named])
        design *= np.sqrt(mass)[:, None]
        gram += design.T @ design
    return _Moments(gram, pull, rater_sums[:, :size], rater_sums[:, size], rater_sums[:, size + 1])


def _solve(problem: Problem, moments: _Moments, shrinkage: _Shrinkage, noise: float) -> Posterior:
    centre, firmness = shrinkage.means * np.sqrt(noise), 1 / shrinkage.variances
    # Biases are eliminated first, so that thousands of raters need no larger a matrix.
    slack = 1 / (moments.rater_mass + 1 / shrinkage.rater_variance)
    shared = moments.rater_cross * np.sqrt(slack)[:, None]
    precision = moments.gram - shared.T @ shared + np.diag(firmness)
    pull = moments.pull - (slack * moments.rater_pull) @ moments.rater_cross + firmness * centre
    root = lapack.dtrtri(np.linalg.cholesky(precision), lower=1)[0].T
    mean = root @ (pull @ root)
    biases = slack * (moments.rater_pull - moments.rater_cross @ mean)
    if not problem.binary:
        squares = problem.worth @ problem.outcomes**2 + firmness @ centre**2
        unexplained = squares - mean @ pull - slack @ moments.rater_pull**2
        noise = max(unexplained / max(problem.worth.sum() - 1, 1), _LEAST_NOISE)
    return Posterior(mean, root * np.sqrt(noise), noise, biases)
