"""Simulated raters: how far a rating strays from the truth."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Floats
from dialgym.errors import DialgymError, check_choice

#: Rates a finished dialogue from its last `info`, or declines with None.
Rater: TypeAlias = Callable[[Mapping[str, Any]], float | None]
Seed: TypeAlias = int | np.random.Generator | None


class RaterErrors(NamedTuple):
    """How one kind of rater errs."""

    forgives: float  # The share of failures called a success.
    faults: float  # The share of successes called a failure.
    noise: float  # On a score, in standard deviations of the scores.
    five_point: bool = False
    shuffled: bool = False  # Each rating is another dialogue's.


#: The lenient rater's flip rates are those of DSTC2's callers. The shuffled one is a control.
RATERS = {
    "honest": RaterErrors(0.0, 0.0, 0.0),
    "noisy": RaterErrors(0.15, 0.15, 0.5),
    "careless": RaterErrors(0.30, 0.30, 1.0),
    "lenient": RaterErrors(0.69, 0.02, 0.25, five_point=True),
    "shuffled": RaterErrors(0.15, 0.15, 0.5, shuffled=True),
}
# The share of dialogues that get at most 1, 2, 3 and 4 points.
_FIVE_POINT_SHARES = (0.05, 0.12, 0.25, 0.50)
# The ranges of a rater's mark for an average dialogue, and of its marks per standard deviation.
_LEVELS, _UNITS = (4.0, 7.0), (1.0, 2.5)


def _errors_of(rater: str) -> RaterErrors:
    check_choice("rater", rater, RATERS)
    return RATERS[rater]


def rate_successes(successes: ArrayLike, rater: str = "noisy", seed: Seed = None) -> Floats:
    """Each dialogue's rating, 1 or 0, given whether it really succeeded."""
    errors, truth = _errors_of(rater), np.asarray(successes, dtype=np.bool_)
    rng = np.random.default_rng(seed)
    if errors.shuffled:
        truth = rng.permuted(truth)
    flipped = rng.random(truth.shape) < np.where(truth, errors.faults, errors.forgives)
    return np.asarray(truth ^ flipped, float)


def rate_scores(
    scores: ArrayLike, rater: str = "noisy", seed: Seed = None, reference: ArrayLike | None = None
) -> Floats:
    """Each dialogue's numeric rating, given its true score: in the score's unit, or in five points.

    The noise and the five-point scale are relative to the `reference` scores, which by default
    are the scores being rated. `ScoreRater` gives these ratings on a scale of the rater's own.
    """
    errors, truth = _errors_of(rater), np.asarray(scores, dtype=np.float64)
    usual = truth if reference is None else np.asarray(reference, dtype=np.float64)
    rng, spread = np.random.default_rng(seed), errors.noise * usual.std()
    if errors.shuffled:
        truth = rng.choice(usual.ravel(), truth.shape, replace=truth.size > usual.size)
    felt = truth + rng.normal(0.0, spread, truth.shape)
    if not errors.five_point:
        return np.asarray(felt)
    # A fixed seed, so that the points keep their meaning from one call to the next.
    usually_felt = np.random.default_rng(0).normal(np.sort(usual, axis=None), spread)
    cuts = np.quantile(usually_felt, _FIVE_POINT_SHARES)
    return np.asarray(1.0 + np.searchsorted(cuts, felt, side="right"))


def _truth(info: Mapping[str, Any], key: str) -> Any:
    if key not in info:
        raise DialgymError(
            f"simulated raters need info[{key!r}] at each ending, and this env gives none: "
            "pass a function of your own as the rater"
        )
    return info[key]


def succeeded(info: Mapping[str, Any]) -> bool:
    """A simulator's own verdict on a dialogue that has just ended."""
    return bool(_truth(info, "is_success"))


class SimulatedRater:
    """A `Rater` who reports the simulator's verdict on success, and sometimes flips it.

    Args:
        name: `honest`, `noisy`, `careless` or `lenient`; or `shuffled`, who reports the verdict
            on an earlier dialogue.
    """

    def __init__(self, name: str = "noisy", seed: Seed = None) -> None:
        self._shuffled = _errors_of(name).shuffled
        self.name = name
        self.rng = np.random.default_rng(seed)
        self._verdicts = [1, 1]  # Failures and successes so far, after one of each to begin with.

    def __call__(self, info: Mapping[str, Any]) -> float:
        success = reported = succeeded(info)
        if self._shuffled:
            reported = self.rng.random() < self._verdicts[True] / sum(self._verdicts)
        self._verdicts[success] += 1
        return rate_successes([reported], self.name, self.rng).item()


class ScoreRater:
    """A `Rater` who reports a dialogue's score, with errors and on a scale of their own.

        rating = level + unit · (score + noise − mean) / deviation

    The mean and the deviation are the reference scores'. The seed draws the level from 4 to 7 and
    the unit from 1 to 2.5, much like marks out of ten. `honest` gives the score itself, `lenient`
    gives 1 to 5 points, and `shuffled` rates a reference dialogue in place of the one it is shown.

    Args:
        reference: The scores of the dialogues that this rater is used to, such as exploring ones.
    """

    def __init__(self, name: str, seed: Seed, reference: ArrayLike) -> None:
        errors = _errors_of(name)
        self.name, self.rng = name, np.random.default_rng(seed)
        self.reference = np.asarray(reference, dtype=np.float64)
        self._slope, self._intercept = 1.0, 0.0
        if errors.noise and not errors.five_point and self.reference.size:
            level, unit = self.rng.uniform(*_LEVELS), self.rng.uniform(*_UNITS)
            self._slope = unit / (self.reference.std() or 1.0)
            self._intercept = level - self._slope * self.reference.mean()

    def rate(self, scores: ArrayLike) -> Floats:
        """The ratings of dialogues with these true scores."""
        felt = rate_scores(scores, self.name, self.rng, self.reference)
        return self._intercept + self._slope * felt

    def __call__(self, info: Mapping[str, Any]) -> float:
        return float(self.rate(_truth(info, "score")))
