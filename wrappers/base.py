"""What reward wrappers share: passing masks on, and following a vector env's autoresets."""

from collections.abc import Callable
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
        self._resetting[fresh] = False
        self._begin(fresh, observations)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, original, terminated, truncated, info = self.env.step(actions)
        done, reached, ending = terminated | truncated, observations, info
        if self._mode is AutoresetMode.SAME_STEP and done.any():
            reached, final, ending = (
                observations.copy(),
                info["final_obs"][done],
                info["final_info"],
            )
            reached[done] = list(final) if final.dtype == object else final
        rewards = self._pay(np.asarray(actions, np.int64), reached, original, terminated, ending)
        if self._mode is AutoresetMode.NEXT_STEP:
            rewards[self._resetting] = 0.0
            done, self._resetting = self._resetting, done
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
