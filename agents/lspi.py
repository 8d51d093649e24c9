"""Least-squares policy iteration (Lagoudakis and Parr 2003), from one fixed corpus."""

from dataclasses import astuple
from typing import Any, Self

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import UNMAPPED, Corpus, Layout
from dialgym.errors import DialgymError, check_count
from dialgym.files import PathLike, load_arrays, save_arrays
from dialgym.plugins import Agent, Task
from dialgym.rewards.features.bases import (
    Basis,
    BasisLike,
    adapt,
    as_basis,
    pack_basis,
    unpack_basis,
)
from dialgym.rewards.inference.values import UNTRIED, Samples, cell_values, greedy, rows_by_label
from dialgym.rewards.layouts import blank_observation, check_observations, stored_layout
from dialgym.rewards.model import GAMMA, RewardModel, check_gamma, check_kind
from dialgym.threads import one_thread

from .support import Support

_KIND, _VERSION = "LSPI agent", 1
_SETTINGS = ("gamma", "ridge", "support", "iterations")
_MOST_WEIGHTS = 8000


class LSPI(Agent):
    """Learns Q(s, a), linear in a basis for each action, from a corpus alone.

    It respects masks, and takes an action that the corpus never shows only if no other is allowed.

    Args:
        basis: "one-hot", "linear", "rbf", "tree", a `Basis`, or a function from a batch of
            observations to features [n, k] or whole-numbered cells [n]. By default it is one-hot
            where states are few or Discrete, and linear otherwise.
        gamma: The discount. By default it is the reward model's, or else 0.99.
        ridge: The penalty on the weights of features. Cells need none.
        support: On features, an action is considered only where the logging policy's chance of it
            is this share of what it is where it was taken. With 0, every allowed action is.
        iterations: The most rounds of policy iteration.
    """

    basis: Basis
    weights: Floats

    def __init__(
        self,
        basis: BasisLike = None,
        gamma: float | None = None,
        ridge: float = 0.01,
        support: float = 0.3,
        iterations: int = 30,
    ) -> None:
        check_count("iterations", iterations)
        if not (isinstance(ridge, int | float) and 0 < ridge < np.inf):
            raise DialgymError(f"ridge must be a number above 0, not {ridge!r}")
        if not (isinstance(support, int | float) and 0 <= support <= 1):
            raise DialgymError(f"support must be a number from 0 to 1, not {support!r}")
        self._asked, self._gamma_given = as_basis(basis), gamma is not None
        self.gamma = GAMMA if gamma is None else check_gamma(gamma)
        self.ridge, self.support, self.iterations = ridge, support, iterations
        self._support: Support | None = None
        self.layout: Layout | None = None

    @one_thread()
    def fit(self, corpus: Corpus, reward: RewardModel | None = None) -> Self:
        """Learn from a fitted model's rewards or, without one, from the corpus's own."""
        check_kind(corpus, Corpus)
        if reward is not None:
            check_kind(reward, RewardModel)
            if self._gamma_given and reward.gamma != self.gamma:
                raise DialgymError(
                    f"the reward's gamma is {reward.gamma}, but the agent's is {self.gamma}"
                )
            corpus, self.gamma = reward.relabel(corpus), reward.gamma
        steps = corpus.require_steps()
        if steps.rewards is None:
            raise DialgymError("this corpus holds no rewards: pass a fitted reward model too")
        if (steps.actions == UNMAPPED).all():
            raise DialgymError("LSPI has nothing to learn from: no transition has a known action")
        basis, width = adapt(self._asked, steps), len(steps.layout.actions)
        seen = basis(steps.states)
        if seen.ndim == 1:
            table = cell_values(seen, basis.size, steps, steps.rewards, self.gamma, self.iterations)
            # A last row serves unseen cells, with the actions that are most often best.
            votes = np.bincount(table.argmax(axis=1)[table.max(axis=1) > UNTRIED], minlength=width)
            self.weights, self._support = np.vstack([table, votes]), None
        elif basis.size * width > _MOST_WEIGHTS:
            raise DialgymError(
                f"{basis.size:,} features for each of {width} actions are more than the "
                f"{_MOST_WEIGHTS:,} weights that LSPI fits: pass a smaller basis"
            )
        else:
            features, samples = _with_constant(seen), Samples.of(steps, steps.rewards)
            logged = features[samples.rows], steps.masks[samples.rows], samples.actions
            self._support = Support.fit(*logged, self.support)
            self.weights = self._solve(
                features, self._support.narrow(features, steps.masks), samples
            )
        self.basis, self.layout = basis, steps.layout
        return self

    def train(self, task: Task) -> None:
        self.fit(task.corpus())

    def values(self, observations: Array) -> Floats:
        """Q [n, actions] for a batch of observations. An untried action's is hugely negative."""
        seen = self._see(np.asarray(observations))
        return self.weights[seen] if seen.ndim == 1 else seen @ self.weights

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        if self._support is None:
            return greedy(self.values(observations), masks)
        features = self._see(observations)
        values = features @ self.weights
        allowed = np.ones(values.shape, np.bool_) if masks is None else masks
        return greedy(values, self._support.narrow(features, allowed))

    def _see(self, observations: Array) -> Array:
        check_observations(observations, self._fitted_layout())
        seen = self.basis(observations)
        return seen if seen.ndim == 1 else _with_constant(seen)

    def _solve(self, features: Floats, masks: Bools, samples: Samples) -> Floats:
        """Weights [features, actions], by rounds of LSTD-Q."""
        size, width = features.shape[1], masks.shape[1]
        own = np.zeros((width, size, width, size))
        target = np.zeros((width, size))
        for action, members in rows_by_label(samples.actions):
            block = features[samples.rows[members]].astype(np.float64)
            own[action, :, action] = block.T @ block
            target[action] = samples.rewards[members] @ block
        weights: Floats = np.zeros((size, width))
        tried = np.bincount(samples.actions, minlength=width) > 0

        rows, actions = samples.rows[samples.going_on], samples.actions[samples.going_on]
        reached, allowed = features[rows + 1], masks[rows + 1] & tried
        chosen = np.full(len(rows), -1)
        for _ in range(self.iterations):
            previous, chosen = chosen, greedy(reached @ weights, allowed)
            if len(rows) and (chosen == previous).all():
                break
            matrix = own.copy()
            for pair, members in rows_by_label(actions * width + chosen):
                onward = features[rows[members]].T.astype(np.float64) @ reached[members]
                matrix[pair // width, :, pair % width] -= self.gamma * onward
            square = matrix.reshape(width * size, -1) + self.ridge * np.eye(width * size)
            weights = np.linalg.solve(square, target.ravel()).reshape(width, size).T
        weights[-1, ~tried] = UNTRIED
        return weights

    def _fitted_layout(self) -> Layout:
        if self.layout is None:
            raise DialgymError("this LSPI agent is not fitted: call fit(corpus, reward) first")
        return self.layout

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        layout = astuple(self._fitted_layout())
        state = pack_basis(self.basis) | {"weights": self.weights, "layout": layout}
        state |= self._support._asdict() if self._support else {}
        state["settings"] = {name: vars(self)[name] for name in _SETTINGS}
        arrays = {key: value for key, value in state.items() if isinstance(value, np.ndarray)}
        plain = {key: value for key, value in state.items() if key not in arrays}
        save_arrays(path, _KIND, _VERSION, plain, arrays, overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        plain, arrays = load_arrays(path, _KIND, _VERSION)
        state: dict[str, Any] = plain | arrays
        try:
            basis = unpack_basis(state)
            agent = cls(basis, **state["settings"])
            agent.layout = stored_layout(state["layout"])
            agent.basis, agent.weights = basis, state["weights"]
            if "habits" in state:
                agent._support = Support(state["habits"], state["least"])
            agent.act(blank_observation(agent.layout), None, True)
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise DialgymError(f"{path}: this {_KIND} cannot be read: {error}") from None
        return agent


def _with_constant(features: Floats) -> Floats:
    return np.hstack([features, np.ones((len(features), 1), features.dtype)])
