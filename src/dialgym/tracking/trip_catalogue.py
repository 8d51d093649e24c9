"""A trip's domains as arrays: each topic's own catalogue, and how its acts are numbered.

Within a topic, slots have the numbers of its own domain, so that the tracker, the user and the
channel run there as in Restaurants. Acts that pass between the two sides name their topic, as in
`inform(hotel area=north)`. There, every topic's informable slots come first.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Ints, offsets_of
from dialgym.compiled import inlined, widen
from dialgym.domain import Vocabulary
from dialgym.domain.quantities import TIME
from dialgym.domain.trips import TripDomain
from dialgym.domain.vocabulary import FIRST_VALUE, NO_SLOT, SLOT_SHIFT, VALUE_SHIFT, Kind
from dialgym.errors import DialgymError
from dialgym.tables.cells import fold, name_key
from dialgym.tracking.catalogue import Catalogue, index_venues
from dialgym.tracking.codes import fingerprint, unpack

NO_TOPIC = -1
#: The kind of act that a booking's `offer` has outside its topic.
BOOK = len(Kind)
#: The share of bookings for a given time that fail. With it, 7% of dialogues meet one that does.
FULL = 0.11

# Where a topic's own part of each array starts and stops. Unsigned numbers index faster.
_SPANS = ("slots", "venues", "rows")
_TOPIC = np.dtype(
    [
        *((name, "u4", 2) for name in _SPANS),
        ("requestables", "u4"),
        ("time", "i8"),  # A booking's slot for the time, or -1.
    ]
)
_SLOT = np.dtype([("topic", "u1"), ("subject", "u1"), ("own", "u2")])


class TripCatalogue(NamedTuple):
    """Topic 2p is the search for part p, and 2p + 1 its booking.

    Attributes:
        cells, wishes, holders, first_rows, requestable: The topics' catalogues, end to end.
        slots: For each slot of the trip: its topic, its own number there, and its place in the
            layout if it is informable.
        numbers: [topics, own numbers] The other way round.
        meanings: [informable slots, values] The same number wherever a caller would call two
            values "the same"; 0 where they would not.
    """

    cells: Ints
    wishes: Ints
    holders: Ints
    first_rows: Ints
    requestable: Ints
    topics: Array
    slots: Array
    numbers: Ints
    meanings: Ints
    subject_count: int


@lru_cache(maxsize=8)
def index_topics(domain: TripDomain) -> tuple[TripCatalogue, Vocabulary]:
    """A trip's catalogue, and the vocabulary that decodes its acts. Only read them."""
    tables, known = zip(*map(index_venues, domain.topics.values()), strict=True)
    counts = [len(own.informable) for own in domain.topics.values()]
    topics = np.zeros(len(tables), _TOPIC)
    lengths = counts, [len(t.cells) for t in tables], [len(t.holders) for t in tables]
    for name, each in zip(_SPANS, lengths, strict=True):
        starts = offsets_of(np.array(each))
        topics[name] = np.column_stack([starts[:-1], starts[1:]])
    topics["requestables"] = [len(table.requestable) for table in tables]
    topics["time"] = [
        own.slots.index("time") if is_booking(topic) and "time" in own.slots else -1
        for topic, own in enumerate(known)
    ]

    places = [(topic, own) for topic, table in enumerate(known) for own in range(len(table.slots))]
    places.sort(key=lambda place: place[1] >= counts[place[0]])
    slots = np.zeros(len(places), _SLOT)
    numbers = np.zeros((len(tables), max(len(table.slots) for table in known)), np.int64)
    slots["topic"], slots["own"] = np.transpose(places)
    numbers[slots["topic"], slots["own"]] = range(len(places))
    subjects = [*map(name_key, domain.subjects)]
    for number, (topic, own) in enumerate(places[: sum(counts)]):
        slots["subject"][number] = subjects.index(name_key(known[topic].slots[own]))
    catalogue = TripCatalogue(
        _stacked([table.cells for table in tables]),
        _stacked([table.wishes for table in tables]),
        _stacked([table.holders for table in tables]),
        _stacked([table.first_rows[None] for table in tables]),
        _stacked([table.requestable[None] for table in tables]),
        topics,
        slots,
        numbers,
        _meanings(domain),
        len(subjects),
    )
    return catalogue, _vocabulary([*domain.topics], known, places)


def _stacked(tables: list[Ints]) -> Ints:
    """One below another, each filled out with zeros to the same width."""
    width, unpadded = max(t.shape[-1] for t in tables), [(0, 0)] * (tables[0].ndim - 1)
    return np.vstack([np.pad(t, [*unpadded, (0, width - t.shape[-1])]) for t in tables])


def _meanings(domain: TripDomain) -> Ints:
    numbers: dict[str, int] = {}
    rows = [
        [0] * FIRST_VALUE
        + [numbers.setdefault(fold(v), len(numbers) + 1) for v in slot.values if slot.scale != TIME]
        for own in domain.topics.values()
        for slot in own.informable
    ]
    return _stacked([np.array([row]) for row in rows])


def _vocabulary(
    topics: list[str], known: tuple[Vocabulary, ...], places: list[tuple[int, int]]
) -> Vocabulary:
    """A topic's own name stands for the slot that names its venues."""
    vocabulary = Vocabulary()
    vocabulary.kind_number("book")
    for number, (topic, own) in enumerate(places):
        name, values = f"{topics[topic]} {known[topic].slots[own]}", known[topic].values(own)
        if known[topic].slots[own] == "name":
            venues = known[topic - is_booking(topic)]
            name, values = topics[topic], venues.values(venues.slots.index("name"))
        if vocabulary.slot_number(name) != number:
            raise DialgymError(f"two of the trip's slots would be called {name!r}: rename one")
        for value in values:
            vocabulary.value_number(number, value)
    return vocabulary


@inlined
def is_booking(topic: int) -> bool:
    return topic > 0 and topic & 1 == 1


@inlined
def table_of(catalogue: TripCatalogue, topic: int) -> Catalogue:
    """A topic's own catalogue."""
    at = catalogue.topics[topic]
    venues = _slice(at["venues"])
    return Catalogue(
        catalogue.cells[venues],
        catalogue.wishes[venues],
        catalogue.holders[_slice(at["rows"])],
        catalogue.first_rows[topic][: widen(at["slots"][1]) - widen(at["slots"][0]) + 1],
        catalogue.requestable[topic][: widen(at["requestables"])],
    )


@inlined
def within(catalogue: TripCatalogue, topic: int) -> slice:
    """A topic's own among the trip's informable slots."""
    return _slice(catalogue.topics[topic]["slots"])


@inlined
def _slice(span: Ints) -> slice:
    return slice(widen(span[0]), widen(span[1]))


@inlined
def name_topic(catalogue: TripCatalogue, topic: int, acts: Ints) -> None:
    """Give a topic's own acts the trip's numbers."""
    for index in range(len(acts)):
        kind, slot, value = unpack(acts[index])
        if slot != NO_SLOT:
            kind = BOOK if kind == Kind.OFFER and is_booking(topic) else kind
            acts[index] = value << VALUE_SHIFT | catalogue.numbers[topic, slot] << SLOT_SHIFT | kind


@inlined
def topic_of(catalogue: TripCatalogue, acts: Ints) -> int:
    """The topic of the first act that has one."""
    for index in range(len(acts)):
        slot = unpack(acts[index])[1]
        if slot < len(catalogue.slots):
            return widen(catalogue.slots[slot]["topic"])
    return NO_TOPIC


@inlined
def own_act(catalogue: TripCatalogue, topic: int, code: int) -> int:
    """An act in a topic's own numbers. One about another topic loses its slot."""
    kind, slot, value = unpack(code)
    ours = slot < len(catalogue.slots) and catalogue.slots[slot]["topic"] == topic
    slot = widen(catalogue.slots[slot]["own"]) if ours else NO_SLOT
    return value << VALUE_SHIFT | slot << SLOT_SHIFT | (Kind.OFFER.value if kind == BOOK else kind)


@inlined
def meaning_of(catalogue: TripCatalogue, slot: int, value: int) -> int:
    return int(catalogue.meanings[slot, value]) if value < catalogue.meanings.shape[1] else 0


@inlined
def value_meaning(catalogue: TripCatalogue, slot: int, meaning: int) -> int:
    """The value of one of the trip's slots that has this meaning, or else no value."""
    for value in range(catalogue.meanings.shape[1]):
        if catalogue.meanings[slot, value] == meaning:
            return value
    return 0


@inlined
def remember(catalogue: TripCatalogue, topic: int, values: Ints, latest: Ints) -> None:
    """Note in `latest` what "the same" means for each subject, once a topic has these values."""
    for own in range(len(values)):
        slot = catalogue.numbers[topic, own]
        meaning = meaning_of(catalogue, slot, values[own])
        if meaning:
            latest[catalogue.slots[slot]["subject"]] = meaning


@inlined
def is_full(catalogue: TripCatalogue, topic: int, venue: int, values: Ints) -> bool:
    """Whether a venue turns this booking down. It always gives the same answer."""
    luck = fingerprint(venue)
    for own in range(len(values)):
        luck = fingerprint(luck + values[own])
    return bool(catalogue.topics[topic]["time"] >= 0 and (luck >> 16 & 0xFFFF) < FULL * 0x10000)
