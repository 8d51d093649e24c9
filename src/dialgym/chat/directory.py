"""A domain's venues, for searches with several values of a slot, or without some."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Bools
from dialgym.domain import Act, Domain
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.quantities import amount_of, span_of
from dialgym.language import slots
from dialgym.language.gauges import gauges_of
from dialgym.tracking.catalogue import Amounts, bit_set, index_venues

_SAMPLES = 8


class Search(NamedTuple):
    """For each slot, the values of which a venue needs one, and those of which it may have none.

    Attributes:
        order: A slot, and the amount of it to which the best venue comes nearest.
    """

    wanted: Mapping[str, Sequence[str]]
    avoided: Mapping[str, Sequence[str]]
    order: Act | None = None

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
        ranks: For each slot whose values are words with an order: where each stands.
        gauges: The slots whose values are numbers or times.
        opposites: For each end of a journey, the slot of the other.
        journey_times: Those for when a journey starts and when it ends, in that order.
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
        self.gauges = gauges_of(domain)
        ends = [
            s.name for s in domain.informable if slots.concept(s) in ("departure", "destination")
        ]
        self.opposites = dict(zip(ends, ends[::-1], strict=True)) if len(ends) == 2 else {}
        self.journey_times = [
            s for s, g in self.gauges.items() if g.concept in ("leaves", "arrives")
        ]
        self._amounts = {
            name: Amounts(domain, replace(self.slots[name], scale=gauge.scale))
            for name, gauge in self.gauges.items()
        }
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

    def nearest(
        self, venues: int, slot: str, amount: str, within: Sequence[str] = ()
    ) -> tuple[str, str]:
        """Which of some venues comes nearest to an amount, and its own; "" if none has any."""
        scale, among = self.gauges[slot].scale, self._as_flags(venues)
        above, below = (self._amounts[slot].meeting(f"at {w} {amount}") for w in ("least", "most"))
        names = [self._names[n] for n in (*above[among[above]][:1], *below[among[below]][-1:])]
        aim = amount_of(scale, amount) or 0
        found = [(name, value) for name in names for value in self.fitting(name, slot, within)]
        return min(found, key=lambda f: abs((amount_of(scale, f[1]) or 0) - aim), default=("", ""))

    def values_among(self, venues: int, slot: str) -> list[str]:
        """The values of a slot that some venues have: the commonest first, or else some amounts."""
        if (gauge := self.gauges.get(slot)) and not gauge.listed:
            aims = map(gauge.write, np.linspace(gauge.low, gauge.high, _SAMPLES))
            return [*filter(None, dict.fromkeys(self.nearest(venues, slot, a)[1] for a in aims))]
        counts = {v: (venues & self.holders(slot, v)).bit_count() for v in self.slots[slot].values}
        return sorted(filter(counts.get, counts), key=lambda value: -counts[value])

    def values_of(self, name: str, slot: str) -> tuple[str, ...]:
        return self.venues.get(name, {}).get(slot, ())

    def fitting(self, name: str, slot: str, wishes: Sequence[str]) -> list[str]:
        """Those of a venue's values that meet one of the wishes, if there are any."""
        values = self.values_of(name, slot)
        if not (wishes and (gauge := self.gauges.get(slot))):
            return [value for value in values if value in wishes or not wishes]
        spans = [*filter(None, (span_of(gauge.scale, wish) for wish in wishes))]
        amounts = {value: amount_of(gauge.scale, value) or 0 for value in values}
        return [v for v in values if any(low <= amounts[v] <= high for low, high in spans)]

    def offer(self, name: str, search: Search) -> tuple[Act, ...]:
        """A venue may have several values of a slot: this names one that was asked for."""
        acts = [Act("offer", "name", name)]
        for slot in self.slots:
            wished = self.fitting(name, slot, search.wanted.get(slot, ()))
            acts.append(Act("inform", slot, (*wished, *self.values_of(name, slot), "")[0]))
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

    def _as_flags(self, venues: int) -> Bools:
        packed = np.frombuffer(venues.to_bytes(len(self._names) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, bitorder="little").astype(np.bool_)

    def _find_holders(self, slot: str, value: str) -> int:
        row = self._rows.get((slot, value))
        if row is None and slot in self._amounts:
            venues = bit_set(self._amounts[slot].meeting(value), len(self._names))
            return int.from_bytes(venues.data, "little")
        return 0 if row is None else int.from_bytes(self._catalogue.holders[row].data, "little")
