"""GP-SARSA (Gašić and Young, 2014), in weight space."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import compiled
from dialgym.corpus import Layout
from dialgym.errors import DialgymError, check_count
from dialgym.files import PathLike, load_arrays, save_arrays
from dialgym.plugins import Agent, AnyEnv, Task
from dialgym.rewards.model import check_gamma

if TYPE_CHECKING:
    from dialgym.rewards.online.active import Corrections

_KIND, _VERSION = "GP-SARSA agent", 1
_MOST_COVARIANCES = 100_000_000
# Of a remembered turn: `share` is how much of its dialogue's last reward its return holds.
_TURN = np.dtype([("dialogue", np.int64), ("action", np.int64), ("share", np.float64)])


class GPSarsa(Agent):
    """Q-values with a Gaussian-process posterior, which explores where it is unsure.

    The kernel is linear in the observation, plus a constant, times a delta on actions. Under
    Engel's noise model that GP is exactly one Bayesian linear regression on returns for each
    action, so nothing is sparsified and a turn's cost does not grow. PyDial's settings are
    `prior=1, exploration=3`; the defaults serve more callers on the way to as good a policy.

    Args:
        layout: `Layout.of(env)`.
        noise: The standard deviation of a return about its Q-value.
        prior: The kernel's scale: the standard deviation of each weight before any dialogue.
        exploration: Actions are drawn from Q-values with their deviation scaled by this.
        memory: How many of the latest turns `relabel` can still reach.
    """

    def __init__(
        self,
        layout: Layout,
        seed: int | None = 0,
        gamma: float = 1.0,
        noise: float = 5.0,
        prior: float = 1.5,
        exploration: float = 1.0,
        memory: int = 20_000,
    ) -> None:
        check_gamma(gamma)
        check_count("memory", memory)
        if not (noise > 0 and prior > 0 and exploration >= 0):
            raise DialgymError("noise and prior must be above 0, and exploration 0 or more")
        actions, width = len(layout.actions), len(layout.features) + 1
        if actions * width**2 > _MOST_COVARIANCES:
            raise DialgymError(f"{layout} are too many for GP-SARSA: try ppo or dqn")
        self.layout, self.gamma, self.noise, self.exploration = layout, gamma, noise, exploration
        self.rng = np.random.default_rng(seed)
        self.covariance = np.tile(prior**2 * np.eye(width), (actions, 1, 1))
        self.evidence = np.zeros((actions, width))  # Sums of features times returns, over noise².
        self.weights = np.zeros((actions, width))
        self._turns = np.zeros(memory, _TURN)
        self._inputs = np.zeros((memory, width), np.float32)
        self._remembered = 0

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        return cls(layout, seed, **settings)

    def posterior(self, observations: ArrayLike) -> tuple[Floats, Floats]:
        """The mean and variance of Q, each [rows, actions], for a batch of observations."""
        inputs = self._encode(observations)
        return inputs @ self.weights.T, np.einsum("ni,aij,nj->na", inputs, self.covariance, inputs)

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        inputs = self._encode(observations)
        shape = len(inputs), len(self.weights)
        if masks is None:
            masks = np.ones(shape, np.bool_)
        elif masks.shape != shape:
            raise DialgymError(f"masks must have shape {shape}, not {masks.shape}")
        draws = np.zeros(shape) if deterministic else self.rng.normal(0, self.exploration, shape)
        return _best_actions(self.weights, self.covariance, inputs, masks, draws)

    def train(self, task: Task) -> None:
        self.learn(task.env(), task.dialogues, task.seed)

    def learn(self, env: AnyEnv, dialogues: int, seed: int | None = None) -> Self:
        """Hold this many dialogues, learning after each.

        Under an on-line reward it skips the dialogues marked `discard`, and takes up the
        reward's corrections to earlier ones.
        """
        self.layout.check_fits(Layout.of(env), "this agent")
        corrects = env.has_wrapper_attr("corrections")
        corrections = env.get_wrapper_attr("corrections") if corrects else lambda: None
        for held in range(dialogues):
            observation, info = env.reset(seed=None if held else seed)
            states, actions, rewards = [observation], [], []
            terminated = truncated = False
            while not (terminated or truncated):
                mask = info.get("action_mask")
                masks = None if mask is None else mask[None].astype(np.bool_)
                action = int(self.act(np.asarray(observation)[None], masks, False)[0])
                observation, reward, terminated, truncated, info = env.step(action)
                states.append(observation)
                actions.append(action)
                rewards.append(float(reward))
            if not info.get("discard"):
                self.learn_dialogue(states, actions, rewards, terminated, info.get("dialogue"))
            self.relabel(corrections())
        return self

    def learn_dialogue(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        terminated: bool = True,
        number: int | None = None,
    ) -> None:
        """Learn from one dialogue of T actions and rewards, and T + 1 states.

        Args:
            terminated: If it was cut short instead, its return is completed from the Q-values.
            number: The reward's number for it, if `relabel` may follow. Number 0 means a new
                reward, so the dialogues of the last one are forgotten.
        """
        inputs, taken = self._encode(states), np.asarray(actions, dtype=np.int64)
        paid = np.array(rewards, dtype=np.float64)
        if not (paid.shape == taken.shape == (len(inputs) - 1,) and len(taken)):
            raise DialgymError("a dialogue has T actions, T rewards and T + 1 states, for T >= 1")
        if taken.min() < 0 or taken.max() >= len(self.weights):
            raise DialgymError(f"actions must be from 0 to {len(self.weights) - 1}")
        if not np.isfinite(paid.sum() + inputs.sum()):
            raise DialgymError("rewards and states must be finite numbers")
        if not terminated:
            # The last action stands in for the next, as some of the others may be masked.
            paid[-1] += self.gamma * inputs[-1] @ self.weights[taken[-1]]
        _observe(
            self.weights,
            self.covariance,
            self.evidence,
            inputs,
            taken,
            paid,
            self.gamma,
            self.noise,
        )
        if number is not None:
            self._remember(inputs[:-1], taken, number)

    def relabel(self, corrections: Corrections | None) -> None:
        """Become what it would be had those dialogues' last rewards been corrected all along."""
        if corrections is not None:
            turns = self._turns[: self._remembered]
            changes = corrections.changes / self.noise**2
            _correct(self.evidence, turns, self._inputs, corrections.first, changes)
            self.weights = np.einsum("aij,aj->ai", self.covariance, self.evidence)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        settings = {
            "layout": asdict(self.layout),
            "gamma": self.gamma,
            "noise": self.noise,
            "exploration": self.exploration,
            "memory": len(self._turns),
            "remembered": self._remembered,
            "rng": json.dumps(self.rng.bit_generator.state),
        }
        arrays = {
            "covariance": self.covariance,
            "evidence": self.evidence,
            "weights": self.weights,
            "turns": self._turns[: self._remembered],
            "inputs": self._inputs[: self._remembered],
        }
        save_arrays(path, _KIND, _VERSION, settings, arrays, overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        settings, arrays = load_arrays(path, _KIND, _VERSION)
        try:
            names, remembered, rng = map(settings.pop, ("layout", "remembered", "rng"))
            layout = Layout(tuple(names["actions"]), tuple(names["features"]), names["discrete"])
            agent = cls(layout, **settings)
            agent.rng.bit_generator.state = json.loads(rng)
            agent._remembered = remembered
            # Copying into place checks every shape, which the compiled code does not.
            agent.covariance[:], agent.evidence[:] = arrays["covariance"], arrays["evidence"]
            agent.weights[:] = arrays["weights"]
            agent._turns[:remembered] = arrays["turns"]
            agent._inputs[:remembered] = arrays["inputs"]
            np.ravel_multi_index([agent._turns["action"]], [len(layout.actions)])
        except (KeyError, TypeError, ValueError):
            raise DialgymError(f"{path}: this {_KIND} is damaged") from None
        return agent

    def _encode(self, observations: ArrayLike) -> Floats:
        """Observations as vectors, with a last entry of 1."""
        given, width = np.asarray(observations), self.weights.shape[1]
        if given.shape[1:] != (() if self.layout.discrete else (width - 1,)):
            raise DialgymError(f"observations of shape {given.shape[1:]} do not fit {self.layout}")
        inputs = np.zeros((len(given), width), np.float32)
        if self.layout.discrete:
            inputs[np.arange(len(given)), given] = 1.0
        else:
            inputs[:, :-1] = given
        inputs[:, -1] = 1.0
        return inputs

    def _remember(self, inputs: Floats, actions: Ints, number: int) -> None:
        if number == 0:
            self._remembered = 0
        _record(self._turns, self._inputs, self._remembered, inputs, actions, number, self.gamma)
        self._remembered += len(actions)


@compiled
def _best_actions(
    weights: Floats, covariance: Floats, inputs: Floats, masks: Bools, draws: Floats
) -> Ints:
    """The allowed action whose Q-value, moved by `draws` deviations, is highest in each row."""
    chosen = np.zeros(len(inputs), np.int64)
    for row, x in enumerate(inputs):
        active, best = np.flatnonzero(x), -np.inf
        for action in np.flatnonzero(masks[row]):
            mean = variance = 0.0
            for i in active:
                mean += x[i] * weights[action, i]
                if draws[row, action]:
                    for j in active:
                        variance += covariance[action, i, j] * x[i] * x[j]
            value = mean + draws[row, action] * np.sqrt(max(variance, 0.0))
            if value > best:
                chosen[row], best = action, value
    return chosen


@compiled
def _observe(
    weights: Floats,
    covariance: Floats,
    evidence: Floats,
    inputs: Floats,
    actions: Ints,
    rewards: Floats,
    gamma: float,
    noise: float,
) -> None:
    """Condition on each turn's return, with one rank-one update."""
    width, gained = inputs.shape[1], 0.0
    for turn in range(len(actions) - 1, -1, -1):
        gained = rewards[turn] + gamma * gained
        x, action = inputs[turn], actions[turn]
        gain = np.zeros(width)
        for k in np.flatnonzero(x):
            evidence[action, k] += gained / noise**2 * x[k]
            for j in range(width):
                gain[j] += covariance[action, k, j] * x[k]
        spread = np.sqrt(noise**2 + (gain * x).sum())
        gain /= spread
        weights[action] += gain * (gained - (weights[action] * x).sum()) / spread
        for i in range(width):
            for j in range(width):
                covariance[action, i, j] -= gain[i] * gain[j]


@compiled
def _record(
    turns: Array, kept: Floats, start: int, inputs: Floats, actions: Ints, number: int, gamma: float
) -> None:
    """Write a dialogue's turns over the oldest ones remembered."""
    for turn in range(len(actions)):
        row = (start + turn) % len(turns)
        kept[row] = inputs[turn]
        turns[row].dialogue, turns[row].action = number, actions[turn]
        turns[row].share = gamma ** (len(actions) - 1 - turn)


@compiled
def _correct(evidence: Floats, turns: Array, inputs: Floats, first: int, changes: Floats) -> None:
    for row, turn in enumerate(turns):
        if first <= turn.dialogue < first + len(changes):
            change = turn.share * changes[turn.dialogue - first]
            for i in range(inputs.shape[1]):
                evidence[turn.action, i] += change * inputs[row, i]
