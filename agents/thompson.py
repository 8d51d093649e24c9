"""How likely Thompson sampling is to take an action."""

import math

import numpy as np
from scipy.special import ndtr

from dialgym.arrays import Floats

_BREAKS = np.array([-7.0, -4.0, -2.0, 0.0, 2.0, 4.0, 7.0])  # In deviations from a mean.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)


def chance_of_greatest(mu: Floats, sigma: Floats, a: int) -> float:
    """The chance that, of independent draws from N(μ, σ²) [actions], number `a` is the greatest.

        P = ∫ φ(z) · Π_{b ≠ a} Φ((μ_a + σ_a·z − μ_b) / σ_b) dz

    A narrow σ_b makes a step in the product. So the Gauss–Legendre rule is applied between breaks
    around every mean, which leaves an error under 0.00001.
    """
    shifts, widths = (mu - mu[a]) / sigma[a], sigma / sigma[a]
    breaks = np.unique((shifts[:, None] + widths[:, None] * _BREAKS).clip(_BREAKS[0], _BREAKS[-1]))
    halves = np.diff(breaks) / 2
    z = breaks[:-1, None] + halves[:, None] * (_NODES + 1)  # [pieces, nodes]
    factors = ndtr((z[..., None] - shifts) / widths)
    factors[..., a] = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    return min(float(halves @ factors.prod(axis=-1) @ _WEIGHTS), 1.0)
