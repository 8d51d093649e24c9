"""A Stable-Baselines3 `VecEnv` around a Gymnasium vector env."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.arrays import Array, Bools
from dialgym.errors import DialgymError, needs_extra

with needs_extra("torch", "SB3VecEnv"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices


class SB3VecEnv(VecEnv):
    """Hands SB3 a vector env, wrapped or not, whose `autoreset_mode` is SAME_STEP.

    Only a dialogue's last step has anything in its `info`. That includes `episode`, as SB3's
    `Monitor` would give it, with the return that the agent was paid.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if envs.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise DialgymError(
                "SB3 resets in the same step: make_vec(..., autoreset_mode='SameStep')"
            )
        self.envs = envs
        self._actions: Array = np.zeros(envs.num_envs, dtype=np.int64)
        self._masks: Array | None = None
        self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, dtype=int)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Array:
        # `seed` has listed consecutive seeds, which is what a vector env makes of the first.
        observations, info = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._masks = info.get("action_mask")
        self._returns[:] = self._lengths[:] = 0
        return np.asarray(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Bools, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._masks, ended = info.get("action_mask"), terminated | truncated
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        rows = np.flatnonzero(ended)
        if len(rows):
            final = {
                name: column[rows].tolist() if column.ndim == 1 else column[rows]
                for name, column in info.get("final_info", {}).items()
                if isinstance(column, np.ndarray) and not name.startswith("_")
            }
            totals = zip(self._returns[rows].tolist(), self._lengths[rows].tolist(), strict=True)
            final["episode"] = [{"r": paid, "l": length, "t": 0.0} for paid, length in totals]
            final["terminal_observation"] = info["final_obs"][rows]
            final["TimeLimit.truncated"] = (~terminated[rows]).tolist()
            for row, *values in zip(rows.tolist(), *final.values(), strict=True):
                infos[row] = dict(zip(final, values, strict=True))
            self._returns[rows] = self._lengths[rows] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Bools:
        if self._masks is None:
            raise AttributeError("the env's info has no action_mask, or it has not been reset")
        allowed: Bools = self._masks != 0
        return allowed

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._holder(attr_name), attr_name)] * self._count(indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if self._count(indices) != self.num_envs:
            raise DialgymError("the envs of a batch share their attributes: set all of them")
        setattr(self._holder(attr_name), attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        result = getattr(self._holder(method_name), method_name)(*args, **kwargs)
        if method_name != "action_masks":
            return [result] * self._count(indices)
        return result if indices is None else result[list(self._get_indices(indices))]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [wrapper_class.__name__ == "Monitor"] * self._count(indices)

    def _holder(self, name: str) -> Any:
        """The outermost layer that has an attribute; else the innermost, which will say so."""
        if name == "action_masks":
            return self
        layer: Any = self.envs
        while not hasattr(layer, name) and hasattr(layer, "env"):
            layer = layer.env
        return layer

    def _count(self, indices: VecEnvIndices) -> int:
        chosen: Sequence[int] = list(self._get_indices(indices))
        return len(chosen)
