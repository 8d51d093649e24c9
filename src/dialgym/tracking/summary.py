"""A task's view of the tracker, with the slots and settings of one environment."""

from dataclasses import dataclass, replace

import numpy as np

from dialgym.arrays import Array, Floats
from dialgym.errors import DialgymError, check_choice, check_count
from dialgym.tracking import restaurants, town_info, trips
from dialgym.tracking.tracker import MAX_REQUESTS
from dialgym.tracking.view import View

TOWN_INFO, RESTAURANTS, RESTAURANTS_V1 = "TownInfo-v0", "Restaurants-v0", "Restaurants-v1"
TRIPS = "Trips-v0"
VIEWS = {
    TOWN_INFO: town_info.VIEW,
    RESTAURANTS: restaurants.VIEW,
    # Most of its callers hang up as they say goodbye.
    RESTAURANTS_V1: replace(restaurants.VIEW, returns_goodbyes=False),
    TRIPS: trips.VIEW,
}
LONGEST = 1_000_000


@dataclass(frozen=True)
class Summary:
    """All that turns a tracker's state into observations and masks.

    Attributes:
        slots: The names of the informable slots.
        observation: TownInfo's "counts", "index" or "belief"; Restaurants has only the last.
    """

    task: str
    slots: tuple[str, ...]
    max_turns: int
    observation: str = "belief"
    masks: bool = True

    def __post_init__(self) -> None:
        check_choice("task", self.task, VIEWS)
        check_count("max_turns", self.max_turns, most=LONGEST)
        check_choice("observation", self.observation, self.view.observations)
        if self.masks not in (True, False):
            raise DialgymError(f"masks must be True or False, not {self.masks!r}")

    @property
    def view(self) -> View:
        return VIEWS[self.task]

    @property
    def discrete(self) -> bool:
        return self.observation == "index"

    @property
    def actions(self) -> tuple[str, ...]:
        return self.view.actions(self.slots)

    @property
    def searching(self) -> bool:
        """Whether the task is to find a venue, and not only to fill slots."""
        return "offer" in self.actions

    @property
    def features(self) -> tuple[str, ...]:
        """The name of each entry of an observation or, for "index", of each state."""
        return tuple(name for name, _ in self.view.features(self.slots, self.observation))

    @property
    def highest(self) -> Floats:
        """The upper bound of each number that `observe` writes."""
        bounds = [bound for _, bound in self.view.features(self.slots, self.observation)]
        return np.array([len(bounds) - 1] if self.discrete else bounds, dtype=np.float32)

    @property
    def most_acts(self) -> int:
        """Room for any one utterance of the system or the simulated user."""
        return len(self.slots) + MAX_REQUESTS + 2

    def present(self, written: Floats) -> Array:
        """What `observe` wrote, as fresh observations."""
        return written[..., 0].astype(np.int64) if self.discrete else written.copy()

    def rules(self, patience: int | None = None, **others: int) -> Array:
        """The limits that compiled code reads, and any others, as one record."""
        fields = {"masks": self.masks, "max_turns": self.max_turns, "patience": patience or LONGEST}
        fields |= others
        return np.array([tuple(fields.values())], [(name, np.int64) for name in fields])
