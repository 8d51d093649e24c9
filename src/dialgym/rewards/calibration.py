"""From a reward's predictions to ratings on their own scale, with intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from dialgym.arrays import Floats
from dialgym.rewards.inference.regression import Prior, Problem, regress

_MISSED = 0.05
_LEAST_SLOPE = 0.02  # Unlucky ratings may flatten the predictions, but never reverse them.


class Scores(NamedTuple):
    """Each dialogue's predicted rating, and the interval in which 95% of such ratings fall.

    For ratings of yes and no, these are the chance of a yes, and a 95% interval for the share of
    yeses among dialogues that score alike.
    """

    predicted: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Calibration:
    """A logistic curve from a prediction x to a place on the scale: p = expit(slope·x + level).

    Attributes:
        variances: Of the slope, of the two together, and of the level.
        errors: The ends of the interval for a rating, in units of √(p·(1 − p)), which is how errors
            shrink near the scale's ends. None for ratings of yes and no.
    """

    lowest: float
    highest: float
    slope: float
    level: float
    variances: tuple[float, float, float]
    errors: tuple[float, float] | None

    @classmethod
    def of(cls, held_out: Floats, ratings: Floats) -> "Calibration":
        """Fit it to the predictions [n] of a model that had not seen these ratings [n]."""
        lowest, highest = float(ratings.min()), float(ratings.max())
        y, centre = (ratings - lowest) / (highest - lowest), held_out.mean()
        spread = held_out.std() or 1.0
        x = (held_out - centre)[:, None] / spread
        # Ratings between the ends vary less than a yes or no would, and so each tells more.
        worth = np.full(len(y), y.mean() * (1 - y.mean()) / y.var())
        prior = Prior.ridge(1)._replace(means=0.2 / np.sqrt(worth[0]))
        posterior = regress(Problem.plain(x, y, binary=True)._replace(worth=worth), prior)
        unscale = np.array([[1 / spread, 0], [-centre / spread, 1]])
        slope, level = unscale @ np.maximum(posterior.mean, [_LEAST_SLOPE, -np.inf])
        (a, b), (_, c) = (unscale @ posterior.root @ posterior.root.T @ unscale.T).tolist()
        errors = None
        if len(np.unique(ratings)) > 2:
            # Conformal ranks: a new error is as likely to fall into any gap between these.
            p, beyond = expit(slope * held_out + level), int(_MISSED / 2 * (len(y) + 1))
            ordered, place = np.sort((y - p) / _spread(p)), max(beyond - 1, 0)
            errors = min(float(ordered[place]), 0.0), max(float(ordered[-1 - place]), 0.0)
        return cls(lowest, highest, float(slope), float(level), (a, b, c), errors)

    def __call__(self, predictions: Floats) -> Scores:
        x, (a, b, c) = predictions, self.variances
        logits = self.slope * x + self.level
        p = expit(logits)
        if self.errors is None:
            reach = ndtri(1 - _MISSED / 2) * np.sqrt(np.maximum(a * x**2 + 2 * b * x + c, 0))
            ends = [expit(logits - reach), expit(logits + reach)]
        else:
            ends = [(p + error * _spread(p)).clip(0, 1) for error in self.errors]
        return Scores._make(self.lowest + (self.highest - self.lowest) * q for q in (p, *ends))

    def doubts(self, predictions: Floats) -> Floats:
        """How far ratings stray from each prediction, up to a common factor."""
        return _spread(expit(self.slope * predictions + self.level))


def _spread(p: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(p * (1 - p), 1e-4)))
