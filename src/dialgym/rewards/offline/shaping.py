"""Reward shaping from rated dialogues (El Asri, Laroche and Pietquin, 2013)."""

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, place_in_group
from dialgym.corpus import Corpus
from dialgym.errors import check_choice
from dialgym.rewards.features.bases import BasisLike
from dialgym.rewards.inference.ridge import ridge
from dialgym.rewards.model import GAMMA
from dialgym.rewards.offline.on_basis import BasisReward


class PotentialShaping(BasisReward):
    """The difference in potential between the state reached and the state left.

        r(s, s') = γ·V(s') − V(s)
        V(s) = the mean of γ^−t·P over the visits to s, each at a time t in a dialogue rated P

    A final state has a potential of its own, apart from the same state in mid-dialogue. A state
    that no rated dialogue met has the lowest value that any visit gave. On features, V is a ridge
    regression on the same visits.

    Args:
        form: "paper" replaces the environment's reward, and adds V(s₀) to the first transition
            only, so that a dialogue's discounted return is γ^T·V(s_T). "ng" adds to that reward,
            with no potential at the end, and so keeps its optimal policy (Ng et al. 1999).
        basis: As for `LSPI`. By default one-hot on few states, and linear otherwise.

    Attributes:
        values: [2, size + 1] V's weights in mid-dialogue, and at the end. The last of each is the
            value of an unseen cell, or the constant's weight.
    """

    name = "shaping"

    def __init__(self, gamma: float = GAMMA, form: str = "paper", basis: BasisLike = None) -> None:
        super().__init__(gamma, basis)
        check_choice("form", form, ("paper", "ng"))
        self.form = form
        self.env_reward = "kept" if form == "ng" else "replaced"

    def learn(self, corpus: Corpus) -> None:
        steps, ratings = self._rated(corpus)
        offsets = steps.state_offsets
        values = ratings[group_of_rows(offsets)] * self.gamma ** -place_in_group(offsets)
        final = np.zeros(len(values), np.bool_)
        final[offsets[1:] - 1] = steps.terminated
        seen = self.basis(steps.states)
        self.values = np.zeros((2, self.basis.size + 1))
        self.values[:, -1] = values.min()
        for potentials, rows in zip(self.values, (~final, final), strict=True):
            if seen.ndim == 1:
                potentials[:-1] = self._means(seen[rows], values[rows], values.min())
            elif rows.any():
                centre, mean = seen[rows].mean(axis=0, dtype=np.float64), values[rows].mean()
                slopes = ridge(seen[rows] - centre, values[rows] - mean)
                potentials[:] = [*slopes, mean - centre @ slopes]
        if self.form == "ng":
            self.values[1] = 0.0
        leaving = -self.values[0]
        self.weights = np.array([*self.gamma * self.values, leaving, leaving * (self.form == "ng")])

    def _means(self, cells: Ints, values: Floats, default: float) -> Floats:
        visits = np.bincount(cells, minlength=self.basis.size)
        totals = np.bincount(cells, values, minlength=self.basis.size)
        return np.where(visits, totals / np.maximum(visits, 1), default)

    def potential(self, observations: Array, final: Bools | bool = False) -> Floats:
        """V of a batch of observations, as final states or in mid-dialogue."""
        seen = self.basis(np.asarray(observations))
        values = self.values.T
        both = values[seen] if seen.ndim == 1 else seen @ values[:-1] + values[-1]
        return np.where(final, both[:, 1], both[:, 0])

    def opening_reward(self, observations: Array) -> Floats | float:
        return self.potential(observations) if self.form == "paper" else 0.0
