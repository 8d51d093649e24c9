"""The on-line default: `Bayesian`'s model, refitted as the ratings come."""

import copy
from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Layout
from dialgym.errors import check_count
from dialgym.rewards.features.dialogue import Scaling
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.inference.ratings import check_rating, check_scale, grades_on, learn_ratings
from dialgym.rewards.inference.regression import NONE, Prior
from dialgym.rewards.model import RewardModel
from dialgym.rewards.offline.roles import RoleReward
from dialgym.rewards.online.active import ActiveLearner
from dialgym.rewards.online.appraiser import Appraiser
from dialgym.rewards.online.queries import InformationGain, QueryRule
from dialgym.threads import one_thread

_RECENT = 2000  # The dialogues, rated or not, that set the features' scaling.
_FEWEST_RATINGS = 4
_SIGNAL = 25.0  # With no outcomes: the variance expected of the latent, over the noise's.
# A refit waits until this share of all ratings is new, so that its cost is spread ever thinner.
_NEW_SHARE = 0.1


class FrugalClassifier:
    """Learns what a rater makes of a dialogue, and pays that.

    Where the features have outcomes, a dialogue's return is its predicted rating in the units of
    the task's score, and so reflects all that the rater minds. Elsewhere it is −1 a turn, plus 20
    times the place of the predicted rating between the worst and the best.

    Args:
        scale: The ratings that may be given, from worst to best, such as `range(1, 6)`. By default
            any number will do, and higher is better.
        capacity: The most ratings kept. Past it the oldest is dropped.
        features: What the dialogues' vectors hold. Without it they may hold anything.

    Attributes:
        asks: What a simulated rater should report: "success" on a scale of two, or else "score".
        points, values, numbers: Of each rating kept: the dialogue's vector, the rating or its
            place on the scale, and the dialogue's number.
    """

    reliability, has_both_classes = 1.0, True

    def __init__(
        self,
        scale: ArrayLike | None = None,
        *,
        capacity: int = 1000,
        features: StepFeatures | None = None,
    ) -> None:
        check_count("capacity", capacity, 10)
        self.scale = None if scale is None else check_scale(scale)
        self.capacity, self.features = capacity, features
        yes_or_no = self.scale is not None and len(self.scale) == 2
        self.asks: Literal["success", "score"] = "success" if yes_or_no else "score"
        self.points: Floats = np.zeros((0, 0))
        self.values: Floats = np.zeros(0)
        self.numbers: Ints = np.zeros(0, np.int64)
        self._taken = self._fitted_at = 0
        self._appraiser: Appraiser | None = None

    def add(self, history: Floats, number: int, rating: float) -> None:
        """Take a rating of dialogue `history[number]`, in place of any earlier one."""
        self.revise(history, number, [rating])

    def revise(self, history: Floats, number: int, ratings: Sequence[float]) -> None:
        """The same for any number of ratings, each of which counts. With none it forgets."""
        values, others = self._values(list(ratings)), self.numbers != number
        numbers = np.full(len(values), number)
        self.values = np.append(self.values[others], values)[-self.capacity :]
        self.numbers = np.append(self.numbers[others], numbers)[-self.capacity :]
        self._taken += 1
        if not others.all() or self._taken * (1 - _NEW_SHARE) >= self._fitted_at:
            self._refit(history)

    def fit(self, points: ArrayLike, ratings: ArrayLike) -> Self:
        """Take these dialogues' ratings in place of all others. NaN means unrated."""
        given = np.asarray(ratings, np.float64)
        self.numbers = np.flatnonzero(~np.isnan(given))[-self.capacity :]
        self.values, self._taken = self._values(given[self.numbers].tolist()), len(self.numbers)
        self._refit(np.asarray(points, np.float64))
        return self

    def moved(self, features: StepFeatures, history: Floats) -> Self:
        """A copy with the same ratings, given the vectors of all dialogues in other features."""
        moved = copy.copy(self)
        moved.features, moved._appraiser = features, None
        moved._refit(history)
        return moved

    @one_thread()
    def _refit(self, history: Floats) -> None:
        """Learn afresh from the ratings kept, given every dialogue's vector so far."""
        self.points, self._fitted_at = history[self.numbers], self._taken
        if len(history):
            recent = history[-_RECENT:]
            self._appraiser = self._learn(recent).guarding(self.features, recent)

    def _learn(self, recent: Floats) -> Appraiser:
        points, values, features, verdict = self.points, self.values, self.features, self._verdict()
        known = features.outcomes if features and len(features.outcomes.names) else None
        if known is None and len(values) and not np.ptp(values) and verdict < 0.5:
            # With only bad ratings, one imagined good one keeps up the hope in novel dialogues.
            points = np.vstack([points, points.mean(axis=0)])
            values = np.append(values, values[0] + 1)
        if len(values) < _FEWEST_RATINGS or not np.ptp(values):
            return Appraiser.unrated(features, recent.shape[1], verdict)
        scaling, nobody = Scaling.of(recent), np.full(len(values), NONE)
        if features and known:
            prior, doubts = features.prior(scaling.scales), known.doubts(points)
        else:  # The policy has nothing else to go by, so one telling rating must count.
            variances = _SIGNAL * scaling.scales**2 / max(recent.var(axis=0).sum(), 1.0)
            prior, doubts = Prior(variances, np.zeros(len(variances), np.int64), True), None
        belief = learn_ratings(scaling(points), values, nobody, prior, doubts=doubts)
        return Appraiser.fitted(features, scaling, belief, values, points)

    def appraise(self, points: Floats, success_reward: float) -> Floats:
        """An `Appraisal` [n, 5] of each dialogue's vector [n, D]."""
        if self._appraiser is None:
            self._appraiser = Appraiser.unrated(self.features, points.shape[1], self._verdict())
        return self._appraiser(points, success_reward)

    def probabilities(self, points: ArrayLike) -> Floats:
        """Each dialogue's chance of having succeeded."""
        return self.appraise(np.asarray(points, np.float64), 0.0)[:, 0]

    @property
    def reports(self) -> Floats:
        """[2, scale] The share of each rating after a failure, and after a success."""
        levels = np.unique(self.values) if self.scale is None else np.arange(len(self.scale))
        counts = np.full((2, len(levels)), 0.5)
        if len(self.points):
            chances = self.probabilities(self.points)
            given = self.values[: len(chances), None] == levels
            counts += np.array([1 - chances, chances]) @ given
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def state(self) -> dict[str, Array]:
        """All that it has learnt."""
        own = {"points": self.points, "values": self.values, "numbers": self.numbers}
        fitted = self._appraiser._asdict() if self._appraiser else {}
        return own | fitted | {"counts": np.array([self._taken, self._fitted_at])}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave."""
        self.points, self.values, self.numbers = state["points"], state["values"], state["numbers"]
        self._taken, self._fitted_at = state["counts"].tolist()
        known = "readers" in state
        self._appraiser = Appraiser(*map(state.__getitem__, Appraiser._fields)) if known else None

    def _verdict(self) -> float:
        """The ratings' mean place on the scale, with one middling rating added to them."""
        places = self.values if self.scale is None else self.values / (len(self.scale) - 1)
        # Without a scale, only yes and no say how good they are.
        known = places if self.scale is not None or np.isin(places, (0, 1)).all() else places[:0]
        return float((known.sum() + 0.5) / (len(known) + 1))

    def _values(self, ratings: list[float]) -> Floats:
        if self.scale is not None:
            return grades_on(self.scale, ratings).astype(np.float64)
        for rating in ratings:
            check_rating(rating)
        return np.array(ratings, np.float64)


def frugal_learner(
    layout: Layout,
    scale: ArrayLike | None = None,
    rule: QueryRule | None = None,
    start_from: RewardModel | None = None,
) -> ActiveLearner:
    """The frugal reward: it asks about the dialogues that would teach it most, and corrects itself.

    Args:
        scale: The ratings that may be given, from worst to best. By default any number will do.
        start_from: A `bayesian` reward, fitted on any slots, whose weights of the outcomes are paid
            at first, and are the prior for the ratings to come.
    """
    features = StepFeatures.plain(layout)
    if start_from is not None:
        features = RoleReward.as_start(start_from).teach(features)
    model = FrugalClassifier(scale, features=features)
    return ActiveLearner(features, model, rule or InformationGain())
