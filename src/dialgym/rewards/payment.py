"""How a reward model's rewards are paid, in an environment and on a corpus alike."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dialgym.arrays import Bools, Floats, Ints
from dialgym.compiled import bind, kernel
from dialgym.corpus import Transitions
from dialgym.rewards.payer import Payer, Step

if TYPE_CHECKING:
    from dialgym.rewards.model import RewardModel

# Summary states have a few hundred transitions. Continuous ones never repeat, and stop here.
_MOST_REMEMBERED = 20_000


class Kernel(NamedTuple):
    """A model's `turn_rewards` as compiled code, which a wrapper calls with no NumPy in between.

    `function(*parameters, before, actions, after, times, ended, rewards)` writes `rewards` [n].
    `before` and `after` are [n, features], or [n, 1] if they are Discrete. An action may be any
    whole number: one that the model does not know is `UNMAPPED`.
    """

    function: Callable[..., None]
    parameters: tuple[Any, ...] = ()

    def run(self, transitions: Transitions) -> Floats:
        """The rewards of transitions whose shapes and states the caller has checked."""
        contiguous = Transitions._make(map(np.ascontiguousarray, transitions))
        rewards = np.zeros(len(transitions.actions))
        self.function(*self.arguments(contiguous, rewards))
        return rewards

    def arguments(self, transitions: Transitions, rewards: Floats) -> tuple[Any, ...]:
        before, actions, after, times, ended = transitions
        if after.ndim == 1:
            before, after = before.reshape(-1, 1), after.reshape(-1, 1)
        return *self.parameters, before, actions, after, times, ended, rewards


@kernel
def settle(
    cap: float,
    kept: bool,
    deferred: bool,
    gamma: float,
    masked: Bools,
    own: Floats,
    own_totals: Floats,
    times: Ints,
    done: Bools,
    rewards: Floats,
) -> None:
    """The payment rule. It turns the model's rewards r [n] into what is paid, in place.

    paid_t = min(r_t, cap) if the action was masked, and else r_t
             + own_t                  if the environment's own reward is kept
             + γ^−t · Σ_k own_k       if that is deferred, and t is the last turn
    """
    for row in range(len(rewards)):
        if masked[row] and rewards[row] > cap:
            rewards[row] = cap
        if kept:
            rewards[row] += own[row]
        if deferred and done[row]:
            rewards[row] += own_totals[row] * gamma ** -float(times[row])


class ModelPayer(Payer):
    """Pays a fitted reward model's rewards."""

    def __init__(self, model: RewardModel) -> None:
        self.model, self.layout = model, model.layout
        self.reads_observations = model.reads_observations

    def open(self, step: Step) -> None:
        if step.layout is not None:
            self.model = self.model.for_layout(step.layout)
        self._step, self._rewards = step, np.zeros(len(step))
        self._remembered: dict[tuple[Any, ...], float] = {}
        self._kept = self.model.env_reward == "kept"
        vars(self).pop("_calls", None)

    def pay(self, step: Step) -> Floats:
        write, apply_rule = self._calls
        write()
        if step.done_rows or step.any_masked or self._kept:
            apply_rule()
        return self._rewards

    @cached_property
    def _calls(self) -> tuple[Callable[[], None], Callable[[], None]]:
        """One that writes the model's rewards, and one that settles them."""
        model, step, rewards = self.model, self._step, self._rewards
        write: Callable[[], None] = self._recall if len(step) == 1 else self._work_out
        if compiled := _kernel_of(model):
            write = bind(compiled.function, *compiled.arguments(step.transitions, rewards))
        rule = float(model.masked_cap), self._kept, model.env_reward == "deferred", model.gamma
        turn = step.masked, step.own, step.own_totals, step.times, step.done
        return write, bind(settle, *rule, *turn, rewards)

    def _work_out(self) -> None:
        self._rewards[:] = self.model.turn_rewards(self._step.transitions)

    def _recall(self) -> None:
        """NumPy is slow on one row, so each transition is worked out once."""
        step, time = self._step, self._step.times.item()
        when = min(time, 1) if self.model.stationary else time
        before, after = step.before.tobytes(), step.after.tobytes()
        key = before, step.actions.item(), after, when, step.ended.item()
        if (reward := self._remembered.get(key)) is not None:
            self._rewards[0] = reward
            return
        self._work_out()
        if len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[key] = self._rewards.item()


def _kernel_of(model: RewardModel) -> Kernel | None:
    """The model's kernel, unless a subclass has since overridden the rewards that it stands for."""
    for kind in type(model).__mro__:
        if "kernel" in vars(kind):
            return model.kernel()
        if "turn_rewards" in vars(kind):
            break
    return None


def as_payer(reward: Payer | RewardModel) -> Payer:
    """The payer of a fitted model; or the payer itself."""
    return reward if isinstance(reward, Payer) else ModelPayer(reward)
