"""The two Gymnasium wrappers, single and vector, through which any payer pays."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, SupportsFloat, overload

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from dialgym.arrays import Array, Bools
from dialgym.envs.stacks import Layer, attribute, autoreset_mode, holder, on_acts
from dialgym.rewards.payer import Payer, Step
from dialgym.rewards.placing import Lookout, layout_for

_EVERY_ROW = slice(None)
_IDLE = Payer()


class _Adapter(RecordConstructorArgs):
    """What the two have in common. It keeps the env's own reward in `info["original_reward"]`."""

    env: Any

    def _open(self, payer: Payer, count: int, space: gymnasium.Space[Any]) -> None:
        layout = layout_for(payer.layout, self.env) if payer.reads_observations else None
        self.payer = self._paying = payer = copy.copy(payer)
        payer.in_env = True
        self._step = Step(layout, count, space.dtype or np.float32)
        self._masks: Array | None = None
        self._lookout = Lookout.over(self.env, layout)
        payer.open(self._step)

    @property
    def action_masks(self) -> Any:
        """The environment's own method, where it has one."""
        return attribute(self.env, "action_masks")

    @property
    def corrections(self) -> Any:
        """Gives what is owed on earlier dialogues since the last call, if the reward learns."""
        return getattr(self.payer, "corrections", None) or attribute(self.env, "corrections")

    def suspend_payer(self, suspended: bool) -> None:
        """While it is suspended the env's own reward is paid: nothing is rated, learnt or noted."""
        self._paying = _IDLE if suspended else self.payer
        _suspend(self.env, suspended)


class Paid(_Adapter, gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment that pays a payer's rewards, as a batch of one."""

    def __init__(self, env: gymnasium.Env[Any, Any], payer: Payer) -> None:
        RecordConstructorArgs.__init__(self, payer=payer, _disable_deepcopy=True)
        self._wrap(env, payer)

    def _wrap(self, env: gymnasium.Env[Any, Any], payer: Payer) -> None:
        gymnasium.Wrapper.__init__(self, env)
        # On a text env, the payer reads the dialogue as our own parser tracks it from the words.
        tracked = on_acts(env)
        self._follower = None if tracked is env else attribute(env, "new_follower")()
        self._open(payer, 1, tracked.observation_space)
        self._time, self._total = 0, 0.0
        self._view()

    def _view(self) -> None:
        """Quicker ways to write the step's one row: a memoryview takes a third of the time."""
        step = self._step
        self._after = step.after.reshape(-1) if step.layout else None
        observations = (seen.reshape(-1).view(np.uint8) for seen in (step.before, step.after))
        numbers = step.actions, step.own, step.times, step.ended, step.done, step.own_totals
        self._views: list[Any] = [column.data for column in (*observations, *numbers)]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        seen, self._masks = observation, info.get("action_mask")
        if self._follower is not None:
            _, seen, self._masks = self._follower.follow(info["messages"])
        if self._after is not None:
            self._step.before[...] = seen
        self._time, self._total = 0, 0.0
        self._paying.begin(_EVERY_ROW)
        return observation, self._paying.show(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, own, terminated, truncated, info = self.env.step(action)
        step, payer, masks = self._step, self._paying, self._masks
        before, after, actions, owns, times, ended, done, totals = self._views
        seen, self._masks = observation, info.get("action_mask")
        if self._follower is not None:
            action, seen, self._masks = self._follower.follow(info["messages"])
            if action is None and not truncated:  # A search is no turn.
                info.setdefault("original_reward", own)
                return observation, 0.0, False, False, payer.show(info)
            action = self._masks.argmin() if action is None else action
        if self._after is not None:
            self._after[...] = seen
            if self._lookout:
                self._lookout = self._lookout.check(observation)
        actions[0], owns[0], times[0] = action, own, self._time
        self._total += owns[0]
        masked = masks is not None and not masks[action]
        if masked is not step.any_masked:
            step.masked[0] = step.any_masked = masked
        if terminated or truncated:
            ended[0], done[0], totals[0] = terminated, True, self._total
            step.done_rows, step.ending = [0], info
        elif step.done_rows:
            ended[0], done[0], step.done_rows = False, False, []
        reward = payer.pay(step).item()
        if step.facts:
            info.update(step.facts.pop(0))
        before[:] = after
        self._time += 1
        info.setdefault("original_reward", own)
        return observation, reward, terminated, truncated, payer.show(info)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_views": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._view()


class VectorPaid(_Adapter, VectorWrapper):
    """A vector env that pays a payer's rewards, in any autoreset mode.

    A step that only resets earns nothing. What the payer says about an ending goes where the env
    puts its own facts: in `info`, or under SAME_STEP in `info["final_info"]`.
    """

    def __init__(self, env: VectorEnv, payer: Payer) -> None:
        self._wrap(env, payer)

    def _wrap(self, env: VectorEnv, payer: Payer) -> None:
        VectorWrapper.__init__(self, env)
        self._open(payer, env.num_envs, env.single_observation_space)
        self._mode, self._step.vector = autoreset_mode(env), True
        self._rows, self._everyone = np.arange(env.num_envs), np.ones(env.num_envs, np.bool_)
        self._resetting = ~self._everyone

    def get_wrapper_attr(self, name: str) -> Any:
        """The outermost layer's attribute of this name, as single envs offer."""
        return attribute(self, name)

    def has_wrapper_attr(self, name: str) -> bool:
        """Whether any layer has an attribute of this name."""
        return hasattr(holder(self, name), name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        # Read first, as Gymnasium's own vector envs take the mask out of the options.
        fresh = np.asarray((options or {}).get("reset_mask", self._everyone))
        observations, info = self.env.reset(seed=seed, options=options)
        masks = info.get("action_mask")
        if masks is not None and self._masks is not None:
            masks = np.where(fresh[:, None], masks, self._masks)
        self._resetting[fresh] = False
        self._go_on(observations, masks, fresh)
        return observations, self._paying.show(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, own, terminated, truncated, info = self.env.step(actions)
        if self._lookout:
            self._lookout = self._lookout.check(observations)
        step, done = self._step, terminated | truncated
        final = self._mode is AutoresetMode.SAME_STEP and done.any()
        step.ending = ending = info["final_info"] if final else info
        if step.layout is not None:
            step.after[:] = observations
            if final:
                reached = info["final_obs"][done]
                step.after[done] = list(reached) if reached.dtype == object else reached
        step.actions[:], step.ended[:], step.done[:], step.own[:] = actions, terminated, done, own
        step.own_totals += step.own
        step.done_rows = done.nonzero()[0].tolist()
        if self._masks is not None:
            np.logical_not(self._masks[self._rows, step.actions], out=step.masked)
            step.any_masked = bool(np.count_nonzero(step.masked))
        rewards = np.where(self._resetting, 0.0, self._paying.pay(step))
        if step.facts:
            self._tell(ending)
        step.times += 1
        if self._mode is AutoresetMode.NEXT_STEP:
            done, self._resetting = self._resetting, done
        self._go_on(observations, info.get("action_mask"), done)
        info.setdefault("original_reward", own)
        info["_original_reward"] = self._everyone.copy()
        return observations, rewards, terminated, truncated, self._paying.show(info)

    def _go_on(self, observations: Any, masks: Array | None, fresh: Bools) -> None:
        """Note where the next turn starts. The `fresh` rows start new dialogues there."""
        step, self._masks = self._step, masks
        if step.layout is not None:
            step.before[:] = observations
        step.times[fresh] = step.own_totals[fresh] = 0
        self._paying.begin(fresh)

    def _tell(self, ending: dict[str, Any]) -> None:
        """Move the payer's facts into a vector `info`: a column for each, beside its mask."""
        rows, facts = np.array(list(self._step.facts)), list(self._step.facts.values())
        told = ~self._everyone
        told[rows] = True
        for name in facts[0]:
            values = np.array([of_row[name] for of_row in facts])
            ending[name], ending[f"_{name}"] = np.zeros(len(told), values.dtype), told.copy()
            ending[name][rows] = values
        self._step.facts.clear()


@overload
def paid(env: VectorEnv, payer: Payer) -> VectorPaid: ...
@overload
def paid(env: gymnasium.Env[Any, Any], payer: Payer) -> Paid: ...
def paid(env: Layer, payer: Payer) -> Paid | VectorPaid:
    """Make a single or vector env pay this payer's rewards.

    The wrapper's `payer` is a shallow copy, so one payer may be given to any number of envs.
    """
    return VectorPaid(env, payer) if isinstance(env, VectorEnv) else Paid(env, payer)


@contextmanager
def unpaid(env: Layer) -> Iterator[Layer]:
    """The env as it is without its payers, which meanwhile rate, learn and note nothing."""
    while isinstance(env, _Adapter):
        env = env.env
    _suspend(env, True)
    try:
        yield env
    finally:
        _suspend(env, False)


def _suspend(env: Layer, suspended: bool) -> None:
    layer: Any = holder(env, "suspend_payer")
    if isinstance(layer, _Adapter):
        layer.suspend_payer(suspended)
    elif isinstance(layer, SyncVectorEnv):
        for single in layer.envs:
            _suspend(single, suspended)
    elif isinstance(layer, AsyncVectorEnv) and all(layer.call("has_wrapper_attr", "suspend_payer")):
        layer.call("suspend_payer", suspended)
