"""Least-squares policy iteration (Lagoudakis and Parr 2003), from one fixed corpus.

With φ(s, a) the features of s in the place of action a, each round evaluates the last policy π:

    (Σ φ(s, a)·(φ(s, a) − γ·φ(s', π(s')))ᵀ + Λ)·w = Σ φ(s, a)·r,    π(s) = argmax_a φ(s, a)·w

The sums run over the corpus's transitions, and the penalty Λ is the inverse of w's prior variance.
"""

from functools import lru_cache
from typing import Self

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import UNMAPPED, Corpus, Layout
from dialgym.corpus.layout import Role, numbered
from dialgym.errors import DialgymError, check_count
from dialgym.plugins import Agent, Task
from dialgym.rewards.features.bases import (
    Basis,
    BasisLike,
    Linear,
    adapt,
    as_basis,
    pack_basis,
    unpack_basis,
)
from dialgym.rewards.inference.values import UNTRIED, Samples, cell_values, greedy, rows_by_label
from dialgym.rewards.model import GAMMA, RewardModel, check_gamma, check_kind
from dialgym.stored import Fields, Format
from dialgym.threads import one_thread

from .credit import credited
from .support import Support

_SETTINGS = ("gamma", "ridge", "support", "iterations", "credit")
_MOST_WEIGHTS = 8000
_PLAIN_RIDGE = 0.01
# Prior variances, over that of the noise, of the parts of a feature's weight and of a constant's:
# the part that all actions share, that which a role's actions share, and an action's own.
_SHARED, _BY_ROLE, _OWN = (0.03, 100.0), (0.004, 0.004), (0.001, 0.004)
_SETTLED = 0.002  # The share of next actions that may still change in the last round.


def _with_its_parts_apart(old: Fields) -> Fields:
    """Version 1 had its basis and its support among the other fields, and gave no credit."""
    basis = {name: value for name, value in old.items() if name.startswith("basis")}
    support = {name: old[name] for name in Support._fields} if "habits" in old else None
    settings = old["settings"] | {"credit": False}
    return old | {"basis": basis, "support": support, "settings": settings}


class LSPI(Agent):
    """Learns Q(s, a), linear in a basis for each action, from a corpus alone.

    It respects masks, and takes an action that the corpus never shows only if no other is allowed.

    Args:
        basis: "one-hot", "linear", "rbf", "tree", a `Basis`, or a function from a batch of
            observations to features [n, k] or whole-numbered cells [n]. By default it is one-hot
            where states are few or Discrete, and linear otherwise.
        gamma: The discount. By default it is the reward model's, or else 0.99.
        ridge: A plain penalty on the weights of features. By default it is 0.01, unless actions
            have slots: then their weights are drawn together, and most strongly within a role.
        support: On features, an action is considered only where the logging policy's chance of it
            is this share of what it is where it was taken. With 0, every allowed action is.
        iterations: The most rounds of policy iteration.
        credit: On cells, move rewards back to the earlier actions that they depend on, where the
            cells hide that. False gives the published method.
    """

    file_format = Format(
        "LSPI agent",
        2,
        {"layout": Layout, "weights": np.ndarray, "support": dict | None}
        | {"settings": dict, "basis": dict},
        {1: _with_its_parts_apart},
    )
    is_greedy = True
    basis: Basis
    weights: Floats

    def __init__(
        self,
        basis: BasisLike = None,
        gamma: float | None = None,
        ridge: float | None = None,
        support: float = 0.3,
        iterations: int = 30,
        credit: bool = True,
    ) -> None:
        check_count("iterations", iterations)
        if not (ridge is None or (isinstance(ridge, int | float) and 0 < ridge < np.inf)):
            raise DialgymError(f"ridge must be a number above 0, not {ridge!r}")
        if not (isinstance(support, int | float) and 0 <= support <= 1):
            raise DialgymError(f"support must be a number from 0 to 1, not {support!r}")
        self._asked, self._gamma_given = as_basis(basis), gamma is not None
        self.gamma = GAMMA if gamma is None else check_gamma(gamma)
        self.ridge, self.support, self.iterations, self.credit = ridge, support, iterations, credit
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
            paid = (
                credited(seen, steps, steps.rewards, self.gamma) if self.credit else steps.rewards
            )
            table = cell_values(seen, basis.size, steps, paid, self.gamma, self.iterations)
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
            supported = self._support.narrow(features, steps.masks)
            self.weights = self._solve(
                features, supported, samples, self._penalty(steps.layout, basis)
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
        self._fitted_layout().check_observations(observations, "this agent")
        seen = self.basis(observations)
        return seen if seen.ndim == 1 else _with_constant(seen)

    def _penalty(self, layout: Layout, basis: Basis) -> Floats:
        """Λ [weights, weights], with the weights of one action together."""
        if self.ridge is None and any(slot for slot, _ in layout.action_roles):
            seen = layout if isinstance(basis, Linear) else numbered(0, basis.size, False)
            return _role_penalty(layout.action_roles, seen.feature_roles)
        return (self.ridge or _PLAIN_RIDGE) * np.eye(len(layout.actions) * (basis.size + 1))

    def _solve(self, features: Floats, masks: Bools, samples: Samples, penalty: Floats) -> Floats:
        """Weights [features, actions], by rounds of LSTD-Q on the system A·w = b."""
        size, width = features.shape[1], masks.shape[1]
        square, b = penalty.copy(), np.zeros((width, size))
        a = square.reshape(width, size, width, size)
        for action, members in rows_by_label(samples.actions):
            phi = features[samples.rows[members]].astype(np.float64)
            a[action, :, action] += phi.T @ phi
            b[action] = samples.rewards[members] @ phi
        tried = np.bincount(samples.actions, minlength=width) > 0

        rows, actions = samples.rows[samples.going_on], samples.actions[samples.going_on]
        reached, allowed = features[rows + 1], masks[rows + 1] & tried

        def lead_to(moved: Ints, chosen: Ints, gamma: float) -> None:
            for pair, members in rows_by_label(actions[moved] * width + chosen[moved]):
                phi = features[rows[moved[members]]].astype(np.float64)
                a[pair // width, :, pair % width] -= gamma * phi.T @ reached[moved[members]]

        # Each round moves only the transitions whose next action has changed.
        chosen = allowed.argmax(axis=1)
        lead_to(np.arange(len(rows)), chosen, self.gamma)
        for _ in range(self.iterations):
            weights: Floats = np.linalg.solve(square, b.ravel()).reshape(width, size).T
            previous, chosen = chosen, greedy(reached @ weights, allowed)
            moved = np.flatnonzero(chosen != previous)
            if len(moved) <= _SETTLED * len(rows):
                break
            lead_to(moved, previous, -self.gamma)
            lead_to(moved, chosen, self.gamma)
        weights[-1, ~tried] = UNTRIED
        return weights

    def _fitted_layout(self) -> Layout:
        if self.layout is None:
            raise DialgymError("this LSPI agent is not fitted: call fit(corpus, reward) first")
        return self.layout

    def to_fields(self) -> Fields:
        return {
            "layout": self._fitted_layout(),
            "weights": self.weights,
            "support": self._support and self._support._asdict(),
            "settings": {name: getattr(self, name) for name in _SETTINGS},
            "basis": pack_basis(self.basis),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        basis, layout = unpack_basis(fields["basis"]), fields["layout"]
        agent = cls(basis, **fields["settings"])
        agent.layout, agent.basis, agent.weights = layout, basis, fields["weights"]
        agent._support = fields["support"] and Support(**fields["support"])
        agent.act(layout.blank_observations(), None, True)
        return agent


@lru_cache(maxsize=2)
def _role_penalty(actions: tuple[Role, ...], features: tuple[Role, ...]) -> Floats:
    """The inverse prior variance of weights that are each the sum of three independent parts.

    Most of a Q-value is the worth of the state, which every transition can teach. And what the
    area's belief is to confirming the area, the food's belief is to confirming the food.
    """
    features = (*features, Role(None, ""))  # The constant.
    parts = [
        (seen, (action.role, seen.role, seen.slot and seen.slot == action.slot), (action, seen))
        for action in actions
        for seen in features
    ]
    constant = np.tile(np.arange(len(features)) == len(features) - 1, len(actions)).astype(int)
    variance = np.zeros((len(parts), len(parts)))
    for keys, spread in zip(zip(*parts, strict=True), (_SHARED, _BY_ROLE, _OWN), strict=True):
        numbers = {key: number for number, key in enumerate(keys)}
        part = np.array([numbers[key] for key in keys])
        variance += np.take(spread, constant) * (part[:, None] == part)
    return np.linalg.inv(variance)


def _with_constant(features: Floats) -> Floats:
    return np.hstack([features, np.ones((len(features), 1), features.dtype)])
