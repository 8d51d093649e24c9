"""Ridge regression whose strength comes from the data."""

from typing import Any

import numpy as np

from dialgym.arrays import Floats
from dialgym.errors import DialgymError

_MOST_UNKNOWNS = 6000
# As shares of the features' mean square.
_STRENGTHS = np.logspace(-6, 2, 33)


def ridge(features: Any, targets: Floats, strength: float | None = None) -> Floats:
    """The weights [k] that fit features [n, k], dense or sparse, to targets [n].

    Without a `strength`, generalised cross-validation picks one (Golub, Heath and Wahba 1979).
    """
    count, size = features.shape
    if min(count, size) > _MOST_UNKNOWNS:
        raise DialgymError(
            f"{size:,} features of {count:,} rows are too many to fit (the limit is "
            f"{_MOST_UNKNOWNS:,} of either): pass a coarser basis"
        )
    features = features.astype(np.float64, copy=False)
    wide = size > count
    gram = features @ features.T if wide else features.T @ features
    spectrum, axes = np.linalg.eigh(gram if isinstance(gram, np.ndarray) else gram.toarray())
    kept = spectrum > spectrum[-1] * 1e-12
    spectrum, axes = spectrum[kept], axes[:, kept]
    # The targets' share along each left singular vector of the features.
    shares = axes.T @ targets if wide else axes.T @ (features.T @ targets) / np.sqrt(spectrum)
    if strength is None:
        strengths = _STRENGTHS * spectrum.sum() / count
        left = strengths[:, None] / (spectrum + strengths[:, None])
        residuals = max(targets @ targets - shares @ shares, 0.0) + left**2 @ shares**2
        freedom = count - len(spectrum) + left.sum(axis=1)
        strength = float(strengths[np.argmin(residuals / freedom**2)])
    shrunk = shares / (spectrum + strength)
    weights: Floats = features.T @ (axes @ shrunk) if wide else axes @ (shrunk * np.sqrt(spectrum))
    return weights
