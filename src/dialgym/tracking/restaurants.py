"""Restaurants' summary of the tracker: its observations, its masks, and its actions as acts.

Observations and masks need no venue table, so logs of any system give the same ones.
"""

from enum import IntEnum

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined
from dialgym.domain.vocabulary import ANY_VALUE, FIRST_VALUE, NO_SLOT, NO_VALUE, Kind
from dialgym.tracking.catalogue import NO_VENUE, Catalogue, is_unlisted, next_match
from dialgym.tracking.codes import pack
from dialgym.tracking.tracker import (
    ASSUMED,
    BELIEVED,
    EMPTY,
    Move,
    heard_goodbye,
    runner_up,
    strongest_request,
)
from dialgym.tracking.view import View

# The actions are these three for each slot in turn, then the other five.
SLOT_ACTIONS = ("request", "confirm", "select")
REQUEST, CONFIRM, SELECT = range(3)
_OTHER_ACTIONS = ("offer", "answer", "alternative", "ask for more", "bye")
OFFER, ANSWER, ALTERNATIVE, ASK_MORE, BYE = range(5)

SLOT_FEATURES = ("belief", "second belief", "confirmed", "don't care", "in focus")
_BELIEF, _SECOND_BELIEF, _CONFIRMED, _DONT_CARE, _IN_FOCUS = range(len(SLOT_FEATURES))
_HEARD = (
    *(Kind.INFORM, Kind.REQUEST, Kind.AFFIRM, Kind.NEGATE),
    *(Kind.REQALTS, Kind.THANKYOU, Kind.BYE, Kind.REPEAT),
)
_HEARD_NUMBERS = tuple(kind.value for kind in _HEARD)
_MOVES = len(Move)
_MANY = 3  # Counts of answers and repeats are shown as a share of this.
_RIVAL = 0.05  # The belief from which a second value is worth a `select`.


class _History(IntEnum):
    """The last features, which belong to no slot, act or move."""

    HEARD_NOTHING = 0
    CONFIDENCE = 1
    BELIEF_CHANGED = 2
    SLOTS_FILLED = 3
    VENUE_OFFERED = 4
    OFFER_STANDS = 5
    NO_MATCH_STANDS = 6
    OPEN_REQUEST = 7
    ANSWERS_GIVEN = 8
    WANTS_ALTERNATIVE = 9
    EVER_ANSWERED = 10
    SAID_BEFORE = 11
    USER_RESTATED = 12
    SYSTEM_REPEATS = 13
    USER_REPEATS = 14
    TURN = 15


DIALOGUE_FEATURES = (
    *(f"heard {kind.name.lower()}" for kind in _HEARD),
    *(f"system {move.name.lower().replace('_', ' ')}" for move in Move),
    *(feature.name.lower().replace("_", " ") for feature in _History),
)


def action_names(slots: tuple[str, ...]) -> tuple[str, ...]:
    return (*(f"{action} {slot}" for slot in slots for action in SLOT_ACTIONS), *_OTHER_ACTIONS)


def _features(slots: tuple[str, ...], observation: str) -> list[tuple[str, int]]:
    of_slots = (f"{slot} {feature}" for slot in slots for feature in SLOT_FEATURES)
    return [(name, 1) for name in (*of_slots, *DIALOGUE_FEATURES)]


@inlined
def observe(rule: Record, state: Record, slots: Array, observation: Floats, mask: Ints) -> None:
    """Fill in the features and the mask."""
    filled = 0
    for number in range(len(slots)):
        at, mask_at = number * len(SLOT_FEATURES), number * len(SLOT_ACTIONS)
        filled += observe_slot(slots[number], state.focus == number, observation, at, mask, mask_at)
    at, mask_at = len(slots) * len(SLOT_FEATURES), len(slots) * len(SLOT_ACTIONS)
    observe_dialogue(rule, state, filled / len(slots), observation, at, mask, mask_at)
    if not rule.masks:
        for action in range(len(mask)):
            mask[action] = True


@inlined
def observe_slot(
    slot: Record, in_focus: bool, observation: Floats, at: int, mask: Ints, mask_at: int
) -> bool:
    """Fill in one slot's features and actions from these places on, and say if it is filled."""
    second, known = slot.beliefs[runner_up(slot)], slot.status != EMPTY
    observation[at + _BELIEF] = min(slot.beliefs[0], 1)
    observation[at + _SECOND_BELIEF] = second
    observation[at + _CONFIRMED] = slot.status >= ASSUMED
    observation[at + _DONT_CARE] = slot.value == ANY_VALUE
    observation[at + _IN_FOCUS] = in_focus
    mask[mask_at + REQUEST] = slot.status < ASSUMED
    mask[mask_at + CONFIRM] = known & (slot.status < ASSUMED)
    mask[mask_at + SELECT] = known & (second >= _RIVAL)
    return bool(known)


@inlined
def observe_dialogue(
    rule: Record,
    state: Record,
    filled: float,
    observation: Floats,
    at: int,
    mask: Ints,
    mask_at: int,
) -> None:
    """Likewise for what belongs to no slot. `filled` is the share of slots that are."""
    for k in range(len(_HEARD_NUMBERS)):
        observation[at + k] = min(state.heard[_HEARD_NUMBERS[k]], 1)
    at += len(_HEARD_NUMBERS)
    for move in range(_MOVES):
        observation[at + move] = state.move == move
    at += _MOVES
    offered, request = state.venue != NO_VALUE, strongest_request(state)
    observation[at + _History.HEARD_NOTHING] = not state.understood
    observation[at + _History.CONFIDENCE] = state.confidence
    observation[at + _History.BELIEF_CHANGED] = state.changed
    observation[at + _History.SLOTS_FILLED] = filled
    observation[at + _History.VENUE_OFFERED] = offered
    observation[at + _History.OFFER_STANDS] = state.offer_stands
    observation[at + _History.NO_MATCH_STANDS] = state.no_match_stands
    observation[at + _History.OPEN_REQUEST] = request
    observation[at + _History.ANSWERS_GIVEN] = min(state.answers, _MANY) / _MANY
    observation[at + _History.WANTS_ALTERNATIVE] = min(state.wants_alternative, 1)
    observation[at + _History.EVER_ANSWERED] = state.ever_answered
    observation[at + _History.SAID_BEFORE] = state.said_before
    observation[at + _History.USER_RESTATED] = state.restated
    observation[at + _History.SYSTEM_REPEATS] = min(state.system_repeats, _MANY) / _MANY
    observation[at + _History.USER_REPEATS] = min(state.user_repeats, _MANY) / _MANY
    observation[at + _History.TURN] = min(state.turn / rule.max_turns, 1)

    mask[mask_at + OFFER] = filled > 0
    mask[mask_at + ANSWER] = offered & (request >= BELIEVED)
    mask[mask_at + ALTERNATIVE] = offered & (state.wants_alternative >= BELIEVED)
    mask[mask_at + ASK_MORE] = offered
    # A policy free to say goodbye learns to quit at once, and never sees a success.
    mask[mask_at + BYE] = heard_goodbye(state)


@inlined
def ground(state: Record, slots: Array, catalogue: Catalogue, action: int, acts: Ints) -> int:
    """Write an action's acts, and return how many there are: none if it has nothing to say."""
    other = action - len(slots) * len(SLOT_ACTIONS)
    if other < 0:
        number, how = action // len(SLOT_ACTIONS), action % len(SLOT_ACTIONS)
        return _ground_question(slots[number], number, how, acts)
    if other in (ASK_MORE, BYE):
        acts[0] = pack(Kind.BYE if other == BYE else Kind.REQMORE, NO_SLOT, NO_VALUE)
        return 1
    if other == ANSWER:
        return _ground_answer(state, len(slots), catalogue, acts)
    start = 0 if state.venue == NO_VALUE else state.venue - FIRST_VALUE + (other == ALTERNATIVE)
    return _ground_offer(slots, catalogue, start, acts)


@inlined
def _ground_question(slot: Record, number: int, how: int, acts: Ints) -> int:
    if how == REQUEST:
        acts[0] = pack(Kind.REQUEST, number, NO_VALUE)
        return 1
    if how == CONFIRM:
        acts[0] = pack(Kind.CONFIRM, number, slot.value)
        return int(slot.status != EMPTY)
    second = runner_up(slot)
    acts[0] = pack(Kind.SELECT, number, slot.candidates[0])
    acts[1] = pack(Kind.SELECT, number, slot.candidates[second])
    return 2 if slot.beliefs[second] > 0 else 0


@inlined
def _ground_answer(state: Record, name_slot: int, catalogue: Catalogue, acts: Ints) -> int:
    if state.venue == NO_VALUE:
        return 0
    acts[0], count = pack(Kind.OFFER, name_slot, state.venue), 1
    for k in range(state.request_count):
        slot = state.requests[k]
        if state.request_beliefs[k] >= BELIEVED and slot < catalogue.cells.shape[1]:
            acts[count] = pack(Kind.INFORM, slot, catalogue.cells[state.venue - FIRST_VALUE, slot])
            count += 1
    return count if count > 1 else 0


@inlined
def _ground_offer(slots: Array, catalogue: Catalogue, start: int, acts: Ints) -> int:
    wanted = slots["value"]
    venue, count = next_match(catalogue, wanted, start), 0
    if venue == NO_VENUE:
        for slot in range(len(slots)):
            acts[count] = pack(Kind.CANTHELP, slot, wanted[slot])
            count += wanted[slot] >= FIRST_VALUE
        return count
    acts[0], count = pack(Kind.OFFER, len(slots), FIRST_VALUE + venue), 1
    for slot in range(len(slots)):
        # Of several values, name the one that was asked for. For a bound, name the amount itself.
        own, asked = catalogue.cells[venue, slot], wanted[slot]
        bounded = is_unlisted(catalogue, slot, max(own, asked))
        acts[count] = pack(Kind.INFORM, slot, own if bounded or asked < FIRST_VALUE else asked)
        count += 1
    return count


@inlined
def action_of(state: Record, slot_count: int, alternative_wanted: bool) -> int:
    """The action behind the system turn just noted, or -1 if it is none of ours."""
    first, others = state.focus * len(SLOT_ACTIONS), slot_count * len(SLOT_ACTIONS)
    if state.move in (Move.ASK.value, Move.CONFIRM_AND_ASK.value):
        return int(first + REQUEST)
    if state.move in (Move.CONFIRM.value, Move.SELECT.value):
        return int(first + (CONFIRM if state.move == Move.CONFIRM else SELECT))
    if state.move in (Move.OFFER.value, Move.NO_MATCH.value):
        return others + (ALTERNATIVE if alternative_wanted else OFFER)
    if state.move == Move.ANSWER:
        return others + ANSWER
    if state.move == Move.ASK_MORE:
        return others + ASK_MORE
    return others + BYE if state.move == Move.BYE else -1


VIEW = View(
    max_turns=30,
    greets=True,
    returns_goodbyes=True,
    observations=("belief",),
    actions=action_names,
    features=_features,
    observe=observe,
    ground=ground,
    action_of=action_of,
)
