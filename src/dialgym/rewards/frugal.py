"""The frugal on-line reward: plain features, a model of the rater's errors, few questions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Layout
from dialgym.rewards.active import ActiveLearner
from dialgym.rewards.gp import SuccessModel
from dialgym.rewards.propagation import success_probability
from dialgym.rewards.queries import InformationGain, QueryRule
from dialgym.rewards.turns import dialogue_features


@dataclass(frozen=True)
class PlainFeatures:
    """An embedding that needs no training: the last turn, the mean turn and the length."""

    layout: Layout

    def __call__(self, states: Array, actions: Ints) -> Floats:
        turns = dialogue_features(self.layout, states, actions)
        return np.concatenate([turns[-1], turns.mean(axis=0), [np.log(len(turns))]])


class FrugalClassifier(SuccessModel):
    """A linear probit of success, learnt together with how the rater reports it."""

    def __init__(self, scale: ArrayLike = (0, 1), capacity: int = 400) -> None:
        super().__init__(scale, capacity)
        self.centre: Floats = np.zeros(1)
        self.stretch: Floats = np.full(1, 0.3)
        self.reports = self._prior_counts() / self._prior_counts().sum(axis=1, keepdims=True)

    def covariance(self, first: Floats, second: Floats) -> Floats:
        return np.asarray(4 + (first - self.centre) * self.stretch**2 @ (second - self.centre).T)

    def variances(self, points: Floats) -> Floats:
        return np.asarray(4 + (((points - self.centre) * self.stretch) ** 2).sum(axis=1))

    def likelihoods(self, grades: Ints) -> Floats:
        return self.reports[:, grades]

    def adapt(self, history: Floats) -> None:
        recent = history[-2000:]
        variances = recent.var(axis=0)
        self.centre = recent.mean(axis=0)
        self.stretch = np.sqrt(16 / len(variances) / (variances + 0.02))
        self.refresh(sweeps=3)
        chances = success_probability(*self.posterior.cavities(self.prior()))
        blame = np.array([1 - chances, chances]) * self.likelihoods(self.grades)
        counts = (
            self._prior_counts() + blame / blame.sum(axis=0) @ np.eye(len(self.scale))[self.grades]
        )
        self.reports = counts / counts.sum(axis=1, keepdims=True)

    def _prior_counts(self) -> Floats:
        rising = np.geomspace(1, 8, len(self.scale))
        return np.array([rising[::-1], rising])


def frugal_learner(
    layout: Layout, scale: ArrayLike = (0, 1), rule: QueryRule | None = None
) -> ActiveLearner:
    """The frugal reward for dialogues of this layout."""
    return ActiveLearner(PlainFeatures(layout), FrugalClassifier(scale), rule or InformationGain())
