"""A task as the system sees it: which summary of the tracker it observes and acts on."""

from dataclasses import dataclass

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined
from dialgym.errors import DialgymError, check_choice, check_count
from dialgym.tracking import restaurants, town_info
from dialgym.tracking.catalogue import Catalogue
from dialgym.tracking.tracker import MAX_REQUESTS

TOWN_INFO, RESTAURANTS = "TownInfo-v0", "Restaurants-v0"
MAX_TURNS = {TOWN_INFO: 50, RESTAURANTS: 30}
LONGEST = 1_000_000

RULES = np.dtype(
    [
        ("searching", "?"),  # Restaurants, not TownInfo.
        ("masks", "?"),
        ("max_turns", "i8"),
        ("patience", "i8"),  # The user hangs up once the system has repeated itself this often.
    ],
    align=True,
)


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
        check_choice("task", self.task, MAX_TURNS)
        check_count("max_turns", self.max_turns, most=LONGEST)
        views = ["belief"] if self.searching else ["counts", "index", "belief"]
        check_choice("observation", self.observation, views)
        if self.masks not in (True, False):
            raise DialgymError(f"masks must be True or False, not {self.masks!r}")

    @property
    def searching(self) -> bool:
        """Whether the task is to find a venue, and not only to fill slots."""
        return self.task == RESTAURANTS

    @property
    def discrete(self) -> bool:
        return self.observation == "index"

    @property
    def actions(self) -> tuple[str, ...]:
        return restaurants.action_names(self.slots) if self.searching else town_info.ACTIONS

    @property
    def features(self) -> tuple[str, ...]:
        """The name of each entry of an observation or, for "index", of each state."""
        if self.searching:
            return restaurants.feature_names(self.slots)
        if self.discrete:
            states = town_info.count_states(len(self.slots))
            return tuple("{} empty, {} filled, {} confirmed".format(*state) for state in states)
        if self.observation == "counts":
            return town_info.COUNTS
        return town_info.belief_features(self.slots)

    @property
    def highest(self) -> Floats:
        """The upper bound of each number that `observe` writes."""
        if self.discrete:
            return np.array([len(self.features) - 1], dtype=np.float32)
        counts = (*town_info.COUNTS, town_info.ASSUMED_COUNT) * (not self.searching)
        bounds = [len(self.slots) if name in counts else 1 for name in self.features]
        return np.array(bounds, dtype=np.float32)

    @property
    def most_acts(self) -> int:
        """Room for any one utterance of the system or the simulated user."""
        return len(self.slots) + MAX_REQUESTS + 2

    def present(self, written: Floats) -> Array:
        """What `observe` wrote, as fresh observations."""
        return written[..., 0].astype(np.int64) if self.discrete else written.copy()

    def rules(self, patience: int | None = None) -> Array:
        """One `RULES` record."""
        return np.array([(self.searching, self.masks, self.max_turns, patience or LONGEST)], RULES)


@inlined
def observe(rule: Record, state: Record, slots: Array, observation: Floats, mask: Ints) -> None:
    """Write the task's observation and mask."""
    if not rule.searching:
        town_info.observe(state, slots, rule.max_turns, observation, mask)
        return
    restaurants.observe(state, slots, rule.max_turns, observation, mask)
    if not rule.masks:
        for action in range(len(mask)):
            mask[action] = True


@inlined
def ground(
    rule: Record,
    state: Record,
    slots: Array,
    catalogue: Catalogue,
    mask: Ints,
    action: int,
    acts: Ints,
) -> int:
    """Write an action's acts, and return how many there are. A masked action says nothing."""
    if not mask[action]:
        return 0
    if rule.searching:
        return restaurants.ground(state, slots, catalogue, action, acts)
    return town_info.ground(slots, action, acts)
