"""Trips' observations, masks and actions: Restaurants' for the topic at hand, and booking."""

from enum import IntEnum

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined, widen
from dialgym.domain.vocabulary import FIRST_VALUE, NO_SLOT, NO_VALUE, Kind
from dialgym.tracking import restaurants
from dialgym.tracking.codes import pack
from dialgym.tracking.restaurants import (
    ALTERNATIVE,
    ANSWER,
    ASK_MORE,
    BYE,
    DIALOGUE_FEATURES,
    OFFER,
    REQUEST,
    SLOT_ACTIONS,
    observe_dialogue,
    observe_slot,
)
from dialgym.tracking.trip_catalogue import (
    NO_TOPIC,
    TripCatalogue,
    is_booking,
    is_full,
    name_topic,
    table_of,
)
from dialgym.tracking.trip_tracker import TRACKER, on_topic, weakest_belief
from dialgym.tracking.view import View

_BOOK = BYE + 1  # The last action.
_SLOT_FEATURES = (*restaurants.SLOT_FEATURES, "on topic")
_ON_TOPIC = len(_SLOT_FEATURES) - 1
_LONG_TRIP = 6  # In topics.


class _Trip(IntEnum):
    """The last features."""

    BOOKING = 0
    SYSTEM_BOOK = 1
    TOPIC_CHANGED = 2
    WEAKEST_BELIEF = 3
    PAST_TOPICS = 4
    PAST_DOUBT = 5
    PAST_EMPTY = 6
    PAST_UNSERVED = 7


def _actions(slots: tuple[str, ...]) -> tuple[str, ...]:
    return (*restaurants.action_names(slots), "book")


def _features(slots: tuple[str, ...], observation: str) -> list[tuple[str, int]]:
    of_slots = (f"{slot} {feature}" for slot in slots for feature in _SLOT_FEATURES)
    of_trip = (feature.name.lower().replace("_", " ") for feature in _Trip)
    return [(name, 1) for name in (*of_slots, *DIALOGUE_FEATURES, *of_trip)]


@inlined
def observe(rule: Record, state: Record, slots: Array, observation: Floats, mask: Ints) -> None:
    """Fill in the features and the mask. Slots that are off the topic are all zeros."""
    others = len(mask) - _BOOK - 1
    dialogue = others // len(SLOT_ACTIONS) * len(_SLOT_FEATURES)
    for k in range(dialogue):
        observation[k] = 0
    for k in range(others):
        mask[k] = False
    own, booking, filled, definite = slots[on_topic(state)], is_booking(state.topic), 0, 0
    for number in range(len(own)):
        slot, subject = own[number], widen(state.subjects[number])
        at, mask_at = subject * len(_SLOT_FEATURES), subject * len(SLOT_ACTIONS)
        filled += observe_slot(slot, state.focus == number, observation, at, mask, mask_at)
        observation[at + _ON_TOPIC] = 1
        definite += slot.value >= FIRST_VALUE
        mask[mask_at + REQUEST] |= booking & (slot.value < FIRST_VALUE)  # "Any day" will not do.
    observe_dialogue(rule, state, filled / max(len(own), 1), observation, dialogue, mask, others)

    at = dialogue + len(DIALOGUE_FEATURES)
    observation[at + _Trip.BOOKING] = booking
    observation[at + _Trip.SYSTEM_BOOK] = state.booked
    observation[at + _Trip.TOPIC_CHANGED] = state.topic_changed
    observation[at + _Trip.WEAKEST_BELIEF] = weakest_belief(own)
    observation[at + _Trip.PAST_TOPICS] = min(state.past_topics / _LONG_TRIP, 1)
    observation[at + _Trip.PAST_DOUBT] = min(state.past_doubt / _LONG_TRIP, 1)
    observation[at + _Trip.PAST_EMPTY] = min(state.past_empty / _LONG_TRIP, 1)
    observation[at + _Trip.PAST_UNSERVED] = state.past_unserved

    for action in (OFFER, ANSWER, ALTERNATIVE):
        mask[others + action] &= not booking
    mask[others + ASK_MORE] |= state.topic == NO_TOPIC
    mask[others + _BOOK] = booking & (definite == len(own))
    if not rule.masks:
        for action in range(len(mask)):
            mask[action] = True


@inlined
def ground(state: Record, slots: Array, catalogue: TripCatalogue, action: int, acts: Ints) -> int:
    """Write an action's acts, and return how many there are: none if it is off the topic."""
    own, other = slots[on_topic(state)], action - catalogue.subject_count * len(SLOT_ACTIONS)
    if other in (ASK_MORE, BYE):
        acts[0] = pack(Kind.BYE if other == BYE else Kind.REQMORE, NO_SLOT, NO_VALUE)
        return 1
    if state.topic == NO_TOPIC or (other >= 0 and (other == _BOOK) != is_booking(state.topic)):
        return 0
    if other == _BOOK:
        count = _ground_booking(state, own, catalogue, acts)
    else:
        subject, how = divmod(action, len(SLOT_ACTIONS))
        number = 0
        while number < len(own) and state.subjects[number] != subject:
            number += 1
        if other < 0 and number == len(own):
            return 0
        own_action = number * len(SLOT_ACTIONS) + (how if other < 0 else other)
        count = restaurants.ground(state, own, table_of(catalogue, state.topic), own_action, acts)
    name_topic(catalogue, state.topic, acts[:count])
    return count


@inlined
def _ground_booking(state: Record, own: Array, catalogue: TripCatalogue, acts: Ints) -> int:
    """Book the venue that was last offered, or say that it is full."""
    venue = state.venues[state.topic - 1]
    booked = not is_full(catalogue, state.topic, venue, own["value"])
    acts[0] = pack(Kind.OFFER, len(own), venue)
    for number in range(len(own)):
        if own[number].value < FIRST_VALUE:
            return 0
        kind = Kind.INFORM if booked else Kind.CANTHELP
        acts[booked + number] = pack(kind, number, own[number].value)
    return booked + len(own)


VIEW = View(
    max_turns=60,
    greets=True,
    returns_goodbyes=False,
    observations=("belief",),
    actions=_actions,
    features=_features,
    observe=observe,
    ground=ground,
    tracker=TRACKER,
)
