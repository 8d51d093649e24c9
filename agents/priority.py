"""The control that never reads the observation: the best fixed order of allowed actions."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.arrays import Array, Bools, Ints
from dialgym.corpus import Layout
from dialgym.errors import DialgymError, check_choice
from dialgym.plugins import Agent, Task
from dialgym.rewards.inference.values import greedy
from dialgym.stored import Format

# Where the search starts, in each task's roles.
_FIRST_ORDER = (
    *("answer", "bye", "alternative", "offer", "request"),
    *("confirm and ask", "ask", "confirm", "close"),
)
_MOST_ENVS = 2048
_ENVS_FOR_A_RIVAL = 16  # In a race's first heat. Each later heat keeps a quarter of them.
_FINALISTS = 4
_LONGEST_HEAT = 100_000  # In steps.


class Priority(Agent):
    """Takes the first action of its order that the mask allows, whatever it observes.

    It finds the order by local search on the task's reward. In each round, orders that are a few
    moves from the best so far race it by successive halving (Karnin et al., 2013), all on the
    same callers. The first round also tries orders drawn at random.

    Args:
        order: Actions or roles, first to last, such as "answer, confirm food, request, offer". A
            role stands for its action on every slot, and whatever is left out comes last. Given
            an order, it does not search.
    """

    file_format = Format("priority agent", 1, {"layout": Layout, "order": tuple[str, ...]})
    gamma = 1.0
    dialogues = 500_000
    is_greedy = True

    def __init__(self, layout: Layout, order: Sequence[str] | str | None = None) -> None:
        self.layout, self._searches = layout, order is None
        known = dict.fromkeys([*(role for _, role in layout.action_roles), *layout.actions])
        if order is None:
            order = [role for role in _FIRST_ORDER if role in known]
        elif isinstance(order, str):
            order = [name.strip() for name in order.split(",")]
        for name in order:
            check_choice("action or role", name, known)
        places = [
            min((order.index(key) for key in (name, role) if key in order), default=len(order))
            for name, (_, role) in zip(layout.actions, layout.action_roles, strict=True)
        ]
        self._order: Ints = np.argsort(places, kind="stable")

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        return cls(layout, **settings)

    @property
    def order(self) -> tuple[str, ...]:
        """The name of every action, from first to last."""
        return tuple(self.layout.actions[action] for action in self._order)

    def for_layout(self, layout: Layout) -> Self:
        """On other slots, each role takes the median place of its actions."""
        if layout.actions == self.layout.actions:
            return self
        roles = np.array([role for _, role in self.layout.action_roles])[self._order]
        places = {str(role): np.median(np.flatnonzero(roles == role)) for role in roles}
        return type(self)(layout, sorted(places, key=places.__getitem__))

    def usual_dialogues(self, layout: Layout) -> int:
        return self.dialogues  # An order is as soon found for a trip as for one search.

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        if masks is None:
            return np.full(len(observations), self._order[0])
        if masks.shape[1] != len(self._order):
            raise DialgymError(f"this order has {len(self._order)} actions, not {masks.shape[1]}")
        return _first_allowed(self._order, masks)

    def train(self, task: Task) -> None:
        if self._searches:
            envs = int(np.clip(task.dialogues // 200, 2, _MOST_ENVS))
            self.search(task.vector_env(envs, AutoresetMode.SAME_STEP), task.dialogues, task.seed)

    def search(self, env: VectorEnv, dialogues: int, seed: int = 0) -> Self:
        """Improve the order for about this many dialogues, in a same-step vector env."""
        self.layout.check_fits(Layout.of(env), "this agent")
        rng = np.random.default_rng(seed)
        track = _Track(env, self.gamma, rng)
        roles = [role for _, role in self.layout.action_roles]
        groups = [self.layout.actions_with(role) for role in dict.fromkeys(roles)]
        count = max(env.num_envs // _ENVS_FOR_A_RIVAL, 2)
        shuffles = (rng.permutation(len(groups)) for _ in range(count // 2))
        rivals = [np.concatenate([groups[k] for k in shuffle]) for shuffle in shuffles]
        winners = [self._order]
        while track.held < 0.7 * dialogues:
            rivals += [_moved(self._order, groups, rng) for _ in range(4 * count)]
            rivals = track.distinct([self._order, *rivals])[:count]
            self._order, *rivals = finalists = track.race(rivals)
            winners = finalists[:2] + winners
            rivals = [_moved(rival, groups, rng) for rival in rivals for _ in range(count // 16)]
        # A round's winner may owe something to luck, so the winners race one another.
        self._order = track.race(track.distinct(winners)[:count], until=dialogues)[0]
        return self


def _first_allowed(order: Ints, masks: Bools) -> Ints:
    actions: Ints = order[masks[:, order].argmax(axis=1)]
    return actions


def _moved(order: Ints, groups: list[Ints], rng: np.random.Generator) -> Ints:
    """The order after a move or a few, each of one action or of a whole role, to any place."""
    keys = np.argsort(order).astype(np.float64)
    for _ in range(rng.geometric(0.5)):
        moving = groups[rng.integers(len(groups))] if rng.random() < 0.5 else rng.choice(order)
        keys[moving] = rng.uniform(-1, len(order))
    return np.argsort(keys, kind="stable")


class _Track:
    """Races orders in a vector env, and counts the dialogues that this takes."""

    def __init__(self, env: VectorEnv, gamma: float, rng: np.random.Generator) -> None:
        self.env, self.gamma, self.rng, self.held = env, gamma, rng, 0
        self._masks: Bools | None = None  # Some of those that the latest heat met.

    def distinct(self, orders: list[Ints]) -> list[Ints]:
        """The first of each set of orders that act alike."""
        found: dict[bytes, Ints] = {}
        for order in orders:
            acts = order if self._masks is None else _first_allowed(order, self._masks)
            found.setdefault(acts.tobytes(), order)
        return list(found.values())

    def race(self, orders: list[Ints], until: float = 0) -> list[Ints]:
        """The finalists, best first. They run on until this many dialogues have been held.

        The first order is the one to beat, and runs in every heat.
        """
        running, totals, each = np.arange(len(orders)), np.zeros(len(orders)), 1
        while True:
            totals[running] += self._heat(np.array(orders)[running], each)
            running = running[np.argsort(-totals[running], kind="stable")]
            if len(running) <= _FINALISTS and self.held >= until:
                return [orders[k] for k in running]
            kept = max(len(running) // 4, _FINALISTS) - 1
            running, each = np.append(0, running[running > 0][:kept]), min(2 * each, 8)

    def _heat(self, orders: Ints, each: int) -> Array:
        """Each order's total return on the same callers, with `each` dialogues in each env."""
        rows = np.arange(self.env.num_envs)
        callers, runner = np.divmod(rows, len(orders))
        precedence = -orders.argsort(axis=1).astype(np.float32)[runner]  # [envs, actions]
        left = np.where(callers < len(rows) // len(orders), each, 0)
        returns, discount, met = np.zeros(len(rows)), np.ones(len(rows)), []
        _, info = self.env.reset(seed=(self.rng.integers(2**31) + callers).tolist())
        for _ in range(_LONGEST_HEAT):
            masks = info.get("action_mask", np.ones(precedence.shape, np.int8)) != 0
            met.append(masks[: 8 * len(orders)])
            _, rewards, terminated, truncated, info = self.env.step(greedy(precedence, masks))
            ended = terminated | truncated
            returns += (left > 0) * discount * rewards
            discount = np.where(ended, 1.0, self.gamma * discount)
            left -= ended
            self.held += int(ended.sum())
            if left.max() <= 0:
                self._masks = np.unique(np.concatenate(met), axis=0)
                return np.bincount(runner, returns)
        raise DialgymError("a dialogue never ended: give the env a TimeLimit")
