"""The world of a trip: several domains, and a second network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dialgym.arrays import Bools
from dialgym.domain.trips import MAX_PARTS, TripDomain
from dialgym.domain.vocabulary import ANY_VALUE
from dialgym.errors import DialgymError, check_choice
from dialgym.simulation.trip_network import BOOKS, TripUser
from dialgym.simulation.turn import Batch
from dialgym.simulation.world import World, wishes_for
from dialgym.tracking.trip_catalogue import TripCatalogue


@dataclass(frozen=True, eq=False)
class TripWorld(World):
    domain: TripDomain  # type: ignore[assignment]
    catalogue: TripCatalogue  # type: ignore[assignment]
    user: TripUser  # type: ignore[assignment]

    @property
    def slot_count(self) -> int:
        return len(self.catalogue.meanings)

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(self.domain.parts)

    def write_goal(self, goal: Mapping[str, Any], batch: Batch, rows: Bools | slice) -> None:
        """A goal maps each topic, in the caller's order, to its slots' values."""
        topics = self.domain.topics
        for topic, wishes in goal.items():
            check_choice("topic of a goal", topic, topics)
            if not isinstance(wishes, Mapping):
                raise DialgymError(f"the goal for {topic} maps slots to values, unlike {wishes!r}")
        order = [self.parts.index(topic) for topic in goal if topic in self.parts]
        if not order:
            raise DialgymError(f"a goal needs at least one of {', '.join(self.parts)}")
        wanted = {topic: wishes_for(goal.get(topic, {}), own) for topic, own in topics.items()}
        habits = np.zeros(MAX_PARTS, np.int8)
        for number, part in enumerate(self.parts):
            if (booking := f"{part} booking") in goal:
                if part not in goal or ANY_VALUE in wanted[booking]["value"]:
                    slots = ", ".join(topics[booking].informable_names)
                    raise DialgymError(f"a goal's {booking} needs the {part} itself, and {slots}")
                habits[number] = BOOKS
        batch.wishes[rows] = np.concatenate([*wanted.values()], dtype=batch.wishes.dtype)
        minds = batch.minds
        minds["part_count"][rows], minds["habits"][rows] = len(order), habits
        minds["order"][rows, : len(order)] = order
