"""The wrapper that pays any reward model's rewards, one environment at a time."""

import copy
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from dialgym.arrays import Array
from dialgym.corpus import Corpus, Layout, Transitions
from dialgym.errors import DialgymError
from dialgym.plugins import AnyEnv
from dialgym.rewards.model import GAMMA, RewardModel, check_kind
from dialgym.rewards.offline.diffuse import DistanceMinimisation, PotentialShaping
from dialgym.rewards.offline.sparse import Sparse

from .base import MaskedWrapper

# Summary states have a few hundred transitions. Continuous ones never repeat, and stop here.
_MOST_REMEMBERED = 20_000


class LearntReward(MaskedWrapper):
    """Pay a fitted model's reward, and keep the environment's in `info["original_reward"]`.

    Args:
        env: Any environment with the layout that the model was fitted to.
        model: Its γ must be the agent's. Fitting it again later does not change this wrapper.
    """

    _state: bytes | int | None
    _time: int
    _mask: Array | None
    _deferred: float

    def __init__(self, env: AnyEnv, model: RewardModel) -> None:
        RecordConstructorArgs.__init__(self, model=model, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        check_kind(model, RewardModel)
        layout = Layout.of(env)
        model.check_fits(layout)
        self.model = copy.deepcopy(model)
        self._discrete = layout.discrete
        self._remembered: dict[tuple[Any, ...], float] = {}
        self._action, self._when = np.zeros((2, 1), np.int64)
        self._ended = np.zeros(1, np.bool_)
        self._begin(None, {})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._begin(observation if self._discrete else observation.tobytes(), info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, original, terminated, truncated, info = self.env.step(action)
        model, time, action = self.model, self._time, int(action)
        state = int(observation) if self._discrete else observation.tobytes()
        key = self._state, action, state, time and 1 if model.stationary else time, terminated
        reward = self._remembered.get(key)
        if reward is None:
            reward = self._work_out(key, observation)

        if reward > model.masked_cap and self._mask is not None and not self._mask[action]:
            reward = model.masked_cap
        if model.env_reward == "kept":
            reward += float(original)
        elif model.env_reward == "deferred":
            self._deferred += float(original)
            if terminated or truncated:
                reward += self._deferred * model.gamma**-time

        self._state, self._time, self._mask = state, time + 1, info.get("action_mask")
        info.setdefault("original_reward", original)
        return observation, reward, terminated, truncated, info

    def _begin(self, state: Any, info: dict[str, Any]) -> None:
        self._state, self._time, self._mask = state, 0, info.get("action_mask")
        self._deferred = 0.0

    def _work_out(self, key: tuple[Any, ...], observation: Any) -> float:
        before, self._action[0], after, self._when[0], self._ended[0] = key
        if self._discrete:
            before, after = np.array([before]), np.array([after])
        else:
            before, after = np.frombuffer(before, observation.dtype)[None], observation[None]
        transition = Transitions(before, self._action, after, self._when, self._ended)
        reward = float(self.model.turn_rewards(transition)[0])
        if len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[key] = reward
        return reward


class SparseReward(LearntReward):
    """Hold back the environment's rewards, and pay their sum as `Sparse` does, at the end."""

    def __init__(self, env: AnyEnv, gamma: float = GAMMA) -> None:
        RecordConstructorArgs.__init__(self, gamma=gamma)
        super().__init__(env, Sparse(gamma))


class PotentialShapedReward(LearntReward):
    """Pay `PotentialShaping`, fitted already or to a corpus with these settings."""

    def __init__(self, env: AnyEnv, corpus: Corpus | PotentialShaping, **settings: Any) -> None:
        model = fitted(PotentialShaping, corpus, settings)
        RecordConstructorArgs.__init__(self, corpus=model)
        super().__init__(env, model)


class DistanceMinimisedReward(LearntReward):
    """Pay `DistanceMinimisation`, fitted already or to a corpus with these settings."""

    def __init__(self, env: AnyEnv, corpus: Corpus | DistanceMinimisation, **settings: Any) -> None:
        model = fitted(DistanceMinimisation, corpus, settings)
        RecordConstructorArgs.__init__(self, corpus=model)
        super().__init__(env, model)


def fitted(kind: type[RewardModel], source: object, settings: dict[str, Any]) -> RewardModel:
    """A model of this kind fitted to a corpus, or the model that stands in for that corpus."""
    if isinstance(source, Corpus):
        return kind(**settings).fit(source)
    if not isinstance(source, kind):
        raise DialgymError(
            f"a Corpus or a fitted {kind.__name__} is needed, not a {type(source).__name__}"
        )
    for name, value in settings.items():
        if getattr(source, name, None) != value:
            raise DialgymError(f"this {kind.__name__} was not fitted with {name}={value!r}")
    return source
