"""The wrapper that pays any reward model's rewards in a vector environment."""

import copy
from typing import Any

import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Corpus, Layout, Transitions
from dialgym.rewards.model import GAMMA, RewardModel, check_kind
from dialgym.rewards.offline.diffuse import DistanceMinimisation, PotentialShaping
from dialgym.rewards.offline.sparse import Sparse

from .base import FollowingWrapper
from .learnt import fitted


class LearntReward(FollowingWrapper):
    """Pay a fitted model's rewards, and keep the environment's in `info["original_reward"]`.

    It follows the environment's autoreset mode: a step that only resets earns nothing.

    Args:
        env: Any vector environment with the layout that the model was fitted to.
        model: Its γ must be the agent's. Fitting it again later does not change this wrapper.
    """

    def __init__(self, env: VectorEnv, model: RewardModel) -> None:
        RecordConstructorArgs.__init__(self, model=model, _disable_deepcopy=True)
        super().__init__(env)
        check_kind(model, RewardModel)
        model.check_fits(Layout.of(env))
        self.model = copy.deepcopy(model)
        self._rows = np.arange(self.num_envs)
        self._observations: Array = np.empty(0)
        self._times = np.zeros(self.num_envs, np.int64)
        self._deferred = np.zeros(self.num_envs)

    def _begin(self, rows: Bools, observations: Array) -> None:
        self._observations = np.array(observations)
        self._times[rows] = 0
        self._deferred[rows] = 0.0

    def _pay(
        self, actions: Ints, reached: Array, original: Floats, ended: Bools, ending: dict[str, Any]
    ) -> Floats:
        model = self.model
        transitions = Transitions(self._observations, actions, reached, self._times, ended)
        rewards = np.array(model.turn_rewards(transitions), dtype=np.float64)
        if model.masked_cap < np.inf and self._masks is not None:
            masked = self._masks[self._rows, actions] == 0
            np.minimum(rewards, model.masked_cap, out=rewards, where=masked)
        if model.env_reward == "kept":
            rewards += original
        elif model.env_reward == "deferred":
            self._deferred += original
            rewards[self._done] += (
                self._deferred[self._done] * model.gamma ** -self._times[self._done]
            )
        self._times += 1
        return rewards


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
