"""What reward wrappers share: passing masks on, and following a vector env's autoresets."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from dialgym.arrays import Array, Bools, Floats, Ints


class MaskedWrapper(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Passes `action_masks` on, which Gymnasium's wrappers do not."""

    @property
    def action_masks(self) -> Callable[[], Array]:
        """The environment's own method, where it has one."""
        masks: Callable[[], Array] = self.env.get_wrapper_attr("action_masks")
        return masks


class FollowingWrapper(VectorWrapper, RecordConstructorArgs):
    """Follows each dialogue through the autoresets. A step that only resets earns nothing."""

    def __init__(self, env: VectorEnv) -> None:
        VectorWrapper.__init__(self, env)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._resetting = np.zeros(self.num_envs, np.bool_)
        # For `_pay`: which dialogues this step ended in either way, and what it allowed.
        self._done = np.zeros(self.num_envs, np.bool_)
        self._masks: Array | None = None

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
        self._masks, self._resetting[fresh] = masks, False
        self._begin(fresh, observations)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, original, terminated, truncated, info = self.env.step(actions)
        done = self._done = terminated | truncated
        reached, ending = observations, info
        if self._mode is AutoresetMode.SAME_STEP and done.any():
            reached, ending = observations.copy(), info["final_info"]
            final = info["final_obs"][done]
            reached[done] = list(final) if final.dtype == object else final
        rewards = self._pay(np.asarray(actions, np.int64), reached, original, terminated, ending)
        if self._mode is AutoresetMode.NEXT_STEP:
            rewards[self._resetting] = 0.0
            done, self._resetting = self._resetting, done
        self._masks = info.get("action_mask")
        self._begin(done, observations)
        info.setdefault("original_reward", original)
        info["_original_reward"] = np.ones(self.num_envs, np.bool_)
        return observations, rewards, terminated, truncated, info

    def _begin(self, rows: Bools, observations: Array) -> None:
        """These rows start new dialogues, from their observations."""
        raise NotImplementedError

    def _pay(
        self, actions: Ints, reached: Array, original: Floats, ended: Bools, ending: dict[str, Any]
    ) -> Floats:
        """New rewards for one step. `ending` is where the facts of ended dialogues are."""
        raise NotImplementedError


def one_of(info: Mapping[str, Any], row: int) -> dict[str, Any]:
    """One environment's own part of a vector environment's `info`."""
    return {
        key: one_of(values, row) if isinstance(values, dict) else values[row]
        for key, values in info.items()
        if key[0] != "_" and (f"_{key}" not in info or info[f"_{key}"][row])
    }
