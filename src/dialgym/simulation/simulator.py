"""A batch of simulated dialogues: its arrays, and the call that advances them."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from dialgym.arrays import Bools
from dialgym.compiled import entry_point
from dialgym.errors import DialgymError
from dialgym.simulation.channel import MAX_HYPOTHESES
from dialgym.simulation.mind import WISH
from dialgym.simulation.turn import ACT, SAY, SPEECH, WAIT, Batch, compile_turn
from dialgym.simulation.world import World
from dialgym.tracking.tracker import SLOT

_ROWS_FOR_A_THREAD = 2048  # Fewer are done sooner than a thread wakes.


class Simulator:
    """Dialogues side by side in one world. Write `batch.actions`, call `step`, read `batch`.

    Attributes:
        step: Takes a turn in each dialogue, or begins it anew if it has ended. It returns how many
            ended, or -1 if an action was out of range.
    """

    step: Callable[[], int]

    def __init__(self, world: World, size: int) -> None:
        summary = world.summary
        slots, counts = (size, world.slot_count), world.prices.shape[1]
        self.world = world
        self.batch = Batch(
            states=np.zeros(size, summary.view.tracker.state),
            slots=np.zeros(slots, SLOT),
            minds=np.zeros(size, world.task.mind),
            wishes=np.zeros(slots, WISH),
            speech=np.zeros(size, SPEECH),
            system=np.zeros((size, summary.most_acts), dtype=np.int64),
            said=np.zeros((size, summary.most_acts), dtype=np.int64),
            heard=np.zeros((size, MAX_HYPOTHESES * summary.most_acts), dtype=np.int64),
            actions=np.zeros(size, dtype=np.int64),
            observations=np.zeros((size, len(summary.highest)), dtype=np.float32),
            masks=np.zeros((size, len(summary.actions)), dtype=np.int8),
            rewards=np.zeros(size),
            ended=np.ones(size, dtype=np.bool_),
            counts=np.zeros((size, counts), dtype=np.int64),
            scores=np.zeros(size),
            outcomes=np.zeros((counts, size), dtype=np.int64),
        )
        self._bind()

    def seed(self, seeds: Sequence[int], rows: Bools | slice = slice(None)) -> None:
        self.batch.minds["seed"][rows] = [seed % 2**64 for seed in seeds]

    def give_goal(self, goal: Mapping[str, Any], rows: Bools | slice = slice(None)) -> None:
        """Have the next callers in these rows want this."""
        if not isinstance(goal, Mapping):
            raise DialgymError(f"a goal maps slots to values, unlike {goal!r}")
        self.world.write_goal(goal, self.batch, rows)
        self.batch.minds["goal_given"][rows] = True

    def say(self, codes: Sequence[int]) -> bool:
        """Have the first dialogue's system say these coded acts, and return whether it ended."""
        batch = self.batch
        batch.system[0, : len(codes)], batch.speech["system_count"][0] = codes, len(codes)
        return bool(self._advance(0, 1, SAY))

    def _bind(self) -> None:
        world, size = self.world, len(self.batch.ended)
        arguments = self.batch, world.rules, world.prices, world.catalogue, world.user, world.noise
        advance = entry_point(compile_turn(world.task), *arguments, 0, size, ACT)
        self._advance = partial(advance, *arguments)
        #: Begins anew the dialogues that are marked as ended.
        self.begin: Callable[[], int] = partial(self._advance, 0, size, WAIT)
        threads = min(numba.config.NUMBA_NUM_THREADS, size // _ROWS_FOR_A_THREAD)
        self._shares = [*pairwise(np.linspace(0, size, threads + 1, dtype=int).tolist())]
        self.step = self._step_in_threads if threads > 1 else partial(self._advance, 0, size, ACT)

    def _step_in_threads(self) -> int:
        actions = self.batch.actions
        if actions.min() < 0 or actions.max() >= self.batch.masks.shape[1]:
            return -1
        pool = _pool(os.getpid())
        others = [pool.submit(self._advance, *share, ACT) for share in self._shares[1:]]
        ended: int = self._advance(*self._shares[0], ACT)
        return ended + sum(other.result() for other in others)

    def __getstate__(self) -> dict[str, Any]:
        return {"world": self.world, "batch": self.batch}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib and Dask may hand over arrays that are read-only.
        self.world, self.batch = state["world"], Batch(*map(np.array, state["batch"]))
        self._bind()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="dialgym")
