"""All that stays the same from one simulated dialogue to the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dialgym.arrays import Array, Bools, Floats
from dialgym.domain import Domain, Vocabulary
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.vocabulary import ANY_VALUE
from dialgym.errors import check_choice
from dialgym.simulation.channel import ChannelLike, as_channel, compile_channel
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.held_out import HELD_OUT
from dialgym.simulation.mind import WISH
from dialgym.simulation.network import UserLike, compile_user
from dialgym.simulation.population import CallersLike
from dialgym.simulation.task import DialogueTask
from dialgym.simulation.tastes import TasteLike, prices_of, weights_of
from dialgym.simulation.turn import Batch
from dialgym.tracking import Summary
from dialgym.tracking.catalogue import Catalogue, index_venues


@dataclass(frozen=True, eq=False)
class World:
    """A task with its domain, its callers, its channel and its score.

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

    @property
    def slot_count(self) -> int:
        """How many slots the tracker and the caller keep."""
        return len(self.summary.slots)

    @property
    def parts(self) -> tuple[str, ...]:
        """The things that a caller may want, where a task has several."""
        return ()

    def write_goal(self, goal: Mapping[str, Any], batch: Batch, rows: Bools | slice) -> None:
        batch.wishes[rows] = wishes_for(goal, self.domain)


def wishes_for(goal: Mapping[str, str], domain: Domain) -> Array:
    """The wishes of a caller who wants these values, and does not care about the other slots.

    If no venue has them all, the first wish that stands in the way is one they may give up.
    """
    slots, (catalogue, _) = domain.informable_names, index_venues(domain)
    wishes = np.zeros(len(slots), WISH)
    wishes["value"] = ANY_VALUE
    for name, value in goal.items():
        check_choice("slot of a goal", name, slots)
        known = [DONT_CARE, *domain.informable[slots.index(name)].values]
        check_choice(name, str(value), known)
        wishes["value"][slots.index(name)] = ANY_VALUE + known.index(str(value))
    holders = catalogue.holders[catalogue.first_rows[:-1] + wishes["value"]]
    if not np.bitwise_and.reduce(holders).any():
        others = (np.delete(holders, slot, axis=0) for slot in range(len(slots)))
        wishes["tentative"][np.argmax([np.bitwise_and.reduce(r).any() for r in others])] = True
    return wishes
