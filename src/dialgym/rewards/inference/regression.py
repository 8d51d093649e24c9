"""Bayesian linear and logistic regression, with shrinkage and rater biases found from the data.

An outcome is y = x·w + b + ε with ε ~ N(0, σ²) or, if binary, 1 with the chance expit(x·w + b).
The bias b is its rater's. A weight has the prior N(σ·μ, σ²·v), where v is its family's variance
times a factor of its own. Both maximise the evidence, by MacKay's fixed-point updates (Bayesian
Interpolation, 1992). So a family that explains nothing is switched off, and one large weight does
not loosen its neighbours. The first weights may have a `SignedPrior` instead.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import expit

from dialgym.arrays import Array, Floats, Ints
from dialgym.rewards.inference.signed import SignedPrior, Sites

NONE = -1

_INTERCEPT_VARIANCE, _RATER_VARIANCE = 1e4, 0.3
_FIRMNESS = 30.0  # Of a sparse prior.
_TAIL_DEGREES = 2.0
_LOGISTIC_NOISE = np.pi**2 / 3
# Counts as one observation of σ², so that a few ratings that happen to fit make nothing sure.
_USUAL_NOISE = 0.3
_NEWTON_STEPS, _REWEIGHINGS, _UPDATES = 8, 4, 24
_TOLERANCE = 0.01  # In a weight's posterior standard deviations.
# All but the last of Newton's steps need only so many rows.
_WARM_UP_ROWS, _FULL_STEPS = 15_000, 2
_ROWS_AT_ONCE = 1024


class Prior(NamedTuple):
    """What is believed of the weights beforehand: first the signed ones, then the shrunk ones.

    Attributes:
        variances: Of each shrunk weight about its mean, as a share of the noise's.
        families: Shrunk weights with the same number have their variances scaled together.
        sparse: Whether single weights may stand far out of their family, as under a Student's t.
        means: Of each shrunk weight, in standard deviations of the noise.
        firmness: How many well-measured weights a family's variance counts for, unless `sparse`.
    """

    variances: Floats
    families: Ints
    sparse: bool
    signed: SignedPrior = SignedPrior.none()
    means: Floats | float = 0.0
    firmness: float = 1.0

    @classmethod
    def ridge(cls, size: int) -> "Prior":
        """One loosely held variance for all weights, whose columns are standardised."""
        return cls(np.ones(size) / max(size, 1), np.zeros(size, np.int64), False)

    def with_family(self, mean: float, variance: float) -> "Prior":
        """With one more weight, which is a family to itself."""
        return self._replace(
            variances=np.append(self.variances, variance),
            families=np.append(self.families, self.families.max() + 1),
            means=np.append(np.broadcast_to(self.means, len(self.variances)), mean),
        )


class Problem(NamedTuple):
    """A regression. All but the design and `binary` have an entry for each observation.

    Attributes:
        design: Features [things, weights].
        things: The row of the design that is observed.
        outcomes: Numbers of variance about 1 or, if `binary`, shares from 0 to 1.
        intercepts, raters: Whose level and whose bias apply: a number from 0, or `NONE`.
        worth: How much of an independent observation it is.
        doubts: [things] If features are only estimates, the variance that this adds, in units of
            the signed weights' s².
    """

    design: Floats
    binary: bool
    things: Ints
    outcomes: Floats
    intercepts: Ints
    raters: Ints
    worth: Floats
    doubts: Floats | None = None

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
        noise: σ²; for binary outcomes, the variance of the logistic distribution.
        biases: What each rater adds.
        unit: The unit s of the signed weights.
    """

    mean: Floats
    root: Floats
    noise: float
    biases: Floats
    unit: float = 1.0


class _Moments(NamedTuple):
    """The log likelihood as a quadratic, for D weights, R raters and each row's mass m.

    With Z the raters' indicators, these are XᵀmX [D, D], Xᵀmy [D], ZᵀmX [R, D], Zᵀm [R], Zᵀmy [R]
    and yᵀmy.
    """

    xx: Floats
    xy: Floats
    zx: Floats
    zz: Floats
    zy: Floats
    yy: float


def regress(problem: Problem, prior: Prior) -> Posterior:
    """The posterior over the weights, with the prior's variances adapted to the data."""
    noise, raters = _LOGISTIC_NOISE if problem.binary else 1.0, problem.raters.max(initial=-1) + 1
    shrinkage = _Shrinkage(prior, problem.intercepts.max() + 1, noise)
    size = problem.design.shape[1] + problem.intercepts.max() + 1
    posterior = Posterior(
        np.zeros(size), np.eye(size), noise, np.zeros(raters), shrinkage.sites.unit
    )
    steps = _NEWTON_STEPS if problem.binary else 1 if problem.doubts is None else _REWEIGHINGS
    stride = max(1, len(problem.things) // _WARM_UP_ROWS)
    for left in range(steps, 0, -1):
        moments, start = (
            _moments(problem, posterior, stride if problem.binary and left > _FULL_STEPS else 1),
            posterior,
        )
        for _ in range(_UPDATES // steps):
            previous, (posterior, noise) = posterior, _solve(problem, moments, shrinkage, noise)
            if _is_settled(previous, posterior):
                break
            shrinkage.update(posterior, moments.zz)
        if stride == 1 and _is_settled(start, posterior):
            break
    return posterior


def _is_settled(previous: Posterior, latest: Posterior) -> bool:
    variances = np.einsum("ij,ij->i", latest.root, latest.root)
    moved = (latest.mean - previous.mean) ** 2 > _TOLERANCE**2 * variances
    return bool(not moved.any() and abs(latest.noise / previous.noise - 1) < _TOLERANCE)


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
    """The present prior: the signed weights' sites, and the other variances as shares of σ²."""

    def __init__(self, prior: Prior, intercepts: int, noise: float) -> None:
        self.prior, self.sites = prior, Sites(prior.signed, noise)
        self.own: Floats = np.ones(len(prior.variances))
        self.variances = np.append(prior.variances, np.full(intercepts, _INTERCEPT_VARIANCE))
        self.means = np.append(prior.means * self.own, np.zeros(intercepts))
        self.rater_variance = _RATER_VARIANCE

    def update(self, posterior: Posterior, votes: Floats) -> None:
        """v ← (w²/σ² + c·v₀) / (γ + c), where γ = 1 − Var(w)/(σ²·v) says how well w is measured.

        A family pools w² and γ over its weights, and c is how firmly v₀ is held.
        """
        prior, noise, first = self.prior, posterior.noise, len(self.sites.tau)
        if first:
            root = posterior.root[:first]
            self.sites.update(posterior.mean[:first], root @ root.T, noise)
        count, families = len(self.own), prior.families
        root = posterior.root[first : first + count]
        departures = posterior.mean[first : first + count] - np.sqrt(noise) * prior.means
        squares = departures**2 / noise / prior.variances
        gamma = np.maximum(
            1 - np.einsum("ij,ij->i", root, root) / noise / self.variances[:count], 0
        )
        totals = np.bincount(families, squares / self.own), np.bincount(families, gamma)
        shared = _factor(*totals, _FIRMNESS if prior.sparse else prior.firmness)[families]
        if prior.sparse:
            self.own = _factor(squares / shared, gamma, _TAIL_DEGREES)
        self.variances[:count] = prior.variances * shared * self.own
        measured = np.sum(votes / (votes + 1 / self.rater_variance))
        spread = posterior.biases @ posterior.biases / noise / _RATER_VARIANCE
        self.rater_variance = _RATER_VARIANCE * float(_factor(spread, measured, 1.0))


def _factor(squares: Array, gamma: Array, firmness: float) -> Floats:
    return (squares + firmness) / (gamma + firmness)


def _moments(problem: Problem, around: Posterior, stride: int) -> _Moments:
    """A binary likelihood is expanded about `around`, which makes `_solve` one Newton step.

    A row in doubt d has the noise σ²/a², for a² = 1/(1 + d·s²/σ²). If binary, its logit is a·x·w.
    """
    size, raters = len(around.mean), len(around.biases)
    xx, xy, by_rater = np.zeros((size, size)), np.zeros(size), np.zeros((raters, size + 2))
    biases, yy = np.append(around.biases, 0.0), 0.0
    for start in range(0, len(problem.things), stride * _ROWS_AT_ONCE):
        rows = slice(start, start + stride * _ROWS_AT_ONCE, stride)
        levels = problem.intercepts[rows, None] == np.arange(size - problem.design.shape[1])
        x = np.hstack([problem.design[problem.things[rows]], levels], dtype=np.float64)
        who = problem.raters[rows]
        worth, y = problem.worth[rows], problem.outcomes[rows]
        d = 0.0 if problem.doubts is None else problem.doubts[problem.things[rows]]
        a = (1 + d * around.unit**2 / around.noise) ** -0.5
        m = worth * a**2
        my, yy = m * y, yy + float(m @ y**2)
        if problem.binary:
            scores = x @ around.mean + biases[who]
            chances = expit(a * scores)
            # The floor keeps Newton's steps short where the classes are separable.
            curvature = m * np.maximum(chances * (1 - chances), 1e-3)
            my = around.noise * (curvature * scores + worth * a * (y - chances))
            m = around.noise * curvature
        xy += my @ x
        if raters:
            named = np.flatnonzero(who >= 0)
            present, position = np.unique(who[named], return_inverse=True)
            adder = sparse.csr_array((m[named], (position, named)), (len(present), len(who)))
            by_rater[present, :size] += np.asarray(adder @ x)
            by_rater[present, size] += np.bincount(position, m[named])
            by_rater[present, size + 1] += np.bincount(position, my[named])
        x *= np.sqrt(m)[:, None]
        xx += x.T @ x
    return _Moments(xx, xy, by_rater[:, :size], by_rater[:, size], by_rater[:, size + 1], yy)


def _solve(
    problem: Problem, moments: _Moments, shrinkage: _Shrinkage, noise: float
) -> tuple[Posterior, float]:
    """w = A⁻¹c with the covariance σ²·A⁻¹, for A = XᵀmX + diag(1/v) and c = Xᵀmy + σ·μ/v.

    The biases are eliminated first, so that thousands of raters need no larger a matrix. It also
    gives the next estimate of σ².
    """
    xx, xy, zx, zz, zy, yy = moments
    tau, eta = shrinkage.sites.tau * noise, shrinkage.sites.eta * noise
    signed, bias_variances = slice(len(tau)), 1 / (zz + 1 / shrinkage.rater_variance)
    shared = zx * np.sqrt(bias_variances)[:, None]
    a = xx - shared.T @ shared if len(zz) else xx.copy()
    a.flat[:: len(a) + 1] += np.append(tau, 1 / shrinkage.variances)
    c = xy - (bias_variances * zy) @ zx
    c += np.append(eta, np.sqrt(noise) * shrinkage.means / shrinkage.variances)
    factor, _ = lapack.dpotrf(a.T, lower=True, overwrite_a=True)
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
    w = root @ (c @ root)
    biases = bias_variances * (zy - zx @ w)
    posterior = Posterior(w, root * np.sqrt(noise), noise, biases, shrinkage.sites.unit)
    if not problem.binary:
        unexplained = yy - w @ c - bias_variances @ zy**2
        unexplained += noise * shrinkage.means**2 @ (1 / shrinkage.variances)
        # The signed weights' prior does not scale with σ², so each costs a degree of freedom.
        unexplained -= w[signed] @ (tau * w[signed] - 2 * eta)
        spent = 1 + len(tau) - tau @ np.square(root[signed]).sum(axis=1)
        freedom = max(problem.worth.sum() - spent, 0)
        noise = (max(unexplained, 0) + _USUAL_NOISE) / (freedom + 1)
    return posterior, noise
