"""95% intervals for means, paired differences and ratios, and tests for many comparisons."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Floats
from dialgym.errors import DialgymError

#: The chance that an interval misses the truth, or that a test finds what is not there.
ALPHA = 0.05

_RESAMPLES = 500
_DRAWS_AT_ONCE = 1_000_000


class Estimate(NamedTuple):
    """A value with its 95% interval, whose ends are NaN if there is nothing to judge them by."""

    mean: float
    low: float
    high: float

    @classmethod
    def around(cls, mean: float, error: float, count: float = math.inf) -> "Estimate":
        """Student's interval, mean ± t · error, for a standard error from `count` values."""
        reach = student(count) * error
        return cls(float(mean), float(mean - reach), float(mean + reach))

    def within(self, least: float, most: float) -> "Estimate":
        """With its interval cut off at the values that are possible."""
        return Estimate(self.mean, *np.clip(self[1:], least, most).tolist())

    def as_share(self) -> "Estimate":
        return self.within(0.0, 1.0)

    def alone(self) -> str:
        """The value without its interval, for a sentence."""
        return format(self.mean, decimals_for(self.mean))

    def __str__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        """`0.123 [0.101, 0.145]`, each number in the given format."""
        if math.isnan(self.mean):
            return "–"
        mean, low, high = (format(number, spec or decimals_for(self.mean)) for number in self)
        return mean if math.isnan(self.low) else f"{mean} [{low}, {high}]"


_UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def decimals_for(number: float) -> str:
    """A format that shows about as many digits as an experiment can support."""
    return "z.3f" if abs(number) < 2 else "z.2f" if abs(number) < 100 else "z,.0f"


def mean_interval(values: ArrayLike) -> Estimate:
    """The mean of n independent values, such as one a seed: mean ± t · s / √n."""
    x = np.asarray(values, dtype=np.float64).ravel()
    if len(x) < 2:
        return _UNKNOWN._replace(mean=float(x[0])) if len(x) else _UNKNOWN
    return Estimate.around(x.mean(), x.std(ddof=1) / math.sqrt(len(x)), len(x))


def share_interval(shares: ArrayLike, trials: int) -> Estimate:
    """The mean p of independent shares, which rest on so many trials in all, in Wilson's interval.

    It holds each m with (p - m)² ≤ z² · m (1 - m) / n. The n independent trials that would be as
    precise are (z / t)² · p (1 - p) / Var(p), but no fewer than the shares and no more than all.
    """
    x = np.asarray(shares, dtype=np.float64).ravel()
    if not len(x):
        return _UNKNOWN
    p, variance, z = float(x.mean()), float(x.var()) / len(x), student(math.inf)
    n = (z / student(len(x))) ** 2 * p * (1 - p) / variance if variance else 0.0
    k = z**2 / min(max(n, len(x)), trials)
    reach = math.sqrt(k * p * (1 - p) + k * k / 4)
    low, high = ((p + k / 2 + sign * reach) / (1 + k) for sign in (-1, 1))
    return Estimate(p, min(low, p), max(high, p)).as_share()


def paired(values: ArrayLike, baseline: ArrayLike) -> Estimate:
    """How far `values` lie above `baseline`, where entries at the same place share a seed."""
    x, y = _pairs(values, baseline)
    return mean_interval(x - y)


def paired_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """mean(x) / mean(y), where entries at the same place share a seed (Fieller, 1954).

    The interval holds each ratio r at which the t interval of x - r y holds 0. With V the
    covariance of the two means, its ends solve (x̄ - r ȳ)² = t² (Vxx - 2 r Vxy + r² Vyy).
    They are infinite unless ȳ is clearly other than 0.
    """
    x, y = _pairs(numerators, denominators)
    if not y.sum():
        return _UNKNOWN
    means, ratio = np.array([x.mean(), y.mean()]), float(x.sum() / y.sum())
    if len(x) < 2:
        return _UNKNOWN._replace(mean=ratio)
    # a r² - 2 b r + c = 0
    (c, b), (_, a) = np.outer(means, means) - student(len(x)) ** 2 * np.cov(x, y) / len(x)
    if a <= 0:
        return Estimate(ratio, -math.inf, math.inf)
    root = math.sqrt(max(b * b - a * c, 0.0))
    return Estimate(ratio, float((b - root) / a), float((b + root) / a))


def bootstrap(
    values: ArrayLike, statistic: Callable[..., Any] = np.mean, seed: int = 0
) -> Estimate:
    """Any statistic of independent values, in a t interval whose error is found by resampling.

    For the mean, `mean_interval` gives the same without the noise of resampling.

    Args:
        statistic: Called as `statistic(samples, axis=-1)` on [resamples, n], like `np.median`.
    """
    from scipy import stats

    x = np.asarray(values, dtype=np.float64).ravel()
    if not (n := len(x)):
        return _UNKNOWN
    centre = np.asarray(statistic(x[None], axis=-1)).item()
    if n < 2 or math.isnan(centre):
        return _UNKNOWN._replace(mean=centre)
    error = stats.bootstrap(
        (x,),
        statistic,
        n_resamples=_RESAMPLES,
        batch=max(1, _DRAWS_AT_ONCE // n),
        method="percentile",
        rng=seed,
    ).standard_error
    # Resampling finds a variance that is too small by the factor (n - 1) / n.
    return Estimate.around(centre, float(error) * math.sqrt(n / (n - 1)), n)


def paired_p_value(values: ArrayLike, baseline: ArrayLike) -> float:
    """The two-sided paired t test: below 5% just where `paired`'s interval leaves out 0."""
    x, y = _pairs(values, baseline)
    if (n := len(x)) < 2:
        return math.nan
    return p_value((x - y).mean(), (x - y).std(ddof=1) / math.sqrt(n), n)


def p_value(mean: float, error: float, count: float) -> float:
    """Student's two-sided test of a mean against 0, for a standard error from `count` values."""
    from scipy.special import stdtr

    return float(2 * stdtr(count - 1, -abs(mean) / error) if error else mean == 0)


def holm(p_values: ArrayLike) -> Floats:
    """P-values raised so that all m tests together err with a chance of 5% at most (Holm, 1979).

    The kth smallest becomes the most of (m - j + 1) · p_j over j ≤ k. NaN is no test.
    """
    p = np.array(p_values, dtype=np.float64)
    m = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:m]
    p[order] = np.minimum(np.maximum.accumulate((m - np.arange(m)) * p[order]), 1.0)
    return p


def student(count: float) -> float:
    """How many standard errors an interval reaches to each side."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 1 - ALPHA / 2))


def _pairs(values: ArrayLike, others: ArrayLike) -> tuple[Floats, Floats]:
    if np.shape(values) != np.shape(others):
        raise DialgymError(f"cannot pair {np.size(values)} values with {np.size(others)}")
    return np.asarray(values, np.float64).ravel(), np.asarray(others, np.float64).ravel()
