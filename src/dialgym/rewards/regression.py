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

#: The family of an intercept, which is hardly shrunk.
FREE = -1

# Variances are in units of the noise's. A guess counts as `_GUESS_WEIGHT` well-measured weights.
_FREE_VARIANCE = 100.0
_FAMILY_GUESS, _RATER_GUESS, _GUESS_WEIGHT = 0.1, 0.3, 1.0
_TAIL_DEGREES = 4.0
_LEAST_NOISE = 1e-6
_NEWTON_STEPS, _UPDATES = 8, 24
_ROWS_AT_ONCE = 4096


class Problem(NamedTuple):
    """A regression, one row for each observation.

    Attributes:
        design: [rows, weights], scaled so that each family's columns add a variance of about 1.
        outcomes: Numbers of variance about 1 or, if `binary`, 0 and 1.
        families: For each weight, a number from 0, or `FREE`.
        raters: For each row, a number from 0, or -1 where nobody knows who rated.
        worth: How much of an independent observation each row is.
    """

    design: Floats
    outcomes: Floats
    binary: bool
    families: Ints
    raters: Ints
    worth: Floats


class Posterior(NamedTuple):
    """A normal belief about the weights: exact for numbers, Laplace's for binary outcomes.

    Attributes:
        root: The covariance is `root @ root.T`.
        noise: The variance of an outcome about its mean; 1 for binary outcomes.
        biases: What each rater adds.
    """

    mean: Floats
    root: Floats
    noise: float
    biases: Floats


class _Moments(NamedTuple):
    """The likelihood as a quadratic in the weights and the raters' biases."""

    gram: Floats
    pull: Floats
    rater_cross: Floats
    rater_mass: Floats
    rater_pull: Floats


def regress(problem: Problem, adapt: bool = True) -> Posterior:
    """The posterior. Without `adapt`, all shrunk weights keep one variance within a family."""
    prior = _Prior(problem.families, adapt)
    size, raters = len(problem.families), problem.raters.max(initial=-1) + 1
    posterior = Posterior(np.zeros(size), np.eye(size), 1.0, np.zeros(raters))
    steps = _NEWTON_STEPS if problem.binary else 1
    for _ in range(steps):
        moments = _moments(problem, posterior)
        for _ in range(_UPDATES // steps):
            posterior = _solve(problem, moments, prior.variances, prior.rater_variance)
            prior.update(posterior, moments.rater_mass)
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


class _Prior:
    def __init__(self, families: Ints, adapt: bool) -> None:
        self.shrunk = families != FREE
        self.families = families[self.shrunk]
        self.adapt = adapt
        self.variances = np.where(self.shrunk, 1.0, _FREE_VARIANCE)
        self.factors = np.ones(len(self.families))
        self.rater_variance = _RATER_GUESS

    def update(self, posterior: Posterior, rater_mass: Floats) -> None:
        squares = posterior.mean[self.shrunk] ** 2 / posterior.noise
        left = np.einsum("ij,ij->i", posterior.root, posterior.root) / posterior.noise
        measured = np.maximum(1 - left / self.variances, 0)[self.shrunk]
        shared = _variance(
            np.bincount(self.families, squares / self.factors),
            np.bincount(self.families, measured),
            _FAMILY_GUESS,
        )[self.families]
        if self.adapt:
            self.factors = (_TAIL_DEGREES + squares / shared) / (_TAIL_DEGREES + measured)
        self.variances[self.shrunk] = shared * self.factors
        known = rater_mass / (rater_mass + 1 / self.rater_variance)
        spread = posterior.biases @ posterior.biases / posterior.noise
        self.rater_variance = float(_variance(spread, known.sum(), _RATER_GUESS))


def _variance(squares: Floats, measured: Floats, guess: float) -> Floats:
    return (squares + _GUESS_WEIGHT * guess) / (measured + _GUESS_WEIGHT)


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
            mass, drawn = curvature, curvature * scores + drawn - mass * chances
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


def _solve(
    problem: Problem, moments: _Moments, variances: Floats, rater_variance: float
) -> Posterior:
    # Biases are eliminated first, so that thousands of raters need no larger a matrix.
    slack = 1 / (moments.rater_mass + 1 / rater_variance)
    shared = moments.rater_cross * np.sqrt(slack)[:, None]
    precision = moments.gram - shared.T @ shared + np.diag(1 / variances)
    pull = moments.pull - (slack * moments.rater_pull) @ moments.rater_cross
    root = lapack.dtrtri(np.linalg.cholesky(precision), lower=1)[0].T
    mean = root @ (pull @ root)
    biases = slack * (moments.rater_pull - moments.rater_cross @ mean)
    if problem.binary:
        return Posterior(mean, root, 1.0, biases)
    unexplained = problem.worth @ problem.outcomes**2 - mean @ pull - slack @ moments.rater_pull**2
    noise = max(unexplained / max(problem.worth.sum() - 1, 1), _LEAST_NOISE)
    return Posterior(mean, root * np.sqrt(noise), noise, biases)
