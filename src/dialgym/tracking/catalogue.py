"""A domain's venues as arrays, for compiled searches."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Ints, offsets_of
from dialgym.compiled import inlined
from dialgym.domain import Domain, Vocabulary
from dialgym.domain.vocabulary import FIRST_VALUE
from dialgym.errors import DialgymError

MAX_INDEX_BITS = 4_000_000_000  # Venues times the values to search by: half a gigabyte.
NO_VENUE = -1


class Catalogue(NamedTuple):
    """Venue v is the value FIRST_VALUE + v of the name slot.

    Attributes:
        cells: [venues, slots] Each venue's first value, or NO_VALUE.
        holders: [values, words] The venues that have a value, as a bit set. Every venue has
            no value, and "don't care".
        first_rows: Informable slot s has the rows first_rows[s]:first_rows[s + 1] of `holders`.
        requestable: The numbers of the slots that callers ask for.
    """

    cells: Ints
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
    vocabulary, informable = domain.vocabulary(), len(domain.informable)
    count = len(domain.venues)
    first_rows = offsets_of(np.array([len(vocabulary.values(s)) for s in range(informable)]))
    if first_rows[-1] * count > MAX_INDEX_BITS:
        widest = max(domain.informable, key=lambda slot: len(slot.values))
        raise DialgymError(
            f"{count:,} venues with {len(widest.values):,} values of {widest.name!r} are too many "
            "to search: group the values, or make the slot requestable"
        )
    cells = np.zeros((count, len(vocabulary.slots)), dtype=np.int32)
    holders = np.zeros((first_rows[-1], -(-count // 64)), dtype=np.int64)
    everyone = np.arange(count)
    for slot, name in enumerate(vocabulary.slots):
        column = [venue.get(name, ()) for venue in domain.venues]
        # In reverse, so that a venue's first value is written last.
        values = [vocabulary.value_number(slot, v) for cell in column for v in reversed(cell)]
        venues = np.repeat(everyone, [len(cell) for cell in column])
        cells[venues, slot] = values
        if slot < informable:
            rows = first_rows[slot] + np.array(values, dtype=np.int64)
            np.bitwise_or.at(holders, (rows, venues // 64), 1 << venues % 64)
            for wildcard in holders[first_rows[slot] : first_rows[slot] + FIRST_VALUE]:
                np.bitwise_or.at(wildcard, everyone // 64, 1 << everyone % 64)
    requestable = [vocabulary.slot_number(slot.name) for slot in domain.requestable]
    catalogue = Catalogue(cells, holders, first_rows, np.array(requestable, dtype=np.int64))
    return catalogue, vocabulary


@inlined
def value_count(catalogue: Catalogue, slot: int) -> int:
    """How many real values an informable slot has."""
    return int(catalogue.first_rows[slot + 1] - catalogue.first_rows[slot] - FIRST_VALUE)


@inlined
def has_value(catalogue: Catalogue, venue: int, slot: int, value: int) -> bool:
    return bool(
        catalogue.holders[catalogue.first_rows[slot] + value, venue >> 6] >> (venue & 63) & 1
    )


@inlined
def next_match(catalogue: Catalogue, wanted: Ints, start: int) -> int:
    """The first venue with every wanted value, from `start` on and round again; or NO_VENUE."""
    for slot in range(len(wanted)):
        if wanted[slot] >= FIRST_VALUE + value_count(catalogue, slot):
            return NO_VENUE  # A live caller has asked for something that the domain lacks.
    words = catalogue.holders.shape[1]
    start = start if start < len(catalogue.cells) else 0
    word, candidates = start >> 6, -1 << (start & 63)
    for _ in range(words + 1):
        for slot in range(len(wanted)):
            candidates &= catalogue.holders[catalogue.first_rows[slot] + wanted[slot], word]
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
