"""Expectation propagation for a Gaussian process whose sign, through a probit, is success.

It follows Rasmussen and Williams (2006), section 3.6, with all sites updated at once.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_ndtr, ndtr

from dialgym.arrays import Floats

# Where a rating may be wrong, a site can ask for a negative precision. It gets this instead.
_LEAST_PRECISION = 1e-7
_DAMPING = 0.7


class Evidence(NamedTuple):
    """What is known at n sites.

    Attributes:
        likelihoods: [2, n] The chance of each rating had the dialogue failed, and had it
            succeeded. The plain probit's pairs are (1, 0) and (0, 1).
        offsets: The prior mean, which is added to the zero-mean process inside the probit.
    """

    likelihoods: Floats
    offsets: Floats | float = 0.0


class SitePosterior(NamedTuple):
    """Gaussian sites, and what they make of a prior covariance K."""

    precisions: Floats
    shifts: Floats  # Each site's precision times its mean.
    weights: Floats  # The posterior mean is k(x, ·) @ weights.
    inverse: Floats  # (K + diag(1 / precisions))⁻¹

    @classmethod
    def empty(cls) -> "SitePosterior":
        return cls(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros((0, 0)))

    def latent(self, cross: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Mean and variance at new points, from their prior covariance [m, n] with the sites."""
        explained = np.einsum("ij,ij->i", cross @ self.inverse, cross)
        return cross @ self.weights, np.maximum(variances - explained, 0.0)

    def cavities(self, prior: Floats) -> tuple[Floats, Floats]:
        """Mean and variance at each site, had that site's rating not been given."""
        variances = np.maximum(1 / self.inverse.diagonal() - 1 / self.precisions, 0.0)
        return prior @ self.weights - variances * self.weights, variances


def success_probability(means: Floats, variances: Floats) -> Floats:
    """Φ(μ / √(1 + v)): the probit's expectation under a Gaussian latent (their 3.82)."""
    return np.asarray(ndtr(means / np.sqrt(1 + variances)))


def solve(prior: Floats, precisions: Floats, shifts: Floats) -> tuple[SitePosterior, float]:
    """The posterior under these sites, and the part of the log evidence that the prior moves.

    With the sites' precisions S and shifts η, and the prior K [n, n], the inverse is
    B = S^½·(I + S^½·K·S^½)⁻¹·S^½, and the weights are η − B·K·η (their 3.67 to 3.71).
    """
    roots = np.sqrt(precisions)
    scales = np.outer(roots, roots)
    balanced = prior * scales
    balanced.flat[:: len(prior) + 1] += 1.0
    factor, _ = lapack.dpotrf(balanced.T, lower=True, overwrite_a=True)
    half_log_determinant = np.log(factor.diagonal()).sum()
    triangle, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = triangle + triangle.T
    inverse.flat[:: len(prior) + 1] /= 2
    inverse *= scales
    weights = shifts - inverse @ (prior @ shifts)
    evidence = shifts @ (prior @ weights) / 2 - half_log_determinant
    return SitePosterior(precisions, shifts, weights, inverse), float(evidence)


def match(means: Floats, variances: Floats, evidence: Evidence) -> tuple[Floats, Floats]:
    """The sites that give these cavities the mean and variance that their ratings would.

    A rating has the chance Z = L₀·Φ(−z) + L₁·Φ(z), for z = (μ + offset)/√(1 + v). With the slope
    g = ∂log Z/∂μ and the curvature c = −∂g/∂μ, its site has τ = c/(1 − cv) and η = g + τ·(μ + vg).
    """
    spreads, likelihoods = np.sqrt(1 + variances), evidence.likelihoods
    z = (means + evidence.offsets) / spreads
    with np.errstate(divide="ignore"):
        log_chances = np.logaddexp(*(np.log(likelihoods) + log_ndtr(np.array([-z, z]))))
    densities = np.exp(-(z**2) / 2 - log_chances) / np.sqrt(2 * np.pi)
    slopes = (likelihoods[1] - likelihoods[0]) * densities / spreads
    curvatures = slopes * (slopes + z / spreads)
    precisions = np.maximum(curvatures / (1 - curvatures * variances), _LEAST_PRECISION)
    return precisions, slopes + precisions * (means + variances * slopes)


def propagate(
    prior: Floats, start: SitePosterior, evidence: Evidence, sweeps: int, tolerance: float
) -> SitePosterior:
    """Refine the sites of `start` until no site's probability moves by more than `tolerance`."""
    posterior, _ = solve(prior, start.precisions, start.shifts)
    before = np.full(len(prior), np.inf)
    for _ in range(sweeps):
        means, variances = posterior.cavities(prior)
        chances = success_probability(means + evidence.offsets, variances)
        if np.abs(chances - before).max() < tolerance:
            break
        before, old = chances, np.array(posterior[:2])
        sites = old + _DAMPING * (np.array(match(means, variances, evidence)) - old)
        posterior, _ = solve(prior, *sites)
    return posterior


def extend(
    posterior: SitePosterior, cross: Floats, variance: float, evidence: Evidence
) -> SitePosterior:
    """Add one site in O(n²), and leave the others as they are.

    With B the posterior's `inverse` and k the new point's covariance [n] with the sites, its cavity
    has the mean μ = k·weights and the variance v = variance − kᵀBk. For its site (τ, η) and
    d = (−Bk, 1), B grows by ddᵀ·τ/(1 + τv), and the weights by d·(η − τμ)/(1 + τv).
    """
    bk = posterior.inverse @ cross
    mu, v = cross @ posterior.weights, max(variance - cross @ bk, 0.0)
    (tau,), (eta,) = match(np.array([mu]), np.array([v]), evidence)
    d = np.append(-bk, 1.0)
    inverse = np.outer(d * (tau / (1 + tau * v)), d)
    inverse[:-1, :-1] += posterior.inverse
    weights = np.append(posterior.weights, 0.0) + d * ((eta - tau * mu) / (1 + tau * v))
    return SitePosterior(
        np.append(posterior.precisions, tau), np.append(posterior.shifts, eta), weights, inverse
    )
