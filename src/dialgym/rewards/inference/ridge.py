"""Ridge regression whose strength comes from the data."""

from typing import Any

import numpy as np

from dialgym.arrays import Floats
from dialgym.errors import DialgymError

_MOST_UNKNOWNS, _MOST_TRIED_ROWS = 6000, 2500
# As shares of the features' mean square.
_STRENGTHS, _LEAST = np.logspace(-6, 2, 33), 1e-10


def ridge(features: Any, targets: Floats, strength: float | None = None) -> Floats:
    """The weights [k] that fit features [n, k], dense or sparse, to targets [n].

    They minimise ‖y − Xw‖² + strength·‖w‖². Without a `strength`, leave-one-out error picks one.
    """
    from sklearn.linear_model import Ridge, RidgeCV  # Slow to import, and paying needs neither.

    count, size = features.shape
    if min(count, size) > _MOST_UNKNOWNS:
        raise DialgymError(
            f"{size:,} features of {count:,} rows are too many to fit (the limit is "
            f"{_MOST_UNKNOWNS:,} of either): pass a coarser basis"
        )
    features = features.astype(np.float64, copy=False)
    unit = (features * features).sum() / count or 1.0
    strengths = _STRENGTHS * unit if strength is None else [max(strength, _LEAST * unit)]
    # The best strength hardly depends on the number of rows, and trying each is slow.
    stride = 1 + count // _MOST_TRIED_ROWS if strength is None else 1
    model = RidgeCV(strengths, fit_intercept=False).fit(features[::stride], targets[::stride])
    if stride > 1:
        model = Ridge(model.alpha_, fit_intercept=False, solver="cholesky").fit(features, targets)
    return np.asarray(model.coef_)
