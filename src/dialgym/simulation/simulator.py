"""A batch of simulated dialogues: its arrays, and the call that advances them."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from dialgym.arrays import Array, Bools, Floats
from dialgym.compiled import entry_point
from dialgym.domain import Domain, Vocabulary
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.vocabulary import ANY_VALUE
from dialgym.errors import DialgymError, check_choice
from dialgym.simulation.channel import MAX_HYPOTHESES, ChannelLike, as_channel, compile_channel
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.held_out import HELD_OUT
from dialgym.simulation.mind import MIND, WISH
from dialgym.simulation.network import UserLike, compile_user
from dialgym.simulation.population import CallersLike
from dialgym.simulation.task import DialogueTask
from dialgym.simulation.tastes import TasteLike, prices_of, weights_of
from dialgym.simulation.turn import SPEECH, Batch, compile_turn
from dialgym.tracking import Summary
from dialgym.tracking.catalogue import Catalogue, index_venues
from dialgym.tracking.tracker import SLOT, STATE

_ROWS_FOR_A_THREAD = 2048  # Fewer are done sooner than a thread wakes.


@dataclass(frozen=True, eq=False)
class World:
    """All that stays the same from one dialogue to the next.

    Attributes:
        taste: The weights of the score, and `prices` the same for compiled code.
        kinds: The names of the kinds of caller that `minds["kind"]` numbers, if there are any.
    """

    task: DialogueTask
    summary: Summary
    domain: Domain
    vocabulary: Vocabulary
    taste: dict[str, float]
    kinds: tuple[str, ...]
    rules: Array
    prices: Floats
    catalogue: Catalogue
    user: UserTables
    noise: Array

    @classmethod
    def build(
        cls,
        task: DialogueTask,
        summary: Summary,
        domain: Domain,
        user: UserLike,
        channel: ChannelLike,
        taste: TasteLike,
        callers: CallersLike | None = None,
        **rules: int,
    ) -> "World":
        catalogue, vocabulary = index_venues(domain)
        tables, kinds = compile_user(user, callers)
        return cls(
            task,
            summary,
            domain,
            vocabulary,
            weights_of(task, taste),
            kinds,
            summary.rules(**rules),
            prices_of(task, taste),
            catalogue,
            tables,
            compile_channel(as_channel(channel)),
        )

    @property
    def outcome_names(self) -> tuple[str, ...]:
        """What a final `info` calls the rows of `outcomes`. It has the last only if that counts."""
        names = ("is_success" if name == "success" else name for name in self.task.counts)
        return (*names, HELD_OUT) if self.prices[:, -1].any() else (*names,)


class Simulator:
    """Dialogues side by side in one world. Write `batch.actions`, call `step`, read `batch`.

    Attributes:
        step: Takes a turn in each dialogue, or begins it anew if it has ended. It returns how many
            ended, or -1 if an action was out of range.
    """

    step: Callable[[], int]

    def __init__(self, world: World, size: int) -> None:
        summary = world.summary
        slots, counts = (size, len(summary.slots)), world.prices.shape[1]
        self.world = world
        self.batch = Batch(
            states=np.zeros(size, STATE),
            slots=np.zeros(slots, SLOT),
            minds=np.zeros(size, MIND),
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

    def give_goal(self, goal: Mapping[str, str], rows: Bools | slice = slice(None)) -> None:
        """Have the next callers wish for these values, and not care about the other slots.

        If no venue has them all, the first wish that stands in the way is one they may give up.
        """
        slots, catalogue = self.world.summary.slots, self.world.catalogue
        if not isinstance(goal, Mapping):
            raise DialgymError(f"a goal maps slots to values, unlike {goal!r}")
        values = np.full(len(slots), ANY_VALUE)
        for name, value in goal.items():
            check_choice("slot of a goal", name, slots)
            known = [DONT_CARE, *self.world.domain.informable[slots.index(name)].values]
            check_choice(name, value, known)
            values[slots.index(name)] = ANY_VALUE + known.index(value)
        holders = catalogue.holders[catalogue.first_rows[:-1] + values]
        tentative = np.zeros(len(slots), dtype=np.bool_)
        if not np.bitwise_and.reduce(holders).any():
            others = (np.delete(holders, slot, axis=0) for slot in range(len(slots)))
            tentative[np.argmax([np.bitwise_and.reduce(rest).any() for rest in others])] = True
        wishes = self.batch.wishes
        wishes["value"][rows], wishes["tentative"][rows] = values, tentative
        self.batch.minds["goal_given"][rows] = True

    def _bind(self) -> None:
        world, size = self.world, len(self.batch.ended)
        arguments = self.batch, world.rules, world.prices, world.catalogue, world.user, world.noise
        advance = entry_point(compile_turn(world.task), *arguments, 0, size, True)
        self._advance = partial(advance, *arguments)
        #: Begins anew the dialogues that are marked as ended.
        self.begin: Callable[[], int] = partial(self._advance, 0, size, False)
        threads = min(numba.config.NUMBA_NUM_THREADS, size // _ROWS_FOR_A_THREAD)
        self._shares = [*pairwise(np.linspace(0, size, threads + 1, dtype=int).tolist())]
        self.step = self._step_in_threads if threads > 1 else partial(self._advance, 0, size, True)

    def _step_in_threads(self) -> int:
        actions = self.batch.actions
        if actions.min() < 0 or actions.max() >= self.batch.masks.shape[1]:
            return -1
        pool = _pool(os.getpid())
        others = [pool.submit(self._advance, *share, True) for share in self._shares[1:]]
        ended: int = self._advance(*self._shares[0], True)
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
