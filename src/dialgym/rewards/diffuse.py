"""The two diffuse rewards of El Asri, Laroche and Pietquin (2013), which pay on every turn."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, place_in_group
from dialgym.corpus import Corpus, Steps, Transitions
from dialgym.errors import DialgymError, check_choice
from dialgym.rewards.bases import (
    UNSEEN,
    Basis,
    BasisLike,
    adapt,
    as_basis,
    pack_basis,
    places_in,
    unpack_basis,
)
from dialgym.rewards.model import GAMMA, RewardModel
from dialgym.rewards.ridge import ridge
from dialgym.rewards.sparse import Sparse


class _OnBasis(RewardModel):
    """A reward that is fitted to the rated dialogues, as a basis shows their states."""

    stationary = True
    basis: Basis

    def __init__(self, gamma: float, basis: BasisLike) -> None:
        super().__init__(gamma)
        self._asked = as_basis(basis)

    def _rated(self, corpus: Corpus) -> tuple[Steps, Floats]:
        """Fit the basis, and give the rated dialogues with their ratings."""
        # A basis that is learnt from rewards may see the ratings, and never the true rewards.
        steps = Sparse(self.gamma).relabel(replace(corpus, turns=None)).require_steps()
        self.basis = adapt(self._asked, steps)
        return steps, corpus.ratings[corpus.rated]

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
        # Column 0 is for mid-dialogue and column 1 for the end. The last row is the value of an
        # unseen cell, or the intercept.
        self.weights = np.zeros((self.basis.size + 1, 2))
        self.weights[-1] = values.min()
        for column, rows in enumerate((~final, final)):
            if seen.ndim == 1:
                self.weights[:-1, column] = self._means(seen[rows], values[rows], values.min())
            elif rows.any():
                centre, mean = seen[rows].mean(axis=0, dtype=np.float64), values[rows].mean()
                slopes = ridge(seen[rows] - centre, values[rows] - mean)
                self.weights[:, column] = [*slopes, mean - centre @ slopes]
        if self.form == "ng":
            self.weights[:, 1] = 0.0

    def _means(self, cells: Ints, values: Floats, default: float) -> Floats:
        visits = np.bincount(cells, minlength=self.basis.size)
        totals = np.bincount(cells, values, minlength=self.basis.size)
        return np.where(visits, totals / np.maximum(visits, 1), default)

    def potential(self, observations: Array, final: Bools | bool = False) -> Floats:
        """V of a batch of observations, as final states or in mid-dialogue."""
        seen = self.basis(np.asarray(observations))
        both = self.weights[seen] if seen.ndim == 1 else seen @ self.weights[:-1] + self.weights[-1]
        return np.where(final, both[:, 1], both[:, 0])

    def turn_rewards(self, transitions: Transitions) -> Floats:
        before = self.potential(transitions.observations)
        if self.form == "paper":
            before[transitions.times == 0] = 0.0
        after = self.potential(transitions.next_observations, transitions.ended)
        return self.gamma * after - before


class DistanceMinimisation(_OnBasis):
    """Rewards for transitions, whose discounted sums come nearest the ratings by least squares.

    On cells, each transition (s, s', whether it ends) has a weight, on top of one for leaving s
    and one for reaching s', which a transition never seen falls back on. Reaching a state, or an
    ending, that no rated dialogue reached earns the lowest reward of all. On features, the
    reward is linear in those of s', with other weights at the end.

    A masked action, which no corpus shows, costs so much that stalling never pays.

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
        discounts = self.gamma ** place_in_group(steps.offsets).astype(np.float64)
        if seen.ndim == 1:
            self._learn_cells(seen[rows], 2 * seen[rows + 1] + ended, steps, discounts, ratings)
        else:
            shape = len(ratings), len(seen)
            sums = [
                sparse.csr_array((discounts * part, rows + 1, steps.offsets), shape) @ seen
                for part in (~ended, ended)
            ]
            self.weights = ridge(np.hstack(sums), ratings, self.ridge).reshape(2, -1).T
        spread = max(ratings.max(), 0) - min(ratings.min(), 0)
        self.masked_cap = -float(spread * max(1 - self.gamma, 1 / steps.lengths.max()))

    def _learn_cells(
        self, starts: Ints, arrivals: Ints, steps: Steps, discounts: Floats, ratings: Floats
    ) -> None:
        """An arrival is twice the cell reached, plus 1 if the dialogue ends there."""
        size = self.basis.size
        self.pairs, pairs = np.unique(starts * 2 * size + arrivals, return_inverse=True)
        count = len(self.pairs)
        sums = sparse.csr_array((discounts, pairs, steps.offsets), (len(ratings), count))
        starts, arrivals = np.divmod(self.pairs, 2 * size)
        columns = np.column_stack([starts, size + arrivals, 3 * size + np.arange(count)]).ravel()
        parts = sparse.csr_array((np.ones(3 * count), columns, np.arange(0, 3 * count + 1, 3)))
        weights = ridge(sums @ parts, ratings, self.ridge)
        self.weights = parts @ weights
        # Each ends with the entry of an unseen cell.
        self.leaving = np.append(weights[:size], 0.0)
        self.reaching = np.full(2 * size + 2, min(self.weights.min(), ratings.min()))
        self.reaching[arrivals] = weights[size + arrivals]

    def turn_rewards(self, transitions: Transitions) -> Floats:
        after = self.basis(transitions.next_observations)
        if after.ndim == 2:
            both = after @ self.weights
            return np.where(transitions.ended, both[:, 1], both[:, 0])
        starts, arrivals = self.basis(transitions.observations), 2 * after + transitions.ended
        pairs = places_in(self.pairs, starts * 2 * self.basis.size + arrivals)
        known = (pairs != UNSEEN) & (after != UNSEEN)
        return np.where(known, self.weights[pairs], self.leaving[starts] + self.reaching[arrivals])
