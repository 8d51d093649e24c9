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


class Temper(NamedTuple):
    """How one kind of rater errs."""

    forgives: float  # The share of failures called a success.
    faults: float  # The share of successes called a failure.
    noise: float  # On a score, in standard deviations of the scores.
    five_point: bool = False


#: The lenient rater's flip rates are those of DSTC2's callers.
RATERS = {
    "honest": Temper(0.0, 0.0, 0.0),
    "noisy": Temper(0.15, 0.15, 0.5),
    "careless": Temper(0.30, 0.30, 1.0),
    "lenient": Temper(0.69, 0.02, 0.25, five_point=True),
}
# The share of dialogues that get at most 1, 2, 3 and 4 points.
_FIVE_POINT_SHARES = (0.05, 0.12, 0.25, 0.50)


def _temper(rater: str) -> Temper:
    check_choice("rater", rater, RATERS)
    return RATERS[rater]


def rate_successes(successes: ArrayLike, rater: str = "noisy", seed: Seed = None) -> Floats:
    """Each dialogue's rating, 1 or 0, given whether it really succeeded."""
    temper, truth = _temper(rater), np.asarray(successes, dtype=np.bool_)
    draws = np.random.default_rng(seed).random(truth.shape)
    return np.asarray(truth ^ (draws < np.where(truth, temper.faults, temper.forgives)), float)


def rate_scores(
    scores: ArrayLike, rater: str = "noisy", seed: Seed = None, reference: ArrayLike | None = None
) -> Floats:
    """Each dialogue's numeric rating, given its true score.

    The noise and the five-point scale are relative to the `reference` scores, which by default
    are the scores being rated.
    """
    temper, truth = _temper(rater), np.asarray(scores, dtype=np.float64)
    usual = truth if reference is None else np.asarray(reference, dtype=np.float64)
    rng, spread = np.random.default_rng(seed), temper.noise * usual.std()
    felt = truth + rng.normal(0.0, spread, truth.shape)
    if not temper.five_point:
        return np.asarray(felt)
    cuts = np.quantile(usual + rng.normal(0.0, spread, usual.shape), _FIVE_POINT_SHARES)
    return np.asarray(1.0 + np.searchsorted(cuts, felt, side="right"))


def succeeded(info: Mapping[str, Any]) -> bool:
    """A simulator's own verdict on a dialogue that has just ended."""
    if "is_success" not in info:
        raise DialgymError(
            "simulated raters need info['is_success'] at each ending, and this env gives none: "
            "pass a function of your own as the rater"
        )
    return bool(info["is_success"])


class SimulatedRater:
    """A `Rater` who reports the simulator's verdict, and sometimes flips it.

    Args:
        name: `honest`, `noisy`, `careless` or `lenient`.
    """

    def __init__(self, name: str = "noisy", seed: Seed = None) -> None:
        _temper(name)
        self.name = name
        self.rng = np.random.default_rng(seed)

    def __call__(self, info: Mapping[str, Any]) -> float:
        return float(rate_successes(succeeded(info), self.name, self.rng))
