"""What `shaping` and `distance` share: a reward that is linear in a basis of its two states."""

from dataclasses import replace
from typing import Any

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import inlined, kernel
from dialgym.corpus import Corpus, Steps, Transitions
from dialgym.errors import DialgymError
from dialgym.rewards.features.bases import (
    UNSEEN,
    Basis,
    BasisLike,
    Linear,
    OneHot,
    adapt,
    as_basis,
    key_multipliers,
    pack_basis,
    unpack_basis,
)
from dialgym.rewards.model import RewardModel
from dialgym.rewards.offline.sparse import Sparse
from dialgym.rewards.payment import Kernel


class BasisReward(RewardModel):
    """A reward that is fitted to the rated dialogues, as a basis shows their states.

        r(s, s') = w_reach·φ(s') + w_leave·φ(s) + w_pair(s, s')

    Attributes:
        weights: [4, size + 1] w_reach in mid-dialogue and at the end, then w_leave after time 0
            and at it. Each ends with the entry of an unseen cell, or of the constant.
        pairs, pair_weights: On cells, the sorted `pair_key` of each transition that has a weight
            of its own, and those weights, followed by 0 for any other.
    """

    stationary = True
    basis: Basis
    weights: Floats
    pairs: Ints = np.zeros(0, np.int64)
    pair_weights: Floats = np.zeros(1)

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
        before, after = map(self.basis, (transitions.observations, transitions.next_observations))
        return self._rewards_of(transitions._replace(observations=before, next_observations=after))

    def kernel(self) -> Kernel | None:
        basis, layout = self.basis, self.fitted_layout
        if type(basis) is OneHot:
            multipliers = key_multipliers(0 if layout.discrete else len(layout.features))
            return self._on_cells(basis.keys, multipliers)
        return Kernel(_feature_rewards, (self.weights,)) if type(basis) is Linear else None

    def _on_cells(self, keys: Ints, multipliers: Ints) -> Kernel:
        return Kernel(
            _cell_rewards, (self.weights, self.pairs, self.pair_weights, keys, multipliers)
        )

    def _rewards_of(self, seen: Transitions) -> Floats:
        """The rewards of transitions whose observations have been through the basis."""
        count, size, shape = len(seen.times), self.basis.size, seen.next_observations.shape
        if shape not in ((count,), (count, size)) or shape != seen.observations.shape:
            raise DialgymError(f"{size} features are needed, not shape {shape}")
        compiled = Kernel(_feature_rewards, (self.weights,))
        if len(shape) == 1:  # Each cell is its own key.
            compiled = self._on_cells(np.arange(size), key_multipliers(0))
        return compiled.run(seen)

    def state(self) -> dict[str, Any]:
        state = super().state() | pack_basis(self.basis)
        del state["_asked"]
        return state

    def restore(self, state: dict[str, Any]) -> None:
        self.basis = self._asked = unpack_basis(state)
        super().restore(state)
        # Compiled code checks no bounds.
        shapes = self.weights.shape, self.pair_weights.shape
        if shapes != ((4, self.basis.size + 1), (len(self.pairs) + 1,)):
            raise ValueError(f"its weights have the shapes {shapes}")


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


@kernel
def _cell_rewards(
    weights: Floats,
    pairs: Ints,
    pair_weights: Floats,
    keys: Ints,
    multipliers: Ints,
    before: Array,
    actions: Ints,
    after: Array,
    times: Ints,
    ended: Bools,
    rewards: Floats,
) -> None:
    size = weights.shape[1] - 1
    for row in range(len(times)):
        left = _place(keys[:size], _key(before[row], multipliers))
        reached = _place(keys[:size], _key(after[row], multipliers))
        pair = _place(pairs, pair_key(left, reached, ended[row], size))
        rewards[row] = weights[int(ended[row]), reached] + weights[2 + (times[row] == 0), left]
        rewards[row] += 0.0 if reached == UNSEEN else pair_weights[pair]


@inlined
def pair_key(left: Any, reached: Any, ended: Any, size: int) -> Any:
    """One number for a transition between two of `size` cells, or for each of an array of them."""
    return 2 * (left * size + reached) + ended


@inlined
def _key(row: Array, multipliers: Ints) -> int:
    """`row_keys` of one row, which with no multipliers is one whole number."""
    key = 0 if len(multipliers) else int(row[0])
    for k in range(len(multipliers)):
        key += np.float32(row[k] + 0.0).view(np.int32) * multipliers[k]
    return key


@inlined
def _place(known: Ints, key: int) -> int:
    place = int(np.searchsorted(known, key))
    return place if place < len(known) and known[place] == key else UNSEEN
