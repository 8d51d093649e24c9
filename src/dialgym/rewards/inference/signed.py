"""A prior on a few weights whose signs and proportions are known, but whose unit is not.

Each weight is β_k = s·sign_k·w_k. The unit s is the rater's own. The size w_k ≥ 0 is drawn from
a mixture of normals cut off at zero: its usual size or, now and then, a far larger one.
Expectation propagation (Minka 2001) stands a normal site in for each of these priors.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from dialgym.arrays import Floats

# The signal-to-noise ratios κ = s / σ that are weighed, and a log-normal belief about them.
_RATIOS = np.geomspace(0.2, 200, 32)
_LOG_BELIEF = -np.log1p(np.log(_RATIOS / 1.5) ** 2 / 3) * 2
_SWEEPS, _DAMPING = 2, 0.8
# A mixture can ask for a negative precision. It gets this share of the prior's own instead.
_LEAST_PRECISION = 0.02


class SignedPrior(NamedTuple):
    """K weights' signs, and the J normals [J, K] that each size is drawn from.

    The sizes are scaled so that, at their means, the weighted sum has a variance of 1.
    """

    signs: Floats
    shares: Floats
    means: Floats
    variances: Floats

    @classmethod
    def none(cls) -> "SignedPrior":
        return cls(np.zeros(0), *np.zeros((3, 1, 0)))

    def moments(self, precisions: Floats | float = 0.0, shifts: Floats | float = 0.0) -> Floats:
        """The mean and variance [2, K] of each size, under its prior times a normal factor.

        The factor is exp(g·w − p·w²/2), for precisions p and shifts g. Its product with a normal
        of mean μ and variance v has the variance t = 1 / (p + 1/v) and mean a = t·(g + μ/v).
        Cut off at zero, with z = a/√t and λ = φ(z)/Φ(z), these become t·(1 − λ·(λ + z)) and
        a + λ·√t.
        """
        mu, v = self.means, self.variances
        t = 1 / (precisions + 1 / v)
        a = t * (shifts + mu / v)
        z = a / np.sqrt(t)
        log_kept = log_ndtr(z)
        lam = np.exp(-(z**2) / 2 - log_kept) / np.sqrt(2 * np.pi)
        evidence = (np.log(t / v) + z**2 - mu**2 / v) / 2 + log_kept - log_ndtr(mu / np.sqrt(v))
        shares = _normalised(np.log(self.shares) + evidence)
        means, variances = a + lam * np.sqrt(t), t * np.maximum(1 - lam * (lam + z), 1e-9)
        mean = (shares * means).sum(axis=0)
        return np.array([mean, (shares * (variances + (means - mean) ** 2)).sum(axis=0)])


class Sites:
    """The normal factors exp(η·β − τ·β²/2) that stand in for a `SignedPrior`, and the unit s."""

    def __init__(self, prior: SignedPrior, noise: float) -> None:
        self.prior, self.unit = prior, float(np.sqrt(noise))
        self._mean, self._variance = prior.moments()
        self.tau: Floats = 1 / (self._variance * self.unit**2)
        self.eta: Floats = prior.signs * self._mean * self.unit * self.tau

    def update(self, mean: Floats, covariance: Floats, noise: float) -> None:
        """Refit the unit and the sites to a posterior [K], [K, K] that the present sites gave."""
        inverse = np.linalg.inv(covariance)
        # What the data say of β by themselves: exp(h·β − βᵀΛβ/2).
        big_lambda, h = inverse - np.diag(self.tau), inverse @ mean - self.eta
        unit = self._likely_unit(big_lambda, h, np.sqrt(noise) * _RATIOS)
        # From here on, in terms of the sizes w.
        to_beta = self.prior.signs * unit
        big_lambda, h = big_lambda * np.outer(to_beta, to_beta), h * to_beta
        tau, eta = self.tau * self.unit**2, self.eta * self.prior.signs * self.unit
        for _ in range(_SWEEPS):
            sigma = np.linalg.inv(big_lambda + np.diag(tau))
            p = np.maximum(1 / sigma.diagonal() - tau, 0)
            g = sigma @ (h + eta) / sigma.diagonal() - eta
            tilted_mean, tilted_variance = self.prior.moments(p, g)
            wanted = np.maximum(1 / tilted_variance - p, _LEAST_PRECISION / self._variance)
            eta += _DAMPING * (tilted_mean * (p + wanted) - g - eta)
            tau += _DAMPING * (wanted - tau)
        self.unit, self.tau, self.eta = unit, tau / unit**2, eta / to_beta

    def _likely_unit(self, big_lambda: Floats, h: Floats, units: Floats) -> float:
        """exp E[log s], with each prior taken for a normal of the same mean m and variance v.

        The evidence for s is then a normal integral. Along the eigenvectors of √v·Λ·√v, whose
        eigenvalues are λ, let g be h·√v and μ be m/√v. But for a constant, its logarithm is
        Σ [(s·g + μ)² / (1 + s²λ) − log(1 + s²λ)] / 2.
        """
        root, s = np.sqrt(self._variance), units[:, None]
        lam, axes = np.linalg.eigh(big_lambda * np.outer(root, root))
        g, mu = (h * root) @ axes, (self.prior.signs * self._mean / root) @ axes
        widening = 1 + s**2 * np.maximum(lam, 0)
        evidence = ((s * g + mu) ** 2 / widening - np.log(widening)).sum(axis=1) / 2
        return float(np.exp(_normalised(evidence + _LOG_BELIEF) @ np.log(units)))


def _normalised(logs: Floats) -> Floats:
    """Shares along the first axis. SciPy's softmax takes five times as long on so few numbers."""
    shares = np.exp(logs - logs.max(axis=0))
    return np.asarray(shares / shares.sum(axis=0))
