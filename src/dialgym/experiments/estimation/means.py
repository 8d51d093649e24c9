"""Prediction-powered means (Angelopoulos, Duchi and Zrnic, PPI++, 2023), with callers as clusters.

For predictions f of all N dialogues, and ratings y drawn with the chances π, the mean is

    θ = λ · Σ f / N + Σ w (y − λ f) / Σ w,    where w = 1 / π.

The second term removes whatever bias the predictions have. λ is the slope of y on f, so useless
predictions count for nothing. The variance is Σ_c ψ_c², where ψ_c sums the share of θ's error that
comes from the dialogues of caller c.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dialgym.arrays import Floats, Ints
from dialgym.experiments.statistics import Estimate, p_value, student

# A few ratings may agree by luck, so each group's variance borrows this many from all groups.
_BORROWED = 3.0


class Sample(NamedTuple):
    """Ratings of randomly drawn dialogues.

    Attributes:
        dialogues: Their positions among all.
        chances: With which they were drawn.
        held_out: What a model that had not seen the dialogue's ratings predicted.
    """

    dialogues: Ints
    ratings: Floats
    chances: Floats
    held_out: Floats


class Means:
    """The mean rating of each group of dialogues, and the differences between groups.

    Args:
        predicted: [N] For every dialogue.
        callers, groups: [N] Numbers from 0.
        scale: The lowest and the highest rating.

    Attributes:
        power: λ.
        counts: How many of each group's dialogues are in the sample.
    """

    def __init__(
        self,
        predicted: Floats,
        sample: Sample,
        callers: Ints,
        groups: Ints,
        scale: tuple[float, float],
    ) -> None:
        sizes, rated = np.bincount(groups), groups[sample.dialogues]
        count, w = len(sizes), 1 / sample.chances
        self._scale, self._sizes, self.counts = scale, sizes, np.bincount(rated, minlength=count)
        self._certain = np.bincount(rated, w == 1, count)
        shares = w / np.bincount(rated, w)[rated]

        def mean_of(values: Floats) -> Floats:
            return np.asarray(np.bincount(rated, shares * values, count), np.float64)

        def by_caller(values: Floats, dialogues: Ints | slice) -> Any:
            places = callers[dialogues], groups[dialogues]
            return sparse.csr_array((values, places), (callers.max() + 1, count))

        f = np.array(predicted, np.float64)
        f[sample.dialogues] = sample.held_out
        x, y = (v - mean_of(v)[rated] for v in (sample.held_out, sample.ratings))
        self.power = float(np.clip(w**2 @ (x * y) / (w**2 @ x**2 + 1e-12), 0, 1))
        f_means, errors = np.bincount(groups, f) / np.maximum(sizes, 1), y - self.power * x
        means = self.power * f_means + mean_of(sample.ratings - self.power * sample.held_out)
        self._means = np.where(self.counts > 0, means.clip(*scale), np.nan)

        psi = by_caller(self.power * (f - f_means[groups]) / sizes[groups], slice(None))
        psi += by_caller(shares * errors, sample.dialogues)
        h = by_caller(shares, sample.dialogues)
        # Unequal weights count as fewer equal ones: 1 / Σ share² (Kish, 1965).
        self._callers, ratings = (
            1 / squares.clip(1e-12) for squares in (h.power(2).sum(axis=0), mean_of(shares))
        )
        own = np.where(self.counts > 0, self._callers - 1, 0).clip(0)
        self._raw_variances = psi.power(2).sum(axis=0)
        # A caller with the share h pulls the mean towards their own (Bell and McCaffrey, 2002).
        h.data = 1 / np.sqrt(1 - h.data.clip(0, 0.99)) - 1
        psi += psi * h
        pooled = w @ errors**2 / w.sum() * len(w) / max(len(w) - np.count_nonzero(self.counts), 1)
        self._variances, self._correlations = _steadied(
            (psi.T @ psi).toarray(), own, pooled / ratings, pooled / self._callers
        )
        self._freedom = np.minimum(own + _BORROWED, max(own.sum(), 1))
        #: The part of each variance that would go if every dialogue were rated.
        self._from_sampling = mean_of(shares * (1 - sample.chances) * errors**2)

        middle = w @ sample.ratings / w.sum()
        room = own * self._room(self._means) + _BORROWED * self._room(middle)
        worth = room / (own + _BORROWED) / self._variances.clip(1e-300)
        self._worth = np.where(pooled > 1e-12, worth, self._callers)

    def mean(self, group: int = 0) -> Estimate:
        """With Wilson's interval, which leans away from the scale's ends as errors do there.

        It holds each m with (θ − m)² ≤ t² · (m − lowest) · (highest − m) / n, for the number n
        of ratings at the scale's two ends that would be as precise.
        """
        theta, (lowest, highest) = float(self._means[group]), self._scale
        if not self.is_measured(group):
            return Estimate(theta, lowest, highest)
        k = student(self._freedom[group] + 1) ** 2 / self._worth[group]
        half = (highest - lowest) / 2
        centre = (theta + k * (lowest + half)) / (1 + k)
        reach = math.sqrt(k * self._room(theta) + (k * half) ** 2) / (1 + k)
        return Estimate(theta, centre - reach, centre + reach).within(lowest, highest)

    def difference(self, first: int, second: int) -> Estimate:
        """The first's mean less the second's, from their own intervals (Zou and Donner, 2008)."""
        a, b = self.mean(first), self.mean(second)
        r = self._correlations[first, second]

        def joined(u: float, v: float) -> float:
            return math.sqrt(max(u * u + v * v - 2 * r * u * v, 0.0))

        gap = a.mean - b.mean
        below = joined(a.mean - a.low, b.high - b.mean)
        return Estimate(gap, gap - below, gap + joined(a.high - a.mean, b.mean - b.low))

    def p_value(self, first: int, second: int) -> float:
        """Of no difference: below 5% just where `difference` leaves out 0."""
        if not (self.is_measured(first) and self.is_measured(second)):
            return math.nan
        gap, low, high = self.difference(first, second)
        count = min(self._freedom[[first, second]]) + 1
        error = (gap - low if gap > 0 else high - gap) / student(count)
        return p_value(gap, error, count)

    def ratings_to_tell(self, first: int, second: int, gap: float, errors: float) -> float:
        """How many ratings of the two groups would make such a gap so many standard errors.

        It is infinite if rating all these dialogues would not.
        """
        pair, (_, low, high) = [first, second], self.difference(first, second)
        variance = ((high - low) / 2 / student(math.inf)) ** 2
        removable = variance * self._from_sampling[pair].sum()
        removable /= max(self._raw_variances[pair].sum(), 1e-300)
        spare = (gap / errors) ** 2 - max(variance - removable, 0.0)
        if spare <= 0 or not removable:
            return math.inf
        # What sampling adds to the variance goes as 1 / n − 1 / N, among those left to chance.
        certain = self._certain[pair].sum()
        rated, most = self.counts[pair].sum() - certain, self._sizes[pair].sum() - certain
        return float(certain + 1 / (1 / most + spare / removable * (1 / rated - 1 / most)))

    def is_measured(self, group: int) -> bool:
        """Whether two of its callers' dialogues are rated, and some rating stands for the rest."""
        count = self.counts[group]
        sampled = count > self._certain[group] or count == self._sizes[group]
        return bool(sampled and count > 1 and self._callers[group] > 1.01)

    def _room(self, mean: Floats | float) -> Floats:
        """The largest variance that ratings with this mean can have."""
        return np.asarray((mean - self._scale[0]) * (self._scale[1] - mean))


def _steadied(
    covariance: Floats, freedom: Floats, unrelated: Floats, alike: Floats
) -> tuple[Floats, Floats]:
    """The variances [G] and correlations [G, G] of means, once each has borrowed from all.

    Args:
        freedom: The degrees of freedom of each group's own variance.
        unrelated, alike: What all groups suggest for it, if a caller's ratings are unrelated, and
            if they are all the same.
    """
    own = covariance.diagonal().clip(1e-100)
    unrelated = unrelated.clip(1e-100)
    effect = freedom @ (own / unrelated) / max(freedom.sum(), 1e-12)  # Kish's design effect.
    from_callers = np.minimum(effect * unrelated, alike).clip(unrelated) - unrelated
    # What callers add is shared with the other groups that they are in. The rest is not.
    shared = freedom * own + _BORROWED * from_callers
    whole = shared + _BORROWED * unrelated
    scales = np.sqrt(shared / whole / own)
    return whole / (freedom + _BORROWED), covariance * np.outer(scales, scales)
