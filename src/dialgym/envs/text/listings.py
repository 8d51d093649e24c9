"""A domain's table of venues, as an agent searches it and is held to it."""

from collections.abc import Mapping

import numpy as np

from dialgym.arrays import Ints
from dialgym.domain import Domain
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.measures import unit_of
from dialgym.domain.quantities import parts_of, span_of
from dialgym.domain.spelling import is_dont_care
from dialgym.domain.vocabulary import FIRST_VALUE
from dialgym.envs.text.spellings import name_of, plain_bound
from dialgym.tables.cells import fold
from dialgym.tracking.catalogue import amounts_of, bit_set, index_venues

UNKNOWN = "unknown"


class Listings:
    """Finds venues by wishes or by name, and knows what is true of them.

    Attributes:
        facts: The slots that a venue's row shows beside its name.
    """

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        names = (slot.name for slot in (*domain.informable, *domain.requestable))
        self.facts = tuple(name for name in dict.fromkeys(names) if name != "name")
        self._catalogue, _ = index_venues(domain)
        self._amounts = amounts_of(domain)
        self._numbers = {name: number for number, name in enumerate(domain.informable_names)}
        titles = [venue["name"][0] for venue in domain.venues]
        self._venues = {key(name): n for key in (name_of, fold) for n, name in enumerate(titles)}
        self._spellings: dict[str, dict[object, str]] = {}
        self._rows: dict[tuple[str, str], int] = {}
        for slot, first in zip(domain.informable, self._catalogue.first_rows, strict=False):
            keys = (span_of(slot.scale, v) if slot.scale else fold(v) for v in slot.values)
            self._spellings[slot.name] = dict(zip(keys, slot.values, strict=True))
            for place, value in enumerate(slot.values):
                self._rows[slot.name, value] = first + FIRST_VALUE + place

    def spelt(self, slot: str, wish: str) -> str:
        """A wish as the domain spells it, if it lists it."""
        if (slot, wish) in self._rows:
            return wish
        own = self.domain.informable[self._numbers[slot]]
        if own.scale:
            values = (parts_of(value)[0][1] for value in own.values)
            wish = plain_bound(own.scale, wish, unit_of(values))
        key = span_of(own.scale, wish) if own.scale else fold(wish)
        return self._spellings[slot].get(key, DONT_CARE if is_dont_care(wish) else wish)

    def can_be_wished(self, slot: str, wish: str) -> bool:
        scale = self.domain.informable[self._numbers[slot]].scale
        return (slot, wish) in self._rows or bool(scale and span_of(scale, wish))

    def matching(self, wishes: Mapping[str, str]) -> Ints:
        """The numbers of the venues that meet every wish."""
        holders = self._catalogue.holders
        bits = holders[0]
        for slot, wish in wishes.items():
            if (row := self._rows.get((slot, wish))) is not None:
                bits = bits & holders[row]
            elif amounts := self._amounts.get(self._numbers[slot]):
                bits = bits & bit_set(amounts.meeting(wish), len(self.domain.venues))
            else:
                bits = np.zeros_like(bits)
        return np.unpackbits(bits.view(np.uint8), bitorder="little").nonzero()[0]

    def named(self, name: str) -> int | None:
        return self._venues.get(fold(name), self._venues.get(name_of(name)))

    def row(self, number: int) -> dict[str, object]:
        """All that is known of a venue. Several values of one slot make a list."""
        venue = self.domain.venues[number]
        cells = {slot: venue.get(slot) or (UNKNOWN,) for slot in ("name", *self.facts)}
        return {slot: cell[0] if len(cell) == 1 else cell for slot, cell in cells.items()}
