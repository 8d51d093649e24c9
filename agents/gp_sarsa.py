"""GP-SARSA (Gašić and Young, 2014), in weight space."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.errors import DialgymError, check_count
from dialgym.plugins import Agent, AnyEnv, Task
from dialgym.rewards.model import check_gamma
from dialgym.stored import Fields, Format

from . import gp_regression as regression
from .thompson import chance_of_greatest

if TYPE_CHECKING:
    from dialgym.rewards.online.active import Corrections

_NOISE, _PRIOR = 5.0, 1.5
_LATE, _EARLY = 1.5, 700  # By default the n-th dialogue has σ² = noise² · (_LATE + _EARLY / n).
_MOST_COVARIANCES = 100_000_000


def _with_a_fixed_scale(old: Fields) -> Fields:
    """Version 1 always had one, and remembered no returns."""
    turns = np.zeros(len(old["turns"]), regression.TURN)
    turns[["dialogue", "action", "share"]] = old["turns"]
    turns["sigma"], scale = old["noise"], regression.first_scale()
    return old | {"adapts": False, "scale": scale, "turns": turns, "rng": json.loads(old["rng"])}


class GPSarsa(Agent):
    """Q-values with a Gaussian-process posterior, which explores where it is unsure.

    The kernel is linear in the observation, plus a constant, times a delta on actions. Under
    Engel's noise model that GP is exactly one Bayesian linear regression on returns for each
    action, so nothing is sparsified and a turn's cost does not grow.

    By default the noise and the prior follow the mean and the deviation of the returns so far, so
    it learns the same policy whatever the reward's unit, and whatever constant ends each dialogue.
    And early dialogues count as noisier, since the policy that earned their returns has changed.
    Giving `noise` or `prior` fixes both in the reward's own unit, with a prior mean of 0, as
    published. PyDial's settings are `prior=1, exploration=3`.

    Args:
        layout: `Layout.of(env)`.
        noise: σ, the deviation of a return about its Q-value; 5 if only `prior` is given.
        prior: s, the deviation of each weight before any dialogue; 1.5 if only `noise` is given.
        exploration: Actions are drawn from Q-values with their deviation scaled by this.
        memory: How many of the latest turns `relabel` can still reach.
    """

    file_format = Format(
        "GP-SARSA agent",
        2,
        {"layout": Layout, "adapts": bool, "memory": int, "remembered": int, "rng": dict}
        | dict.fromkeys(("gamma", "noise", "exploration"), float)
        | dict.fromkeys(("covariance", "evidence", "weights", "scale"), np.ndarray)
        | dict.fromkeys(("turns", "inputs"), np.ndarray),
        {1: _with_a_fixed_scale},
    )

    def __init__(
        self,
        layout: Layout,
        seed: int | None = 0,
        gamma: float = 1.0,
        noise: float | None = None,
        prior: float | None = None,
        exploration: float = 1.0,
        memory: int = 20_000,
    ) -> None:
        check_count("memory", memory)
        self._adapts = noise is None and prior is None
        noise, prior = _NOISE if noise is None else noise, _PRIOR if prior is None else prior
        if not (noise > 0 and prior > 0 and exploration >= 0):
            raise DialgymError("noise and prior must be above 0, and exploration 0 or more")
        actions, width = len(layout.actions), len(layout.features) + 1
        if actions * width**2 > _MOST_COVARIANCES:
            raise DialgymError(f"{layout} are too many for GP-SARSA: try ppo or dqn")
        self.layout, self.gamma, self.rng = layout, check_gamma(gamma), np.random.default_rng(seed)
        self.noise, self.exploration = float(noise), float(exploration)
        self.covariance = np.tile(float(prior) ** 2 * np.eye(width), (actions, 1, 1))  # Σ
        self.evidence = np.zeros((actions, width))  # b
        self.weights = np.zeros((actions, width))
        self._scale = regression.first_scale()
        self._turns = np.zeros(memory, regression.TURN)
        self._inputs = np.zeros((memory, width), np.float32)
        self._remembered = 0

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        return cls(layout, seed, **settings)

    def posterior(self, observations: ArrayLike) -> tuple[Floats, Floats]:
        """The mean and variance of Q, each [rows, actions], for a batch of observations."""
        x = self._encode(observations)
        variances = np.einsum("ni,aij,nj->na", x, self.covariance, x)
        return x @ self.weights.T, self._unit**2 * variances

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        x = self._encode(observations)
        shape = len(x), len(self.weights)
        if masks is None:
            masks = np.ones(shape, np.bool_)
        elif masks.shape != shape:
            raise DialgymError(f"masks must have shape {shape}, not {masks.shape}")
        draws = np.zeros(shape) if deterministic else self.rng.standard_normal(shape)
        boldness = 0.0 if deterministic else self.exploration * self._unit
        return regression.best_actions(self.weights, self.covariance, x, masks, draws, boldness)

    def action_probability(
        self, observation: Array, mask: Bools, action: int, deterministic: bool
    ) -> float:
        if deterministic or not self.exploration:
            return 1.0
        x, boldness = self._encode(observation[None])[0], self.exploration * self._unit
        mu, sigma = self.weights[mask] @ x, boldness * np.sqrt(self.covariance[mask] @ x @ x)
        return chance_of_greatest(mu, sigma, int(mask[:action].sum()))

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
        unmasked, draws = np.ones(len(self.weights), np.int8), np.zeros(len(self.weights))
        step, draw, discrete = env.step, self.rng.standard_normal, self.layout.discrete
        for held in range(dialogues):
            observation, info = env.reset(seed=None if held else seed)
            states, actions, rewards = [observation], [], []
            model = self.weights, self.covariance, self.exploration * self._unit
            terminated = truncated = False
            while not (terminated or truncated):
                x = self._encode([observation])[0, :-1] if discrete else observation
                action = regression.best_action(
                    *model, x, info.get("action_mask", unmasked), draw(out=draws)
                )
                observation, reward, terminated, truncated, info = step(action)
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
        x, taken = self._encode(states), np.asarray(actions, dtype=np.int64)
        gained = np.array(rewards, dtype=np.float64)
        if not (gained.shape == taken.shape == (len(x) - 1,) and len(taken)):
            raise DialgymError("a dialogue has T actions, T rewards and T + 1 states, for T >= 1")
        regression.check_turns(x, taken, gained, len(self.weights))
        if not terminated:
            # The last action stands in for the next, as some of the others may be masked.
            gained[-1] += self.gamma * x[-1] @ self.weights[taken[-1]]
        posterior, sigma = (self.weights, self.covariance, self.evidence, self._scale), self.noise
        if self._adapts:
            sigma *= (_LATE + _EARLY / (self._scale["dialogues"].item() + 1)) ** 0.5
        regression.observe(*posterior, x, taken, gained, self.gamma, sigma)
        if self._adapts:
            regression.rescale(*posterior, _PRIOR)
        if number is not None:
            memory, start = (self._turns, self._inputs), self._remembered if number else 0
            regression.record(*memory, start, x, taken, gained, number, self.gamma, sigma)
            self._remembered = start + len(taken)

    def relabel(self, corrections: Corrections | None) -> None:
        """Become what it would be had those dialogues' last rewards been corrected all along."""
        if corrections is not None:
            turns, (first, changes) = self._turns[: self._remembered], corrections
            regression.correct(self.evidence, self._scale, turns, self._inputs, first, changes)
            self.weights = (self.covariance @ self.evidence[..., None])[..., 0]
            if self._adapts:
                regression.rescale(
                    self.weights, self.covariance, self.evidence, self._scale, _PRIOR
                )

    def to_fields(self) -> Fields:
        public = ("layout", "gamma", "noise", "exploration", "covariance", "evidence", "weights")
        return {name: getattr(self, name) for name in public} | {
            "adapts": self._adapts,
            "scale": self._scale,
            "memory": len(self._turns),
            "remembered": self._remembered,
            "turns": self._turns[: self._remembered],
            "inputs": self._inputs[: self._remembered],
            "rng": self.rng.bit_generator.state,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        settings = {name: fields[name] for name in ("gamma", "noise", "exploration", "memory")}
        agent, remembered = cls(fields["layout"], **settings), fields["remembered"]
        agent.rng.bit_generator.state = fields["rng"]
        agent._adapts, agent._remembered = fields["adapts"], remembered
        # Copying into place checks every shape, which the compiled code does not.
        agent.covariance[:], agent.evidence[:] = fields["covariance"], fields["evidence"]
        agent.weights[:], agent._scale[:] = fields["weights"], fields["scale"]
        agent._turns[:remembered], agent._inputs[:remembered] = fields["turns"], fields["inputs"]
        actions = agent._turns["action"]
        if actions.min() < 0 or actions.max() >= len(agent.weights):
            raise ValueError("it remembers an action that it does not have")
        return agent

    @property
    def _unit(self) -> float:
        return float(self._scale["unit"].item())

    def _encode(self, observations: ArrayLike) -> Floats:
        """x [rows, features + 1]: observations as vectors, with a last entry of 1."""
        given = np.asarray(observations)
        self.layout.check_observations(given, "this agent")
        x = np.zeros((len(given), self.weights.shape[1]), np.float32)
        if self.layout.discrete:
            x[np.arange(len(given)), given] = 1.0
        else:
            x[:, :-1] = given
        x[:, -1] = 1.0
        return x
