"""The wrapper that pays any reward model's rewards in a vector environment."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from dialgym.arrays import Array, Bools, Floats
from dialgym.corpus import Corpus, Layout, Transitions
from dialgym.rewards.diffuse import DistanceMinimisation, PotentialShaping
from dialgym.rewards.model import GAMMA, RewardModel, take_transitions
from dialgym.rewards.sparse import Sparse

from .learnt import fitted


class LearntReward(VectorWrapper, RecordConstructorArgs):
    """Pay a fitted model's rewards, and keep the environment's in `info["original_reward"]`.

    It follows the environment's autoreset mode: a step that only resets earns nothing.

    Args:
        env: Any vector environment with the layout that the model was fitted to.
        model: Its γ must be the agent's. Fitting it again later does not change this wrapper.
    """

    def __init__(self, env: VectorEnv, model: RewardModel) -> None:
        RecordConstructorArgs.__init__(self, model=model, _disable_deepcopy=True)
        VectorWrapper.__init__(self, env)
        model.check_fits(Layout.of(env))
        self.model = copy.deepcopy(model)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._rows = np.arange(self.num_envs)
        self._observations: Array = np.empty(0)
        self._masks: Array | None = None
        self._times = np.zeros(self.num_envs, np.int64)
        self._resetting = np.zeros(self.num_envs, np.bool_)
        self._deferred = np.zeros(self.num_envs)
        self._totals = np.zeros((self.num_envs, 1))  # The first tally sets its width.

    @property
    def action_masks(self) -> Callable[[], Array]:
        """The environment's own method, where it has one."""
        masks: Callable[[], Array] = self.unwrapped.action_masks  # type: ignore[attr-defined]
        return masks

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        # Read first, as Gymnasium's own vector envs take the mask out of the options.
        fresh = (options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_))
        observations, info = self.env.reset(seed=seed, options=options)
        masks = info.get("action_mask")
        if masks is not None and self._masks is not None:
            masks = np.where(fresh[:, None], masks, self._masks)
        self._observations, self._masks = np.array(observations), masks
        self._resetting[fresh] = False
        self._forget(fresh)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, original, terminated, truncated, info = self.env.step(actions)
        done = terminated | truncated
        reached = observations
        if self._mode is AutoresetMode.SAME_STEP and done.any():
            reached, final = observations.copy(), info["final_obs"][done]
            reached[done] = list(final) if final.dtype == object else final
        taken = np.asarray(actions, np.int64)
        if self._mode is AutoresetMode.NEXT_STEP:
            taken = np.where(self._resetting, 0, taken)  # The env ignores these, valid or not.
        transitions = Transitions(self._observations, taken, reached, self._times, terminated)
        rewards = self._pay(transitions, original, done)

        self._observations, self._masks = np.array(observations), info.get("action_mask")
        self._times += 1
        if self._mode is AutoresetMode.NEXT_STEP:
            rewards[self._resetting] = 0.0
            self._forget(self._resetting)
            self._resetting = done
        else:
            self._forget(done)
        info.setdefault("original_reward", original)
        info["_original_reward"] = np.ones(self.num_envs, np.bool_)
        return observations, rewards, terminated, truncated, info

    def _pay(self, transitions: Transitions, original: Floats, done: Bools) -> Floats:
        model = self.model
        rewards = np.array(model.turn_rewards(transitions), dtype=np.float64)
        if model.masked_cap < np.inf and self._masks is not None:
            masked = self._masks[self._rows, transitions.actions] == 0
            np.minimum(rewards, model.masked_cap, out=rewards, where=masked)
        if model.env_reward == "kept":
            rewards += original
        elif model.env_reward == "deferred":
            self._deferred += original
        if model.tallies:
            self._totals = self._totals + model.tally(transitions)
        if (model.tallies or model.env_reward == "deferred") and done.any():
            rows = np.flatnonzero(done)
            owed = self._deferred[rows]
            if model.tallies:
                owed += model.settle(self._totals[rows], take_transitions(transitions, rows))
            rewards[rows] += owed * model.gamma ** -self._times[rows]
        return rewards

    def _forget(self, rows: Bools) -> None:
        self._times[rows] = 0
        self._deferred[rows] = 0.0
        if self.model.tallies:
            self._totals[rows] = 0.0


class SparseReward(LearntReward):
    """Hold back the environment's rewards, and pay their sum as `Sparse` does, at the end."""

    def __init__(self, env: VectorEnv, gamma: float = GAMMA) -> None:
        RecordConstructorArgs.__init__(self, gamma=gamma)
        super().__init__(env, Sparse(gamma))


class PotentialShapedReward(LearntReward):
    """Pay `PotentialShaping`, fitted already or to a corpus with these settings."""

    def __init__(self, env: VectorEnv, corpus: Corpus | PotentialShaping, **settings: Any) -> None:
        model = fitted(PotentialShaping, corpus, settings)
        RecordConstructorArgs.__init__(self, corpus=model)
        super().__init__(env, model)


class DistanceMinimisedReward(LearntReward):
    """Pay `DistanceMinimisation`, fitted already or to a corpus with these settings."""

    def __init__(
        self, env: VectorEnv, corpus: Corpus | DistanceMinimisation, **settings: Any
    ) -> None:
        model = fitted(DistanceMinimisation, corpus, settings)
        RecordConstructorArgs.__init__(self, corpus=model)
        super().__init__(env, model)
