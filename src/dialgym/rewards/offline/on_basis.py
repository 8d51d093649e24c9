"""What `shaping` and `distance` share: a reward that is linear in a basis of its two states."""

from dataclasses import replace
from typing import Any

import numpy as np

from dialgym.arrays import Bools, Floats, Ints
from dialgym.compiled import kernel
from dialgym.corpus import Corpus, Steps, Transitions
from dialgym.errors import DialgymError
from dialgym.rewards.features.bases import (
    Basis,
    BasisLike,
    Linear,
    adapt,
    as_basis,
    pack_basis,
    unpack_basis,
)
from dialgym.rewards.model import RewardModel
from dialgym.rewards.offline.sparse import Sparse
from dialgym.rewards.payment import Kernel


class BasisReward(RewardModel):
    """A reward that is fitted to the rated dialogues, as a basis shows their states.

        r(s, s') = w_reach·φ(s') + w_leave·φ(s)

    Attributes:
        weights: [4, size + 1] w_reach in mid-dialogue and at the end, then w_leave after time 0
            and at it. Each ends with the entry of an unseen cell, or of the constant.
    """

    stationary = True
    basis: Basis
    weights: Floats

    def __init__(self, gamma: float, basis: BasisLike) -> None:
        super().__init__(gamma)
        self._asked = as_basis(basis)

    def _rated(self, corpus: Corpus) -> tuple[Steps, Floats]:
        """Fit the basis, and give the rated dialogues with their ratings."""
        # A basis that is learnt from rewards may see the ratings, and never the true rewards.
        steps = Sparse(self.gamma).relabel(replace(corpus, turns=None)).require_steps()
        self.basis = adapt(self._asked, steps)
        return steps, corpus.ratings[corpus.rated]

    def turn_rewards(self, transitions: Transitions) -> Floats:
        observations, actions, next_observations, times, ended = transitions
        before, after = self.basis(observations), self.basis(next_observations)
        if after.ndim == 1:
            return self._cell_rewards(before, after, times, ended)
        if before.shape != after.shape or after.shape != (len(times), self.weights[3].size - 1):
            raise DialgymError(f"{self.basis.size} features are needed, not shape {after.shape}")
        rewards = np.empty(len(times))
        _feature_rewards(self.weights, before, actions, after, times, ended, rewards)
        return rewards

    def kernel(self) -> Kernel | None:
        return Kernel(_feature_rewards, (self.weights,)) if type(self.basis) is Linear else None

    def _cell_rewards(self, before: Ints, after: Ints, times: Ints, ended: Bools) -> Floats:
        rewards: Floats = self.weights[1 * ended, after] + self.weights[2 + (times == 0), before]
        return rewards

    def state(self) -> dict[str, Any]:
        state = super().state() | pack_basis(self.basis)
        del state["_asked"]
        return state

    def restore(self, state: dict[str, Any]) -> None:
        self.basis = self._asked = unpack_basis(state)
        super().restore(state)
        columns = self.basis.size + 1
        if self.weights.shape != (4, columns):  # Compiled code checks no bounds.
            raise ValueError(f"its weights are not 4 by {columns}")


@kernel
def _feature_rewards(
    weights: Floats,
    before: Floats,
    actions: Ints,
    after: Floats,
    times: Ints,
    ended: Bools,
    rewards: Floats,
) -> None:
    for row in range(len(times)):
        reaching, leaving = weights[int(ended[row])], weights[2 + (times[row] == 0)]
        reached, left = reaching[-1], leaving[-1]
        for k in range(after.shape[1]):
            reached += reaching[k] * after[row, k]
            left += leaving[k] * before[row, k]
        rewards[row] = reached + left
