"""A prior on a few weights whose signs and proportions are known, but whose unit is not.

Each weight is β_k = s·sign_k·w_k. The unit s is the rater's own. The size w_k ≥ 0 is drawn from
a mixture of normals cut off at zero: its usual size or, now and then, a far larger one.
Expectation propagation (Minka 2001) stands a normal site in for each of these priors.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, softmax

from dialgym.arrays import Floats

# The signal-to-noise ratios κ = s / σ that are weighed, and a log-normal belief about them.
_RATIOS = np.geomspace(0.2, 100, 18)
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
        """[3, ..., K] The mean, variance and log integral of each size's prior times a factor.

        The factor is exp(g·w − p·w²/2), for precisions p and shifts g. Its product with a normal
        of mean μ and variance v has the variance t = 1 / (p + 1/v) and mean a = t·(g + μ/v).
        Cut off at zero, with z = a/√t and λ = φ(z)/Φ(z), these become t·(1 − λ·(λ + z)) and
        a + λ·√t.
        """
        mu, v = self.means, self.variances
        t = 1 / (np.expand_dims(np.atleast_1d(precisions), -2) + 1 / v)
        a = t * (np.expand_dims(np.atleast_1d(shifts), -2) + mu / v)
        z = a / np.sqrt(t)
        log_kept = log_ndtr(z)
        lam = np.exp(-(z**2) / 2 - log_kept) / np.sqrt(2 * np.pi)
        logs = (np.log(t / v) + z**2 - mu**2 / v) / 2 + log_kept - log_ndtr(mu / np.sqrt(v))
        logs += np.log(self.shares)
        total = np.logaddexp.reduce(logs, axis=-2)
        shares = np.exp(logs - total[..., None, :])
        means, variances = a + lam * np.sqrt(t), t * np.maximum(1 - lam * (lam + z), 1e-9)
        mean = (shares * means).sum(axis=-2)
        variance = (shares * (variances + (means - mean[..., None, :]) ** 2)).sum(axis=-2)
        return np.array([mean, variance, total])


class Sites:
    """The normal factors exp(η·β − τ·β²/2) that stand in for a `SignedPrior`, and the unit s.

    It keeps sites for the sizes w under each of S candidate units, and averages by their evidence.
    """

    def __init__(self, prior: SignedPrior, noise: float) -> None:
        self.prior, (mean, self._variance, _) = prior, prior.moments()
        self._taus = np.tile(1 / self._variance, (len(_RATIOS), 1))
        self._etas = self._taus * mean
        self._average(_LOG_BELIEF, noise)

    def update(self, mean: Floats, covariance: Floats, noise: float) -> None:
        """Refit the sites to a posterior [K], [K, K] that the present `tau` and `eta` gave.

        By themselves the data say exp(h·w − wᵀΛw/2). With the sites, A = Λ + diag(τ) and
        r = h + η. A size's cavity has p = 1/(A⁻¹)_kk − τ and g = (A⁻¹r)_k/(A⁻¹)_kk − η. The log
        evidence is (rᵀA⁻¹r − log|A|)/2, plus for each size the log of the cavity's integral under
        the prior over that under the site (Rasmussen and Williams 2006, section 3.6).
        """
        inverse, taus, etas = np.linalg.inv(covariance), self._taus, self._etas
        to_beta = np.sqrt(noise) * _RATIOS[:, None] * self.prior.signs
        big_lambda = (inverse - np.diag(self.tau)) * to_beta[:, None] * to_beta[:, :, None]
        h = (inverse @ mean - self.eta) * to_beta
        for _ in range(_SWEEPS):
            a, r = big_lambda + taus[:, None] * np.eye(len(mean)), h + etas
            sigma = np.linalg.inv(a)
            m, v = np.einsum("skl,sl->sk", sigma, r), np.einsum("skk->sk", sigma)
            p, g = np.maximum(1 / v - taus, 0), m / v - etas
            tilted_mean, tilted_variance, log_tilted = self.prior.moments(p, g)
            wanted = np.maximum(1 / tilted_variance - p, _LEAST_PRECISION / self._variance)
            etas += _DAMPING * (tilted_mean * (p + wanted) - g - etas)
            taus += _DAMPING * (wanted - taus)
        corrections = log_tilted + (r * m - m**2 / v - np.log(v)) / 2
        self._average(corrections.sum(axis=1) - np.linalg.slogdet(a)[1] / 2 + _LOG_BELIEF, noise)

    def _average(self, evidence: Floats, noise: float) -> None:
        shares = softmax(evidence)
        self.unit = float(np.sqrt(noise) * np.exp(shares @ np.log(_RATIOS)))
        self.tau: Floats = shares @ self._taus / self.unit**2
        self.eta: Floats = shares @ self._etas * self.prior.signs / self.unit
