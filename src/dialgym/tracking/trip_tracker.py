"""Follow a trip from topic to topic. Within each, the ordinary tracker does the work."""

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined, widen
from dialgym.domain.trips import MAX_PARTS, MAX_SUBJECTS, MAX_TOPIC_SLOTS
from dialgym.domain.vocabulary import NO_SLOT, NO_VALUE, Kind
from dialgym.tracking import tracker
from dialgym.tracking.codes import pack, unpack
from dialgym.tracking.tracker import BELIEVED, EMPTY, FILLED, MAX_REQUESTS, STATE, Move
from dialgym.tracking.trip_catalogue import (
    NO_TOPIC,
    TripCatalogue,
    is_booking,
    own_act,
    remember,
    topic_of,
    value_meaning,
    within,
)
from dialgym.tracking.view import Tracker

MOST_SPOKEN = MAX_TOPIC_SLOTS + MAX_REQUESTS + 2
MOST_HEARD = 3 * MOST_SPOKEN

TRIP_STATE = np.dtype(
    [
        *((name, STATE[name]) for name in STATE.names or ()),
        ("topic", "i8"),
        ("first_slot", "u2"),  # The topic's slots, among the trip's.
        ("slot_count", "u1"),
        ("subjects", "u1", MAX_TOPIC_SLOTS),  # Their places in the layout.
        ("booked", "?"),  # In the system's last turn.
        ("topic_changed", "?"),  # In the user's.
        # How the earlier topics stood when they were left.
        ("past_topics", "i4"),
        ("past_doubt", "f4"),
        ("past_empty", "f4"),
        ("past_unserved", "?"),
        ("venues", "i4", 2 * MAX_PARTS),  # Each topic's last offer.
        ("latest", "i4", MAX_SUBJECTS),  # What "the same" would mean.
        # The last turn's acts, in the topic's own numbers.
        ("spoken_count", "u1"),
        ("spoken", "i8", MOST_SPOKEN),
        ("understood_acts", "i8", MOST_HEARD),
    ],
    align=True,
)


@inlined
def forget(state: Record, slots: Array) -> None:
    tracker.forget(state, slots)
    state.topic, state.first_slot, state.slot_count = NO_TOPIC, 0, 0
    state.past_topics = state.past_doubt = state.past_empty = 0
    state.booked = state.topic_changed = state.past_unserved = False
    for k in range(2 * MAX_PARTS):
        state.venues[k] = NO_VALUE
    for k in range(MAX_SUBJECTS):
        state.latest[k] = 0


@inlined
def on_topic(state: Record) -> slice:
    """The slots of the topic at hand. There are none until the caller has named one."""
    first = widen(state.first_slot)
    return slice(first, first + widen(state.slot_count))


@inlined
def note_system(state: Record, slots: Array, catalogue: TripCatalogue, acts: Ints) -> None:
    _follow(state, slots, catalogue, acts)
    state.spoken_count = min(len(acts), MOST_SPOKEN)
    for index in range(state.spoken_count):
        state.spoken[index] = own_act(catalogue, state.topic, acts[index])
    tracker.note_system(state, slots[on_topic(state)], state.spoken[: state.spoken_count])
    state.booked = is_booking(state.topic) and state.move == Move.OFFER


@inlined
def note_user(
    state: Record,
    slots: Array,
    catalogue: TripCatalogue,
    acts: Ints,
    bounds: Ints,
    confidences: Floats,
) -> None:
    """Take in an N-best list of at most `MOST_HEARD` acts."""
    heard = acts[: bounds[len(confidences)]]
    state.topic_changed = _follow(state, slots, catalogue, heard)
    for index in range(len(heard)):
        code = own_act(catalogue, state.topic, heard[index])
        kind, own, _ = unpack(code)
        if kind == Kind.SAME and own < state.slot_count:
            meaning = state.latest[state.subjects[own]]
            code = pack(
                Kind.INFORM, own, value_meaning(catalogue, widen(state.first_slot) + own, meaning)
            )
        elif kind == Kind.REQUEST and own == NO_SLOT:
            code = pack(Kind.INFORM, NO_SLOT, NO_VALUE)  # The tracker passes over this.
        state.understood_acts[index] = code
    tracker.note_user(state, slots[on_topic(state)], state.understood_acts[:], bounds, confidences)


@inlined
def _follow(state: Record, slots: Array, catalogue: TripCatalogue, acts: Ints) -> bool:
    """Turn to the topic of these acts, and say whether it is another."""
    topic = topic_of(catalogue, acts)
    if topic in (NO_TOPIC, state.topic):
        return False
    if state.topic != NO_TOPIC:
        _leave_topic(state, slots[on_topic(state)], catalogue)
    tracker.forget_search(state)
    own = catalogue.slots[within(catalogue, topic)]
    state.topic, state.venue = topic, state.venues[topic]
    state.first_slot, state.slot_count = catalogue.numbers[topic, 0], len(own)
    for number in range(len(own)):
        state.subjects[number] = own[number].subject
    return True


@inlined
def _leave_topic(state: Record, own: Array, catalogue: TripCatalogue) -> None:
    remember(catalogue, state.topic, own["value"], state.latest[:])
    state.venues[state.topic] = state.venue
    state.past_topics += 1
    state.past_doubt += 1 - weakest_belief(own)
    for number in range(len(own)):
        state.past_empty += (own[number].status == EMPTY) / len(own)
    state.past_unserved |= not state.offer_stands or tracker.strongest_request(state) >= BELIEVED


@inlined
def weakest_belief(slots: Array) -> float:
    """The least belief in any value that is not confirmed, or 1."""
    weakest = 1.0
    for number in range(len(slots)):
        if slots[number].status == FILLED:
            weakest = min(weakest, slots[number].beliefs[0])
    return weakest


TRACKER = Tracker(TRIP_STATE, forget, note_system, note_user)
