"""The frugal on-line reward: plain features, a model of the rater's errors, few questions."""

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Layout
from dialgym.rewards.inference.gp import SuccessModel
from dialgym.rewards.inference.propagation import success_probability
from dialgym.rewards.online.active import ActiveLearner
from dialgym.rewards.online.queries import InformationGain, QueryRule
from dialgym.rewards.turns import dialogue_features

# Prior variances of the latent: that which all dialogues share, and that among them.
_SHARED, _AMONG = 4.0, 20.0
# On a scale from 0 to 1: a success's least mean rating, and how far below it a failure's must be.
_LEAST_PRAISE, _LEAST_GAP = 0.7, 0.2
_RECENT = 2000


class PlainFeatures:
    """An embedding that needs no training: each action's share, and the last observation.

    Its last entry is ½ if the caller said goodbye and the system answered with its own, and −½
    if either left otherwise. It is 0 unless the layout names `heard bye` and `bye`.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._goodbyes: tuple[int, int] | None = None
        if "heard bye" in layout.features and "bye" in layout.actions and not layout.discrete:
            self._goodbyes = layout.features.index("heard bye"), layout.actions.index("bye")

    def __call__(self, states: Array, actions: Ints) -> Floats:
        turns, split = dialogue_features(self.layout, states, actions), len(self.layout.actions)
        parted = 0.0
        if self._goodbyes is not None:
            heard, said = self._goodbyes
            parted = 0.5 if states[-2, heard] > 0 and actions[-1] == said else -0.5
        return np.concatenate(
            [turns[:, :split].sum(axis=0) / len(turns), turns[-1, split:], [parted]]
        )


class FrugalClassifier(SuccessModel):
    """A linear probit of success, learnt together with how the rater reports it.

    It expects raters to be kind: a success is seldom rated badly, and a failure may get any
    rating. Expecting the two errors to be alike, it takes a lenient rater's praise for success.

    Args:
        scale: The ratings that may be given, from worst to best, such as `range(1, 6)`.
        lean: The prior mean of the latent's weight on the last entry of a dialogue's vector.

    Attributes:
        reports: [2, scale] The estimated chance of each rating after a failure, and a success.
    """

    def __init__(self, scale: ArrayLike = (0, 1), lean: float = 0.0, capacity: int = 400) -> None:
        super().__init__(scale, capacity)
        self.lean = float(lean)
        self.centre: Floats = np.zeros(1)
        self.gain = _AMONG / 4
        self.reports = self._reports(np.zeros((2, len(self.scale))))
        self.unsettled = 0

    def means(self, points: Floats) -> Floats:
        return self.lean * points[:, -1]

    def covariance(self, first: Floats, second: Floats) -> Floats:
        return np.asarray(_SHARED + self.gain * (first - self.centre) @ (second - self.centre).T)

    def variances(self, points: Floats) -> Floats:
        return np.asarray(_SHARED + self.gain * np.square(points - self.centre).sum(axis=1))

    def likelihoods(self, grades: Ints) -> Floats:
        return self.reports[:, grades]

    def adapt(self, history: Floats) -> None:
        self.unsettled += 1
        if self.unsettled < len(self.grades) / 25:
            return
        # Unrated dialogues set the kernel's origin and scale.
        recent, self.unsettled = history[-_RECENT:], 0
        self.centre, self.gain = recent.mean(axis=0), _AMONG / max(recent.var(axis=0).sum(), 1.0)
        self.refresh(sweeps=2)
        # Each rating is held against what the others say, or the model would explain it away.
        means, variances = self.posterior.cavities(self.prior())
        chances = success_probability(means + self.means(self.points), variances)
        given = np.eye(len(self.scale))[self.grades]
        for _ in range(5):
            outcomes = np.array([1 - chances, chances]) * self.likelihoods(self.grades)
            self.reports = self._reports(outcomes / outcomes.sum(axis=0) @ given)

    def _reports(self, counts: Floats) -> Floats:
        """Shares of these counts, and of a few made up: for yes or no, 2 to 2 and 1 to 5."""
        counts = counts + np.geomspace([2, 1], [2, 5], len(self.scale)).T * 2 / len(self.scale)
        failed, succeeded = reports = counts / counts.sum(axis=1, keepdims=True)
        # Ratings must mean something, or a wrong model could blame all its errors on the rater.
        worth = np.linspace(0, 1, len(self.scale))
        succeeded *= min(1.0, (1 - _LEAST_PRAISE) / (1 - succeeded @ worth))
        succeeded[-1] += 1 - succeeded.sum()
        failed *= min(1.0, (succeeded @ worth - _LEAST_GAP) / (failed @ worth))
        failed[0] += 1 - failed.sum()
        return np.asarray(reports)


def frugal_learner(
    layout: Layout, scale: ArrayLike = (0, 1), rule: QueryRule | None = None
) -> ActiveLearner:
    """The frugal reward: it asks by information gain, pays 20·p, and corrects what it paid.

    Until ratings say otherwise, it believes that a dialogue with no goodbyes was a
    failure. Without that, a policy can learn to drive callers away before it has met a success.

    Args:
        scale: The ratings that may be given, from worst to best.
    """
    model = FrugalClassifier(scale, lean=6.0)
    return ActiveLearner(PlainFeatures(layout), model, rule or InformationGain())
