"""A domain's venues as arrays, for compiled searches."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Ints, offsets_of
from dialgym.compiled import inlined
from dialgym.domain import Domain, Slot, Vocabulary
from dialgym.domain.quantities import amount_of, span_of
from dialgym.domain.vocabulary import ANY_VALUE, FIRST_VALUE
from dialgym.errors import DialgymError

MAX_INDEX_BITS = 4_000_000_000  # Venues times the values to search by: half a gigabyte.
NO_VENUE = -1


class Catalogue(NamedTuple):
    """Venue v is the value FIRST_VALUE + v of the name slot.

    Attributes:
        cells: [venues, slots] Each venue's first value, or NO_VALUE.
        wishes: [venues, 2, informable slots] What a caller who is after a venue wishes for, if
            they do not care much about a slot, and if they do.
        holders: [values, words] The venues that meet a wish, as a bit set. Every venue has
            no value, and "don't care".
        first_rows: Informable slot s has the rows first_rows[s]:first_rows[s + 1] of `holders`.
            The last stands for any value that the slot does not list, and is empty.
        requestable: The numbers of the slots that callers ask for.
    """

    cells: Ints
    wishes: Ints
    holders: Ints
    first_rows: Ints
    requestable: Ints


class _Same:
    """A cache key for one very domain: a table is too big to hash."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    def __hash__(self) -> int:
        return id(self.domain)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.domain is self.domain


def index_venues(domain: Domain) -> tuple[Catalogue, Vocabulary]:
    """A domain's catalogue, and the vocabulary that decodes it. Both are shared: only read them."""
    return _index_venues(_Same(domain))


@lru_cache(maxsize=8)
def _index_venues(key: _Same) -> tuple[Catalogue, Vocabulary]:
    domain = key.domain
    vocabulary, slots, count = domain.vocabulary(), domain.informable, len(domain.venues)
    first_rows = offsets_of(np.array([FIRST_VALUE + len(slot.values) + 1 for slot in slots]))
    if first_rows[-1] * count > MAX_INDEX_BITS:
        widest = max(slots, key=lambda slot: len(slot.values))
        raise DialgymError(
            f"{count:,} venues with {len(widest.values):,} values of {widest.name!r} are too many "
            "to search: group the values, or make the slot requestable"
        )
    cells = np.zeros((count, len(vocabulary.slots)), dtype=np.int32)
    wishes = np.full((count, 2, len(slots)), ANY_VALUE, dtype=np.int32)
    holders = np.zeros((first_rows[-1], -(-count // 64)), dtype=np.int64)
    everyone = np.arange(count)
    for number, name in enumerate(vocabulary.slots):
        column = [venue.get(name, ()) for venue in domain.venues]
        # In reverse, so that a venue's first value is written last.
        values = [vocabulary.value_number(number, v) for cell in column for v in reversed(cell)]
        venues = np.repeat(everyone, [len(cell) for cell in column])
        cells[venues, number] = values
        if number >= len(slots):
            continue
        slot, rows = slots[number], holders[first_rows[number] : first_rows[number + 1]]
        rows[:FIRST_VALUE] = bit_set(everyone, count)
        if slot.scale:
            meeting = [*map(amounts_of(domain)[number].meeting, slot.values)]
            # The narrowest wish that a venue meets is written last.
            for place in sorted(range(len(meeting)), key=lambda place: -len(meeting[place])):
                rows[FIRST_VALUE + place] = bit_set(meeting[place], count)
                wishes[meeting[place], 1, number] = FIRST_VALUE + place
        else:
            np.bitwise_or.at(rows, (np.array(values, np.int64), venues // 64), 1 << venues % 64)
            wishes[venues, 1, number] = values
        if slot.essential:
            wishes[:, 0, number] = wishes[:, 1, number]
    requestable = [vocabulary.slot_number(slot.name) for slot in domain.requestable]
    catalogue = Catalogue(cells, wishes, holders, first_rows, np.array(requestable, np.int64))
    return catalogue, vocabulary


def bit_set(venues: Ints, count: int) -> Ints:
    """These of `count` venues, as a row of `holders`."""
    chosen = np.zeros(-(-count // 64) * 64, dtype=np.bool_)
    chosen[venues] = True
    return np.packbits(chosen, bitorder="little").view("<i8")


class Amounts:
    """The venues in the order of their numbers or times, to find those within any bound."""

    def __init__(self, domain: Domain, slot: Slot) -> None:
        self._scale = slot.scale
        cells = (venue.get(slot.name, ()) for venue in domain.venues)
        held = [(number, value) for number, cell in enumerate(cells) for value in cell]
        read = {value: amount_of(slot.scale, value) for value in {value for _, value in held}}
        amounts = np.array([read[value] for _, value in held], dtype=np.float64)
        order = np.argsort(amounts, kind="stable")
        self._amounts = amounts[order]
        self._venues = np.array([number for number, _ in held], dtype=np.int64)[order]

    def meeting(self, wish: str) -> Ints:
        """The venues that meet a wish, from the least amount up. None do if it is no bound."""
        if (span := span_of(self._scale, wish)) is None:
            return self._venues[:0]
        start = self._amounts.searchsorted(span.low)
        return self._venues[start : self._amounts.searchsorted(span.high, "right")]


def amounts_of(domain: Domain) -> dict[int, Amounts]:
    """The amounts of each informable slot that has a scale, by its number. They are shared."""
    return _amounts_of(_Same(domain))


@lru_cache(maxsize=8)
def _amounts_of(key: _Same) -> dict[int, Amounts]:
    slots = enumerate(key.domain.informable)
    return {number: Amounts(key.domain, slot) for number, slot in slots if slot.scale}


def with_wishes(catalogue: Catalogue, domain: Domain, wishes: Mapping[int, str]) -> Catalogue:
    """A catalogue in which each slot's unlisted value is this wish, if it is a bound."""
    amounts = amounts_of(domain)
    if not amounts:
        return catalogue
    holders = catalogue.holders.copy()
    for slot in amounts.keys() & wishes.keys():
        venues = amounts[slot].meeting(wishes[slot])
        holders[catalogue.first_rows[slot + 1] - 1] = bit_set(venues, len(domain.venues))
    return catalogue._replace(holders=holders)


@inlined
def value_count(catalogue: Catalogue, slot: int) -> int:
    """How many values an informable slot lists."""
    return int(catalogue.first_rows[slot + 1] - catalogue.first_rows[slot] - FIRST_VALUE - 1)


@inlined
def is_unlisted(catalogue: Catalogue, slot: int, value: int) -> bool:
    """Whether a value is beyond those listed, as a train's own time is beyond the usual bounds."""
    return value >= FIRST_VALUE + value_count(catalogue, slot)


@inlined
def _row(catalogue: Catalogue, slot: int, value: int) -> int:
    return int(min(catalogue.first_rows[slot] + value, catalogue.first_rows[slot + 1] - 1))


@inlined
def has_value(catalogue: Catalogue, venue: int, slot: int, value: int) -> bool:
    return bool(catalogue.holders[_row(catalogue, slot, value), venue >> 6] >> (venue & 63) & 1)


@inlined
def next_match(catalogue: Catalogue, wanted: Ints, start: int) -> int:
    """The first venue with every wanted value, from `start` on and round again; or NO_VENUE."""
    words = len(catalogue.cells) + 63 >> 6
    start = start if start < len(catalogue.cells) else 0
    word, candidates = start >> 6, -1 << (start & 63)
    for _ in range(words + 1):
        for slot in range(len(wanted)):
            candidates &= catalogue.holders[_row(catalogue, slot, wanted[slot]), word]
        if candidates:
            return word * 64 + _lowest_bit(candidates)
        word, candidates = word + 1 if word + 1 < words else 0, -1
    return NO_VENUE


@inlined
def _lowest_bit(bits: int) -> int:
    place = 0
    for width in (32, 16, 8, 4, 2, 1):
        place += width * (bits >> place & (1 << width) - 1 == 0)
    return place
