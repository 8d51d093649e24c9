"""A domain's venues, for searches with several values of a slot, or without some."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from dialgym.domain import Act, Domain
from dialgym.domain.acts import DONT_CARE
from dialgym.language import slots
from dialgym.tracking.catalogue import index_venues


class Search(NamedTuple):
    """For each slot, the values of which a venue needs one, and those of which it may have none."""

    wanted: Mapping[str, Sequence[str]]
    avoided: Mapping[str, Sequence[str]]

    def acts(self, kind: str) -> tuple[Act, ...]:
        return tuple(Act(kind, s, value) for s, values in self.wanted.items() for value in values)

    def avoiding(self) -> tuple[Act, ...]:
        return Search(self.avoided, {}).acts("avoid")

    def without(self, slot: str) -> "Search":
        """The same search with one wish withdrawn. What was refused stays so."""
        return Search({s: values for s, values in self.wanted.items() if s != slot}, self.avoided)


class Directory:
    """Sets of venues are integers, with bit v set for venue v.

    Attributes:
        ranks: For each slot whose values have an order: where each stands.
        switches: For each slot that is either so or not: its "yes" and "no" values.
        amenities: Those of the switches that nobody minds having.
    """

    def __init__(self, domain: Domain) -> None:
        self.venues = {venue["name"][0]: venue for venue in domain.venues}
        self.slots = {slot.name: slot for slot in domain.informable}
        self.details = tuple(slot.name for slot in domain.requestable)
        self.ranks = {s.name: order for s in domain.informable if (order := slots.ranks(s))}
        self.switches = {s.name: found for s in domain.informable if (found := slots.truths(s))}
        self.amenities = {slot.name for slot in domain.informable if slots.is_amenity(slot)}
        self._names = tuple(self.venues)
        self._numbers = {name: number for number, name in enumerate(self._names)}
        self._catalogue, _ = index_venues(domain)
        self._rows = {
            (slot, value): int(self._catalogue.first_rows[number]) + row
            for number, slot in enumerate(self.slots)
            for row, value in enumerate(("", DONT_CARE, *self.slots[slot].values))
        }
        self.holders = lru_cache(maxsize=4096)(self._find_holders)

    def lacks(self, slot: str, value: str) -> bool:
        """Whether this is a slot to search by, and none of the values that the domain lists."""
        return slot in self.slots and (slot, value) not in self._rows

    def matching(self, search: Search) -> int:
        found = (1 << len(self._names)) - 1
        for slot, values in search.wanted.items():
            found &= self._having(slot, values)
        for slot, values in search.avoided.items():
            found &= ~self._having(slot, values)
        return found

    def named(self, names: Iterable[str]) -> int:
        return sum(1 << self._numbers[name] for name in {*names} if name in self._numbers)

    def first(self, venues: int, start: str) -> str:
        """One of some venues: the first from `start` on, and round again."""
        skipped = self._numbers.get(start, 0)
        venues = venues >> skipped << skipped or venues
        return self._names[(venues & -venues).bit_length() - 1]

    def values_among(self, venues: int, slot: str) -> list[str]:
        """The values of a slot that some venues have, the commonest first."""
        counts = {v: (venues & self.holders(slot, v)).bit_count() for v in self.slots[slot].values}
        return sorted(filter(counts.get, counts), key=lambda value: -counts[value])

    def values_of(self, name: str, slot: str) -> tuple[str, ...]:
        return self.venues.get(name, {}).get(slot, ())

    def offer(self, name: str, search: Search) -> tuple[Act, ...]:
        """A venue may have several values of a slot: this names one that was asked for."""
        acts = [Act("offer", "name", name)]
        for slot in self.slots:
            values = self.values_of(name, slot)
            wished = [value for value in values if value in search.wanted.get(slot, ())]
            acts.append(Act("inform", slot, (*wished, *values, "")[0]))
        return tuple(acts)

    def facts(self, name: str, asked: Iterable[str]) -> tuple[Act, ...]:
        return tuple(
            Act("inform", slot, value)
            for slot in asked
            for value in self.values_of(name, slot) or ("",)
        )

    def _having(self, slot: str, values: Iterable[str]) -> int:
        found = 0
        for value in values:
            found |= self.holders(slot, value)
        return found

    def _find_holders(self, slot: str, value: str) -> int:
        row = self._rows.get((slot, value))
        return 0 if row is None else int.from_bytes(self._catalogue.holders[row].data, "little")
