"""Least-squares policy iteration (Lagoudakis and Parr 2003), from one fixed corpus."""

from dataclasses import astuple
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, offsets_of
from dialgym.corpus import UNMAPPED, Corpus, Layout, Steps
from dialgym.errors import DialgymError, check_count
from dialgym.files import PathLike, load_arrays, save_arrays
from dialgym.plugins import Agent, Task
from dialgym.rewards.bases import (
    Basis,
    BasisLike,
    adapt,
    as_basis,
    pack_basis,
    row_keys,
    unpack_basis,
)
from dialgym.rewards.model import GAMMA, RewardModel, check_gamma

_KIND, _VERSION = "LSPI agent", 1
_MOST_WEIGHTS = 8000
_MOST_DENSE_STATES = 150
# The value of an action that the corpus never shows. It is finite, so that it beats a masked one.
_UNTRIED = -1e300


class _Samples(NamedTuple):
    """The transitions whose action is known. They lead from state `rows` to `rows + 1`."""

    rows: Ints
    actions: Ints
    rewards: Floats
    going_on: Bools


class LSPI(Agent):
    """Learns Q(s, a), linear in a basis for each action, from a corpus alone.

    It respects masks, and takes an action that the corpus never shows only if no other is allowed.

    Args:
        basis: "one-hot", "linear", "rbf", "tree", a `Basis`, or a function from a batch of
            observations to features [n, k] or whole-numbered cells [n]. By default it is one-hot
            where states are few or Discrete, and linear otherwise.
        gamma: The discount. By default it is the reward model's, or else 0.99.
        ridge: The penalty on the weights of features. Cells need none.
        iterations: The most rounds of policy iteration.
    """

    basis: Basis
    weights: Floats

    def __init__(
        self,
        basis: BasisLike = None,
        gamma: float | None = None,
        ridge: float = 0.01,
        iterations: int = 30,
    ) -> None:
        check_count("iterations", iterations)
        if not (isinstance(ridge, int | float) and 0 < ridge < np.inf):
            raise DialgymError(f"ridge must be a number above 0, not {ridge!r}")
        self._asked, self._gamma_given = as_basis(basis), gamma is not None
        self.gamma = GAMMA if gamma is None else check_gamma(gamma)
        self.ridge, self.iterations = ridge, iterations
        self.layout: Layout | None = None

    def fit(self, corpus: Corpus, reward: RewardModel | None = None) -> Self:
        """Learn from a fitted model's rewards or, without one, from the corpus's own."""
        if reward is not None:
            if self._gamma_given and reward.gamma != self.gamma:
                raise DialgymError(
                    f"the reward's gamma is {reward.gamma}, but the agent's is {self.gamma}"
                )
            corpus, self.gamma = reward.relabel(corpus), reward.gamma
        steps = corpus.require_steps()
        samples = _samples(steps)
        basis = adapt(self._asked, steps)
        seen = basis(steps.states)
        if seen.ndim == 1:
            self.weights = self._solve_cells(seen, basis.size, steps, samples)
        else:
            self.weights = self._solve_features(seen, steps.masks, samples)
        self.basis, self.layout = basis, steps.layout
        return self

    def train(self, task: Task) -> None:
        self.fit(task.corpus())

    def values(self, observations: Array) -> Floats:
        """Q [n, actions] for a batch of observations. An untried action's is hugely negative."""
        layout = self._fitted_layout()
        if observations.shape[1:] != (() if layout.discrete else (len(layout.features),)):
            raise DialgymError(
                f"this LSPI agent was fitted to {layout}, but is given observations of shape "
                f"{observations.shape[1:]}"
            )
        seen = self.basis(observations)
        return self.weights[seen] if seen.ndim == 1 else seen @ self.weights[:-1] + self.weights[-1]

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        return _greedy(self.values(observations), masks)

    def _solve_cells(self, cells: Ints, size: int, steps: Steps, samples: _Samples) -> Floats:
        """Q [size + 1, actions]; the last row serves unseen cells.

        On one-hot features LSTD-Q evaluates the policy in the corpus's empirical model, so the
        samples are counted once and each round solves for a few states only.
        """
        width = steps.masks.shape[1]
        pairs = cells[samples.rows] * width + samples.actions
        counts = np.bincount(pairs, minlength=size * width)
        # The tiny excess keeps a policy that never ends solvable when γ is 1.
        shares = 1 / (counts * (1 + 1e-10) + (counts == 0))
        means = np.bincount(pairs, samples.rewards, size * width) * shares
        means[counts == 0] = _UNTRIED

        # A state here is a cell with a mask, since one cell may hold several masks.
        pairs, reached = pairs[samples.going_on], samples.rows[samples.going_on] + 1
        keys, states = np.unique((row_keys(steps.masks) + cells)[reached], return_inverse=True)
        examples = np.empty(len(keys), np.int64)
        examples[states] = reached
        cell, allowed = cells[examples], steps.masks[examples]
        moves = _moves(pairs, states, self.gamma * shares, len(keys))
        stuck = ~(allowed & (counts.reshape(size, width)[cell] > 0)).any(axis=1)
        floor = _lowest_value(steps, self.gamma) if stuck.any() else 0.0

        table = means.reshape(size, width)
        chosen = np.full(len(keys), -1)
        for _ in range(self.iterations):
            previous, chosen = chosen, cell * width + _greedy(table[cell], allowed)
            if (chosen == previous).all():
                break
            values = _evaluate(moves[chosen], np.where(stuck, floor, means[chosen]))
            table = (means + moves @ values).reshape(size, width)
        # In an unseen cell, prefer the actions that are most often best.
        return np.vstack([table, np.bincount(table.argmax(axis=1), minlength=width)])

    def _solve_features(self, features: Floats, masks: Bools, samples: _Samples) -> Floats:
        """Weights [features + 1, actions]; the last row is the constant's."""
        features = np.hstack([features, np.ones((len(features), 1), features.dtype)])
        size, width = features.shape[1], masks.shape[1]
        if size * width > _MOST_WEIGHTS:
            raise DialgymError(
                f"{size:,} features for each of {width} actions are more than the "
                f"{_MOST_WEIGHTS:,} weights that LSPI fits: pass a smaller basis"
            )
        own = np.zeros((width, size, width, size))
        target = np.zeros((width, size))
        for action, members in _groups(samples.actions):
            block = features[samples.rows[members]].astype(np.float64)
            own[action, :, action] = block.T @ block
            target[action] = samples.rewards[members] @ block
        weights, tried = np.zeros((size, width)), np.bincount(samples.actions, minlength=width) > 0

        rows, actions = samples.rows[samples.going_on], samples.actions[samples.going_on]
        reached, allowed = features[rows + 1], masks[rows + 1] & tried
        chosen = np.full(len(rows), -1)
        for _ in range(self.iterations):
            previous, chosen = chosen, _greedy(reached @ weights, allowed)
            if len(rows) and (chosen == previous).all():
                break
            matrix = own.copy()
            for pair, members in _groups(actions * width + chosen):
                onward = features[rows[members]].T.astype(np.float64) @ reached[members]
                matrix[pair // width, :, pair % width] -= self.gamma * onward
            square = matrix.reshape(width * size, -1) + self.ridge * np.eye(width * size)
            weights = np.linalg.solve(square, target.ravel()).reshape(width, size).T
        weights[-1, ~tried] = _UNTRIED
        return weights

    def _fitted_layout(self) -> Layout:
        if self.layout is None:
            raise DialgymError("this LSPI agent is not fitted: call fit(corpus, reward) first")
        return self.layout

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        layout = astuple(self._fitted_layout())
        state = pack_basis(self.basis) | {"weights": self.weights, "layout": layout}
        state["settings"] = {key: vars(self)[key] for key in ("gamma", "ridge", "iterations")}
        arrays = {key: value for key, value in state.items() if isinstance(value, np.ndarray)}
        plain = {key: value for key, value in state.items() if key not in arrays}
        save_arrays(path, _KIND, _VERSION, plain, arrays, overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        plain, arrays = load_arrays(path, _KIND, _VERSION)
        state = plain | arrays
        try:
            basis = unpack_basis(state)
            agent = cls(basis, **state["settings"])
            actions, features, discrete = state["layout"]
            agent.layout = Layout(tuple(actions), tuple(features), discrete)
            agent.basis, agent.weights = basis, state["weights"].reshape(-1, len(actions))
            agent.values(np.zeros(1, np.int64) if discrete else np.zeros((1, len(features))))
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise DialgymError(f"{path}: this {_KIND} cannot be read: {error}") from None
        return agent


def _samples(steps: Steps) -> _Samples:
    if steps.rewards is None:
        raise DialgymError("this corpus holds no rewards: pass a fitted reward model too")
    going_on = np.ones(len(steps), np.bool_)
    going_on[steps.offsets[1:] - 1] = ~steps.terminated
    samples = _Samples(steps.state_rows, steps.actions.astype(np.int64), steps.rewards, going_on)
    known = steps.actions != UNMAPPED
    if not known.any():
        raise DialgymError("LSPI has nothing to learn from: no transition has a known action")
    return samples if known.all() else _Samples(*(column[known] for column in samples))


def _greedy(values: Floats, masks: Bools | None) -> Ints:
    actions: Ints = (values if masks is None else np.where(masks, values, -np.inf)).argmax(axis=1)
    return actions


def _groups(labels: Ints) -> list[tuple[int, Ints]]:
    """Each label that occurs, with the rows that have it."""
    order, offsets = np.argsort(labels, kind="stable"), offsets_of(np.bincount(labels))
    return [(int(i), order[offsets[i] : offsets[i + 1]]) for i in np.flatnonzero(np.diff(offsets))]


def _moves(pairs: Ints, states: Ints, shares: Floats, count: int) -> Array | sparse.csr_array:
    """The discounted chance [pairs, states] of going on to each state."""
    if count > _MOST_DENSE_STATES:
        return sparse.csr_array((shares[pairs], (pairs, states)), (len(shares), count))
    visits = np.bincount(pairs * count + states, minlength=len(shares) * count)
    return visits.reshape(len(shares), count) * shares[:, None]


def _evaluate(moves: Array | sparse.csr_array, rewards: Floats) -> Floats:
    """The values that solve V = rewards + moves · V."""
    if isinstance(moves, np.ndarray):
        return np.linalg.solve(np.eye(len(rewards)) - moves, rewards)
    from scipy.sparse.linalg import spsolve

    return np.asarray(spsolve(sparse.eye_array(len(rewards), format="csr") - moves, rewards))


def _lowest_value(steps: Steps, gamma: float) -> float:
    """The lowest discounted return that followed any state: the value of a dead end."""
    assert steps.rewards is not None
    values, left = steps.rewards.astype(np.float64), steps.offsets[1:][group_of_rows(steps.offsets)]
    left -= np.arange(1, len(steps) + 1)
    for distance, rows in _groups(left):
        if distance:
            values[rows] += gamma * values[rows + 1]
    return float(values.min())
