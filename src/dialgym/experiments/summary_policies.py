"""The search for the best policy over a few summary states, which is the yardstick of regret."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.envs.collection import collect
from dialgym.envs.rollout import EnvLike
from dialgym.errors import DialgymError
from dialgym.experiments.run.evaluation import evaluate
from dialgym.plugins import Agent
from dialgym.rewards.features.bases import OneHot

_MOST_STATES = 100
_EXPLORED = 3000
# A change is tried on this many dialogues, and on the next number only if it is still in doubt.
_TRIALS = (2000, 16_000, 64_000)
_DEVIATIONS = 3.0


@dataclass(frozen=True, eq=False)
class SummaryPolicy(Agent):
    """One action for each summary state.

    Attributes:
        states, masks, actions: A row for each state that exploration reached.
    """

    cells: OneHot
    states: Array
    masks: Bools
    actions: Ints

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        return self.actions[self.cells(observations)]


def best_summary_policy(env: EnvLike = "TownInfo-v0", seed: int = 0) -> SummaryPolicy:
    """The policy with the best true score that changing one state's action at a time can find.

    Every candidate meets the same callers. Score the winner on others, with `evaluate`.

    Args:
        env: One with at most 100 distinct observations, which decide its masks.
    """
    steps = collect(env, _EXPLORED, seed).require_steps()
    cells = OneHot().adapted(steps)
    if cells.size > _MOST_STATES:
        raise DialgymError(f"a search covers {_MOST_STATES} states at most, not {cells.size:,}")
    examples = np.unique(cells(steps.states), return_index=True)[1]
    masks = steps.masks[examples]
    first = SummaryPolicy(cells, steps.states[examples], masks, masks.argmax(axis=1))

    @cache
    def scores(actions: tuple[int, ...], dialogues: int) -> Floats:
        policy = replace(first, actions=np.array(actions))
        return evaluate(policy, env, dialogues, seed).outcomes["score"]

    def beats(challenger: tuple[int, ...], holder: tuple[int, ...]) -> bool:
        for dialogues in _TRIALS:
            gains = scores(challenger, dialogues) - scores(holder, dialogues)
            if abs(gains.mean()) >= _DEVIATIONS * gains.std() / np.sqrt(dialogues):
                break
        return bool(gains.mean() > 0)

    best, held = tuple(first.actions.tolist()), set()
    while best not in held:
        held.add(best)
        for state, action in np.argwhere(masks).tolist():
            challenger = (*best[:state], action, *best[state + 1 :])
            best = challenger if beats(challenger, best) else best
    return replace(first, actions=np.array(best))
