"""The two diffuse rewards of El Asri, Laroche and Pietquin (2013), which pay on every turn."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, place_in_group
from dialgym.compiled import kernel
from dialgym.corpus import Corpus, Steps, Transitions
from dialgym.errors import DialgymError, check_choice
from dialgym.rewards.features.bases import (
    UNSEEN,
    Basis,
    BasisLike,
    Linear,
    adapt,
    as_basis,
    pack_basis,
    places_in,
    unpack_basis,
)
from dialgym.rewards.inference.ridge import ridge
from dialgym.rewards.inference.values import UNTRIED, cell_values
from dialgym.rewards.model import GAMMA, RewardModel
from dialgym.rewards.offline.sparse import Sparse
from dialgym.rewards.payment import Kernel

# Where good play earns 0, any cost deters stalling, and a high one only deters exploring.
_GENTLENESS = 0.1


class _OnBasis(RewardModel):
    """A reward that is fitted to the rated dialogues, as a basis shows their states.

    Attributes:
        weights: Four rows: for reaching a state, for ending in it, for leaving it, and for leaving
            it at time 0. Each ends with the entry of an unseen cell, or of the constant.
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


class PotentialShaping(_OnBasis):
    """The difference in potential, γV(s') − V(s), where V(s) is the mean of γ^−t·P over visits.

    A final state has a potential of its own, apart from the same state in mid-dialogue. A state
    that no rated dialogue met has the lowest value that any visit gave. On features, V is a ridge
    regression on the same visits.

    Args:
        form: "paper" replaces the environment's reward, and adds V(s₀) to the first transition
            only, so that a dialogue's discounted return is γ^T·V(s_T). "ng" adds to that reward,
            with no potential at the end, and so keeps its optimal policy (Ng et al. 1999).
        basis: As for `LSPI`. By default one-hot on few states, and linear otherwise.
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
        # Row 0 is for mid-dialogue and row 1 for the end. The last entry of each is the value of
        # an unseen cell, or the constant's weight.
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


class DistanceMinimisation(_OnBasis):
    """Rewards for transitions, whose discounted sums come nearest the ratings by least squares.

    On cells, each transition (s, s', whether it ends) has a weight, on top of one for leaving s
    and one for reaching s', which a transition never seen falls back on. Reaching a state, or an
    ending, that no rated dialogue reached earns the lowest reward of all. On features, the
    reward is linear in those of s', with other weights at the end.

    Ratings fix a dialogue's return, but not how it is spread over the turns. On cells, it is so
    spread that the best action earns 0 on average once past the start, and any other what it
    loses. A masked action, which no corpus shows, always costs something.

    Args:
        ridge: The penalty on squared weights. By default it is cross-validated.
        basis: As for `LSPI`. By default one-hot on few states, and linear otherwise.
    """

    name = "distance"

    def __init__(
        self, gamma: float = GAMMA, ridge: float | None = None, basis: BasisLike = None
    ) -> None:
        super().__init__(gamma, basis)
        if ridge is not None and not (isinstance(ridge, int | float) and 0 <= ridge < np.inf):
            raise DialgymError(f"ridge must be a number, 0 or more, not {ridge!r}")
        self.ridge = ridge

    def learn(self, corpus: Corpus) -> None:
        steps, ratings = self._rated(corpus)
        seen, rows = self.basis(steps.states), steps.state_rows
        ended = np.zeros(len(steps), np.bool_)
        ended[steps.offsets[1:] - 1] = steps.terminated
        times = place_in_group(steps.offsets)
        # Sums [dialogues, transitions] that discount, and so turn rewards into returns.
        returns = sparse.csr_array((self.gamma**times, np.arange(len(steps)), steps.offsets))
        spread = float(max(ratings.max(), 0) - min(ratings.min(), 0))
        self.masked_cap = -spread * max(1 - self.gamma, 1 / int(steps.lengths.max()))
        if seen.ndim == 2:
            parts = [returns * part for part in (~ended, ended)]
            sums = [found for part in parts for found in (part @ seen[rows + 1], part.sum(axis=1))]
            arriving = ridge(np.column_stack(sums), ratings, self.ridge).reshape(2, -1)
            self.weights = np.vstack([arriving, np.zeros_like(arriving)])
            return
        self._learn_cells(seen[rows], seen[rows + 1], ended, returns, ratings)
        if steps.terminated.all():
            rewards = self._cell_rewards(seen[rows], seen[rows + 1], times, ended)
            best = cell_values(seen, self.basis.size, steps, rewards, self.gamma).max(axis=1)
            potentials = np.where(best > UNTRIED, best.clip(-2 * spread, 2 * spread), 0.0)
            potentials[seen[steps.state_offsets[:-1]]] = 0.0  # Or else returns would change.
            self.weights[0, :-1] += self.gamma * potentials
            self.weights[2:, :-1] -= potentials
            self.masked_cap *= _GENTLENESS

    def _learn_cells(
        self, before: Ints, after: Ints, ended: Bools, returns: sparse.csr_array, ratings: Floats
    ) -> None:
        size = self.basis.size
        self.pairs, pairs = np.unique(self._keys(before, after, ended), return_inverse=True)
        count = len(self.pairs)
        sums = sparse.csr_array((returns.data, pairs, returns.indptr), (len(ratings), count))
        # Each pair has three features: the cell left, the cell reached or ended in, and itself.
        starts, arrivals = np.divmod(self.pairs, 2 * size)
        columns = np.column_stack([starts, size + arrivals, 3 * size + np.arange(count)]).ravel()
        parts = sparse.csr_array((np.ones(3 * count), columns, np.arange(0, 3 * count + 1, 3)))
        found = ridge(sums @ parts, ratings, self.ridge)
        self.weights = np.zeros((4, size + 1))
        self.weights[:2] = min((parts @ found).min(), ratings.min())
        self.weights[arrivals % 2, arrivals // 2] = found[size + arrivals]
        self.weights[2:, :-1] = found[:size]
        self.pair_weights: Floats = np.append(found[3 * size :], 0.0)  # Last, an unseen pair's.

    def _keys(self, before: Ints, after: Ints, ended: Bools) -> Ints:
        return np.where(after == UNSEEN, UNSEEN, 2 * (before * self.basis.size + after) + ended)

    def _cell_rewards(self, before: Ints, after: Ints, times: Ints, ended: Bools) -> Floats:
        pairs = places_in(self.pairs, self._keys(before, after, ended))
        return super()._cell_rewards(before, after, times, ended) + self.pair_weights[pairs]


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
