"""Trips as a task: how a caller goes from topic to topic and books, and what the score counts.

A caller writes acts in their topic's own numbers, and `_transmit` gives them the trip's.
"""

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined, widen
from dialgym.domain.vocabulary import NO_SLOT, NO_VALUE, Kind
from dialgym.simulation.channel import transmit
from dialgym.simulation.restaurants import STAYS, is_served, leave, meets, parting, taken_as
from dialgym.simulation.task import DONE, FAILED, SUCCESS, Complaint, DialogueTask
from dialgym.simulation.trip_goals import TRIP_MIND, draw_goal, turn_to
from dialgym.simulation.trip_network import BOOKS, FALLS_BACK, NOTICES, REFERS, TripUser
from dialgym.simulation.turn import SUCCESS_REWARD
from dialgym.simulation.user import change_wish, respond
from dialgym.simulation.variables import Farewell, Grounding
from dialgym.tracking.codes import pack, unpack
from dialgym.tracking.tracker import Move
from dialgym.tracking.trip_catalogue import (
    TripCatalogue,
    is_booking,
    is_full,
    meaning_of,
    name_topic,
    table_of,
    within,
)
from dialgym.tracking.trips import VIEW

_RUNNING = ("questions", "confirmations", "offers", "wrong_offers", "bookings", "wrong_bookings")
_COUNTS = ("turns", "success", *_RUNNING, "parts_wanted", "parts_done")
_QUESTIONS, _CONFIRMATIONS, _OFFERS, _WRONG_OFFERS = range(SUCCESS + 1, SUCCESS + 5)
_BOOKINGS, _WRONG_BOOKINGS, _PARTS_WANTED, _PARTS_DONE = range(SUCCESS + 5, len(_COUNTS))
_MOVES_ON = -1  # In place of the length of a reply.


@inlined
def _reply(
    rule: Record,
    mind: Record,
    wishes: Array,
    user: TripUser,
    catalogue: TripCatalogue,
    state: Record,
    system: Ints,
    said: Ints,
) -> int:
    """Answer the system or, once the topic is settled, open the next or say goodbye."""
    own = wishes[within(catalogue, mind.topic)]
    heeded = state.topic == mind.topic and not mind.goodbyes
    spoken = state.spoken[: widen(state.spoken_count) * heeded]
    protests = _judge(mind, own, catalogue, state, spoken)
    mind.annoyance += protests * rule.wrong_offer_cost
    if heeded and state.move == Move.ASK and own[state.focus].grounding == Grounding.UNTOLD:
        mind.annoyance -= state.said_before  # They do not mind a question that they left open.
    farewell = parting(rule, mind, state)
    if farewell != STAYS:
        return leave(mind, farewell, said)

    opening = state.turn == 0
    if protests:
        return _correct(own, spoken, said)
    if heeded and (state.booked or _is_turned_down(mind, own, catalogue, state, spoken)):
        count = _MOVES_ON if state.booked else _fall_back(mind, own, catalogue, said)
    else:
        move = taken_as(rule, mind, state) if heeded else Move.GREET.value
        count = _speak(mind, wishes, user, catalogue, state, move, spoken, said, opening)
    if count != _MOVES_ON:
        return count
    _settle(mind, wishes, catalogue)
    if _take_next_topic(mind):
        greeting = Move.GREET.value
        return _speak(mind, wishes, user, catalogue, state, greeting, spoken[:0], said, True)
    return leave(mind, max(widen(mind.farewell), Farewell.WAITS.value), said)


@inlined
def _judge(mind: Record, own: Array, catalogue: TripCatalogue, state: Record, spoken: Ints) -> bool:
    """Hold an offer or a booking against the goal, and say if the caller notices a wrong detail."""
    mind.wrong_offer = mind.wrong_booking = False
    if not len(spoken) or state.move != Move.OFFER:
        return False
    if not state.booked:
        mind.wrong_offer = not meets(own, table_of(catalogue, mind.topic), state.venue)
        return False
    detailed = _states_every_wish(own, spoken)
    mind.well_booked = detailed and state.venue == mind.chosen
    mind.wrong_booking = not mind.well_booked
    return not detailed and mind.habits[mind.topic >> 1] & NOTICES != 0


@inlined
def _is_stated(spoken: Ints, slot: int, value: int) -> bool:
    stated = False
    for index in range(len(spoken)):
        stated |= unpack(spoken[index])[1:] == (slot, widen(value))
    return stated


@inlined
def _states_every_wish(own: Array, spoken: Ints) -> bool:
    stated = True
    for slot in range(len(own)):
        stated &= _is_stated(spoken, slot, own[slot].value)
    return stated


@inlined
def _correct(own: Array, spoken: Ints, said: Ints) -> int:
    said[0], count = pack(Kind.NEGATE, NO_SLOT, NO_VALUE), 1
    for slot in range(len(own)):
        if not _is_stated(spoken, slot, own[slot].value):
            said[count], count = pack(Kind.INFORM, slot, own[slot].value), count + 1
            own[slot].grounding = Grounding.TOLD.value
    return count


@inlined
def _is_turned_down(
    mind: Record, own: Array, catalogue: TripCatalogue, state: Record, spoken: Ints
) -> bool:
    """Whether the system has truly said that the very booking they asked for cannot be had."""
    refused = state.move == Move.NO_MATCH and _states_every_wish(own, spoken)
    return refused and is_full(catalogue, mind.topic, mind.chosen, own["value"])


@inlined
def _fall_back(mind: Record, own: Array, catalogue: TripCatalogue, said: Ints) -> int:
    """Ask for another time, or do without a booking. The system is not to blame for that."""
    if not mind.habits[mind.topic >> 1] & FALLS_BACK:
        mind.well_booked = True
        return _MOVES_ON
    time = catalogue.topics[mind.topic].time
    change_wish(mind, own, table_of(catalogue, mind.topic), time)
    said[0] = pack(Kind.INFORM, time, own[time].value)
    return 1


@inlined
def _speak(
    mind: Record,
    wishes: Array,
    user: TripUser,
    catalogue: TripCatalogue,
    state: Record,
    move: int,
    spoken: Ints,
    said: Ints,
    opening: bool,
) -> int:
    """Let the user network speak within the topic. Its goodbye takes the venue on offer."""
    topic, seeks = mind.topic, opening or state.topic != mind.topic
    own, table = wishes[within(catalogue, topic)], table_of(catalogue, topic)
    said[0] = pack(Kind.SEEK, len(own), NO_VALUE)
    reply = said[int(seeks) :]
    count = respond(mind, own, user.speech, table, state, move, spoken, reply, opening)
    mind.gone = False
    offered = mind.venue != NO_VALUE and not (seeks or is_booking(topic))
    if mind.said_bye and offered:
        mind.content = state.focus < 0  # To move on instead of answering is to give up.
        return _MOVES_ON
    kept = 0
    for index in range(count):
        kind, slot, _ = unpack(reply[index])
        answers = not seeks and kind in (Kind.AFFIRM.value, Kind.NEGATE.value)
        if kind == Kind.INFORM:
            reply[kept], kept = _mention(mind, catalogue, slot, own[slot].value), kept + 1
        elif answers or offered:
            reply[kept], kept = reply[index], kept + 1
    return seeks + kept


@inlined
def _mention(mind: Record, catalogue: TripCatalogue, own: int, value: int) -> int:
    """A wish as an act. The first time, a caller who refers back says "the same" if it is."""
    slot, first = catalogue.numbers[mind.topic, own], not mind.mentioned >> own & 1
    mind.mentioned |= 1 << own
    meaning = meaning_of(catalogue, slot, value)
    same = meaning != 0 and meaning == mind.latest[catalogue.slots[slot].subject]
    if first and same and mind.habits[mind.topic >> 1] & REFERS:
        return pack(Kind.SAME, own, NO_VALUE)
    return pack(Kind.INFORM, own, value)


@inlined
def _settle(mind: Record, wishes: Array, catalogue: TripCatalogue) -> None:
    """Pass judgement on the topic as it stands, and note what may be referred back to."""
    topic, part = mind.topic, mind.topic >> 1
    own = wishes[within(catalogue, topic)]
    if not is_booking(topic):
        mind.chosen, mind.well_chosen = mind.venue, is_served(mind, own, table_of(catalogue, topic))
    done = mind.well_chosen and (mind.well_booked or not mind.habits[part] & BOOKS)
    mind.verdicts[part] = DONE if done else FAILED
    for number in range(len(own)):
        slot = catalogue.numbers[topic, number]
        meaning = meaning_of(catalogue, slot, own[number].value)
        if meaning and own[number].grounding != Grounding.UNTOLD:
            mind.latest[catalogue.slots[slot].subject] = meaning


@inlined
def _take_next_topic(mind: Record) -> bool:
    if not is_booking(mind.topic) and mind.habits[mind.topic >> 1] & BOOKS:
        turn_to(mind, mind.topic + 1)
        return True
    mind.stage += 1
    if mind.stage < mind.part_count:
        turn_to(mind, 2 * mind.order[mind.stage])
    return bool(mind.stage < mind.part_count)


@inlined
def _transmit(
    mind: Record,
    noise: Record,
    catalogue: TripCatalogue,
    said: Ints,
    heard: Ints,
    bounds: Ints,
    confidences: Floats,
) -> int:
    count = transmit(mind, noise, table_of(catalogue, mind.topic), said, heard, bounds, confidences)
    name_topic(catalogue, mind.topic, said)
    name_topic(catalogue, mind.topic, heard[: bounds[count]])
    return count


@inlined
def _count_turn(state: Record, mind: Record, counts: Ints) -> None:
    counts[_QUESTIONS] += (state.move == Move.ASK) | (state.move == Move.SELECT)
    counts[_CONFIRMATIONS] += state.move == Move.CONFIRM
    counts[_OFFERS] += (state.move == Move.OFFER) & (not state.booked)
    counts[_WRONG_OFFERS] += mind.wrong_offer
    counts[_BOOKINGS] += state.booked
    counts[_WRONG_BOOKINGS] += mind.wrong_booking


@inlined
def _count_ending(
    slots: Array, mind: Record, wishes: Array, catalogue: TripCatalogue, counts: Ints
) -> None:
    if mind.stage < mind.part_count:
        _settle(mind, wishes, catalogue)
    counts[_PARTS_WANTED] = mind.part_count
    for stage in range(mind.part_count):
        counts[_PARTS_DONE] += mind.verdicts[mind.order[stage]] == DONE
    counts[SUCCESS] = counts[_PARTS_DONE] == mind.part_count


TASK = DialogueTask(
    VIEW,
    draw_goal,
    _reply,
    counts=_COUNTS,
    running=("turns", *_RUNNING),
    count_turn=_count_turn,
    count_ending=_count_ending,
    # A trip is over twice as long as one search. At 1 a turn, it would pay to drive callers away.
    score={"success": SUCCESS_REWARD, "turns": -0.5},
    paid_by_turn=("turns",),
    usual_costs={"turns": (0.1, 0.5)},
    complaints={
        "wrong_offers": Complaint(0.35, (5, 10), ("wrong_offers", "any_wrong_offers", 1)),
        "questions": Complaint(0.3, (1.5, 3), ("questions", "questions_squared", 1 / 4)),
        "confirmations": Complaint(0.15, (1.5, 3), ("turns", "turns_squared", 1 / 12)),
        "wrong_bookings": Complaint(0.2, (15, 30), ("wrong_bookings", "any_wrong_bookings", 1)),
    },
    held_out_costs=(0.5, 1),
    mind=TRIP_MIND,
    transmit=_transmit,
)
