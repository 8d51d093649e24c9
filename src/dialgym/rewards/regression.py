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

from dialgym.arrays import Floats, Ints

_FREE, _FREE_VARIANCE = -1, 1e4
_RATER_VARIANCE = 0.3
# How many well-measured weights a family's prior variance counts for, in a sparse prior.
_FIRMNESS = 30.0
_TAIL_DEGREES = 2.0
_LOGISTIC_NOISE, _LEAST_NOISE = np.pi**2 / 3, 1e-6
_NEWTON_STEPS, _UPDATES = 8, 24
_ROWS_AT_ONCE = 4096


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

    def with_intercepts(self, count: int) -> "Prior":
        """The prior with this many more weights, which are hardly shrunk."""
        added = np.zeros(count), np.full(count, _FREE_VARIANCE), np.full(count, _FREE)
        means, variances, families = map(np.append, self[:3], added)
        return Prior(means, variances, families, self.sparse)


class Problem(NamedTuple):
    """A regression, one row for each observation.

    Attributes:
        outcomes: Numbers of variance about 1 or, if `binary`, 0 and 1.
        raters: For each row, a number from 0, or -1 where nobody knows who rated.
        worth: How much of an independent observation each row is.
    """

    design: Floats
    outcomes: Floats
    binary: bool
    raters: Ints
    worth: Floats


class Posterior(NamedTuple):
    """A normal belief about the weights: exact for numbers, Laplace's for binary outcomes.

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
    shrinkage, size = _Shrinkage(prior), len(prior.means)
    noise, raters = _LOGISTIC_NOISE if problem.binary else 1.0, problem.raters.max(initial=-1) + 1
    posterior = Posterior(np.zeros(size), np.eye(size), noise, np.zeros(raters))
    steps = _NEWTON_STEPS if problem.binary else 1
    for _ in range(steps):
        moments = _moments(problem, posterior)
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

    def __init__(self, prior: Prior) -> None:
        self.prior, self.shrunk = prior, prior.families != _FREE
        self.variances, self.rater_variance = prior.variances.copy(), _RATER_VARIANCE
        self.own = np.ones(np.count_nonzero(self.shrunk))

    def update(self, posterior: Posterior, rater_mass: Floats) -> None:
        prior, shrunk, noise = self.prior, self.shrunk, posterior.noise
        squares = ((posterior.mean / np.sqrt(noise) - prior.means) ** 2 / prior.variances)[shrunk]
        left = np.einsum("ij,ij->i", posterior.root, posterior.root) / noise
        measured, families = (
            np.maximum(1 - left / self.variances, 0)[shrunk],
            prior.families[shrunk],
        )
        totals = np.bincount(families, squares / self.own), np.bincount(families, measured)
        shared = _factor(*totals, _FIRMNESS if prior.sparse else 1.0)[families]
        if prior.sparse:
            self.own = _factor(squares / shared, measured, _TAIL_DEGREES)
        self.variances[shrunk] = prior.variances[shrunk] * shared * self.own
        known = np.sum(rater_mass / (rater_mass + 1 / self.rater_variance))
        spread = posterior.biases @ posterior.biases / noise / _RATER_VARIANCE
        self.rater_variance = _RATER_VARIANCE * float(_factor(spread, known, 1.0))


def _factor(squares: Floats, measured: Floats, firmness: float) -> Floats:
    """What to scale a variance by, from weights' squares and how well they are measured."""
    return (squares + firmness) / (measured + firmness)


def _moments(problem: Problem, around: Posterior) -> _Moments:
    size, raters = len(around.mean), len(around.biases)
    gram, pull = np.zeros((size, size)), np.zeros(size)
    rater_sums = np.zeros((raters, size + 2))
    biases = np.append(around.biases, 0.0)
    for start in range(0, len(problem.outcomes), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        design, who = problem.design[rows].astype(np.float64), problem.raters[rows]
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
            rater_sums[present, :size] += adder @ design
            rater_sums[present, size] += np.bincount(position, mass[named])
            rater_sums[present, size + 1] += np.bincount(position, drawn[named])
        design *= np.sqrt(mass)[:, None]
        gram += design.T @ design
    return _Moments(gram, pull, rater_sums[:, :size], rater_sums[:, size], rater_sums[:, size + 1])


def _solve(problem: Problem, moments: _Moments, shrinkage: _Shrinkage, noise: float) -> Posterior:
    centre, firmness = shrinkage.prior.means * np.sqrt(noise), 1 / shrinkage.variances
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
