"""A Stable-Baselines3 `VecEnv` around a Gymnasium vector env."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.arrays import Array, Bools, Ints
from dialgym.envs.stacks import autoreset_mode, holder
from dialgym.errors import DialgymError, needs_extra

with needs_extra("torch", "SB3VecEnv"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices


class SB3VecEnv(VecEnv):
    """Hands SB3 a vector env, wrapped or not, whose `autoreset_mode` is SAME_STEP.

    Only a dialogue's last step has anything in its `info`. That includes `episode`, as SB3's
    `Monitor` would give it, with the return that the agent was paid.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if autoreset_mode(envs) != AutoresetMode.SAME_STEP:
            raise DialgymError(
                "SB3 resets in the same step: make_vec(..., autoreset_mode='SameStep')"
            )
        self.envs = envs
        self._actions: Array = np.zeros(envs.num_envs, dtype=np.int64)
        self._masks: Array | None = None
        self._started = False
        self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, dtype=int)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Array:
        # `seed` has listed consecutive seeds, which is what a vector env makes of the first.
        seed, shared = self._seeds[0], self._options[0]
        observations, info = self.envs.reset(seed=seed, options=dict(shared) or None)
        self._masks, self._started = info.get("action_mask"), True
        for row, options in enumerate(self._options):
            if not data_equivalence(options, shared, exact=True):
                alone = {"reset_mask": np.arange(self.num_envs) == row}
                observations, info = self.envs.reset(seed=seed, options=options | alone)
                if self._masks is not None:
                    self._masks[row] = info["action_mask"][row]
        self._reset_seeds()
        self._reset_options()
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
            _deal(info.get("final_info", {}), rows, infos)
            for row in rows.tolist():
                episode = {"r": self._returns.item(row), "l": self._lengths.item(row), "t": 0.0}
                infos[row]["episode"] = episode
                infos[row]["terminal_observation"] = info["final_obs"][row]
                infos[row]["TimeLimit.truncated"] = not terminated[row]
            self._returns[rows] = self._lengths[rows] = 0
        return observations, rewards.astype(np.float32), ended, infos

    @property
    def action_masks(self) -> Callable[[], Bools]:
        """Gives the allowed actions. Only an env whose `info` has masks has this attribute."""
        if not self._started:  # SB3 may ask before its first reset.
            self._masks, self._started = self.envs.reset()[1].get("action_mask"), True
        if self._masks is None:
            raise AttributeError("the env's info has no action_mask")
        return lambda: np.array(self._masks, np.bool_)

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
        return self if name == "action_masks" else holder(self.envs, name)

    def _count(self, indices: VecEnvIndices) -> int:
        return len(list(self._get_indices(indices)))


def _deal(
    columns: Mapping[str, Any],
    rows: Ints,
    infos: Sequence[dict[str, Any]] | Mapping[int, dict[str, Any]],
) -> None:
    """Give each of these rows its own part of a vector env's `info`."""
    for name, column in columns.items():
        if name.startswith("_"):
            continue
        told = rows[columns[f"_{name}"][rows]] if f"_{name}" in columns else rows
        if isinstance(column, dict):
            _deal(column, told, {row: infos[row].setdefault(name, {}) for row in told.tolist()})
        elif isinstance(column, np.ndarray):
            values = column[told].tolist() if column.ndim == 1 else column[told]
            for row, value in zip(told.tolist(), values, strict=True):
                infos[row][name] = value
