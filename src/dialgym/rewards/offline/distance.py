"""Distance minimisation (El Asri, Laroche and Pietquin, 2013)."""

import numpy as np
from scipy import sparse

from dialgym.arrays import Bools, Floats, Ints, place_in_group
from dialgym.corpus import Corpus, Transitions
from dialgym.errors import DialgymError
from dialgym.rewards.features.bases import BasisLike
from dialgym.rewards.inference.ridge import ridge
from dialgym.rewards.inference.values import UNTRIED, cell_values
from dialgym.rewards.model import GAMMA
from dialgym.rewards.offline.on_basis import BasisReward, pair_key

# Where good play earns 0, any cost deters stalling, and a high one only deters exploring.
_GENTLENESS = 0.1


class DistanceMinimisation(BasisReward):
    """Rewards for transitions, whose discounted sums come nearest the ratings by least squares.

        w = argmin Σ_i (P_i − Σ_t γ^t·w·φ(s_it, s'_it))² + ridge·‖w‖²,   for dialogues i rated P_i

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
        times, ended = place_in_group(steps.offsets), steps.ended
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
            rewards = self._rewards_of(
                Transitions(seen[rows], steps.actions, seen[rows + 1], times, ended)
            )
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
        self.pairs, pairs = np.unique(pair_key(before, after, ended, size), return_inverse=True)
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
        self.pair_weights = np.append(found[3 * size :], 0.0)
