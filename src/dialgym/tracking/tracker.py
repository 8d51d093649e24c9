"""The belief tracker, which simulated, logged and live dialogues all pass through.

A dialogue's state is one `STATE` record and a `SLOT` record for each informable slot. Nothing
here reads anything but the system's acts and the N-best lists.
"""

from enum import IntEnum

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import Record, inlined
from dialgym.domain.vocabulary import NO_VALUE, Kind
from dialgym.tracking.codes import fingerprint, unpack

CANDIDATES = 4  # Values kept for a slot; a new one displaces the least likely.
MAX_REQUESTS = 6
BELIEVED = 0.2  # The belief from which a slot counts as filled, or a request as made.
_USER_KINDS = Kind.THANKYOU.value + 1
_REJECTED = -1
_MEMORY = 32


class Move(IntEnum):
    """What a system turn does, as a whole."""

    GREET = 0
    ASK = 1
    CONFIRM = 2
    CONFIRM_AND_ASK = 3
    SELECT = 4
    OFFER = 5
    ANSWER = 6
    NO_MATCH = 7
    ASK_MORE = 8
    OTHER = 9
    BYE = 10
    SILENCE = 11


# A slot's status. An assumed value was confirmed implicitly, and drew no protest.
EMPTY, FILLED, ASSUMED, CONFIRMED = range(4)

SLOT = np.dtype(
    [
        ("candidates", "i4", CANDIDATES),  # Most likely first.
        ("beliefs", "f4", CANDIDATES),
        ("evidence", "f4", CANDIDATES),  # Gathered during a user's turn.
        ("value", "i4"),  # The first candidate, if it is believed.
        ("status", "i4"),
        ("checked", "i4"),  # The value that the system has just put to the user.
        ("reply", "i4"),  # The value that the best hypothesis gave, or _REJECTED.
    ],
    align=True,
)

STATE = np.dtype(
    [
        ("system_fingerprint", "i8"),
        ("user_fingerprint", "i8"),
        ("system_history", "i4", _MEMORY),  # Fingerprints of the latest system turns.
        ("turn", "i4"),  # System turns, an opening greeting aside.
        ("move", "i4"),
        ("focus", "i4"),  # The slot that the move is about, or -1.
        ("system_repeats", "i4"),  # Times in a row that the same was said again.
        ("user_repeats", "i4"),
        ("venue", "i4"),  # The value of the name last offered.
        ("answers", "i4"),  # Given about that venue.
        ("offer_stands", "?"),  # No slot has changed since the offer...
        ("no_match_stands", "?"),  # ...or since the system said that nothing matches.
        ("ever_answered", "?"),
        ("said_before", "?"),  # The system's last turn was the same as some earlier one.
        ("changed", "?"),  # The user's last turn changed a slot's value.
        ("restated", "?"),  # It gave a value that was believed already.
        ("understood", "?"),  # Its best hypothesis had any act.
        ("confidence", "f4"),
        ("wants_alternative", "f4"),
        ("request_count", "i4"),
        ("requests", "i4", MAX_REQUESTS),  # Slots asked for and not yet answered.
        ("request_beliefs", "f4", MAX_REQUESTS),
        ("heard", "f4", _USER_KINDS),  # The probability of each kind of act in the last turn.
    ],
    align=True,
)


@inlined
def forget(state: Record, slots: Array) -> None:
    """Start a dialogue."""
    state.turn, state.move = 0, Move.SILENCE.value
    forget_search(state)
    _forget_reply(state)
    for number in range(len(slots)):
        slot = slots[number]
        for k in range(CANDIDATES):
            slot.candidates[k] = slot.beliefs[k] = slot.evidence[k] = 0
        slot.value = slot.checked = slot.reply = NO_VALUE
        slot.status = EMPTY


@inlined
def forget_search(state: Record) -> None:
    """Forget what has been asked, said and offered."""
    state.system_fingerprint = state.user_fingerprint = 0
    state.system_repeats = state.user_repeats = 0
    state.focus = -1
    state.venue = state.answers = state.request_count = 0
    state.offer_stands = state.no_match_stands = state.ever_answered = state.said_before = False
    for k in range(_MEMORY):
        state.system_history[k] = 0
    state.wants_alternative = 0


@inlined
def note_system(state: Record, slots: Array, acts: Ints) -> None:
    """Take in what the system said. `note_user` follows, even if nothing was heard."""
    name_slot = len(slots)
    kinds, signature, focus, venue, answered = 0, 0, -1, state.venue, False
    for index in range(len(acts)):
        kind, slot, value = unpack(acts[index])
        signature += fingerprint(acts[index])
        if slot == name_slot and kind in (Kind.OFFER.value, Kind.INFORM.value):
            kind, venue = Kind.OFFER.value, value
            _close_request(state, slot)
        elif kind == Kind.INFORM:
            answered |= _close_request(state, slot) | (slot > name_slot)
        elif slot < name_slot:
            if kind in (Kind.CONFIRM.value, Kind.IMPLICIT_CONFIRM.value):
                slots[slot].checked = value
            if kind in (Kind.REQUEST.value, Kind.CONFIRM.value, Kind.SELECT.value):
                focus = slot
        kinds |= 1 << min(kind, 31)

    move = _classify(kinds, focus, answered and venue == state.venue)
    opening = move == Move.GREET and state.turn == 0 and state.move == Move.SILENCE
    repeated = signature == state.system_fingerprint and state.turn > 0
    state.turn += not opening
    state.system_repeats = (state.system_repeats + 1) * repeated
    state.system_fingerprint, state.move, state.focus = signature, move.value, focus
    short, said_before = np.int32(signature >> 32 | 1), False
    for k in range(_MEMORY):
        said_before |= state.system_history[k] == short
    state.system_history[state.turn & _MEMORY - 1] = short
    state.said_before = said_before
    if venue != state.venue:
        state.venue, state.answers = venue, 0
    if move == Move.ANSWER:
        state.answers, state.ever_answered = state.answers + 1, True
    elif move == Move.OFFER:
        state.offer_stands, state.no_match_stands, state.wants_alternative = True, False, 0
    elif move == Move.NO_MATCH:
        state.no_match_stands, state.wants_alternative = True, 0


@inlined
def _classify(kinds: int, focus: int, answered: bool) -> Move:
    if focus >= 0:
        if kinds >> Kind.SELECT.value & 1:
            return Move.SELECT
        if kinds >> Kind.CONFIRM.value & 1:
            return Move.CONFIRM
        return Move.CONFIRM_AND_ASK if kinds >> Kind.IMPLICIT_CONFIRM.value & 1 else Move.ASK
    if kinds >> Kind.BYE.value & 1:
        return Move.BYE
    if kinds >> Kind.CANTHELP.value & 1:
        return Move.NO_MATCH
    if answered:
        return Move.ANSWER
    if kinds >> Kind.OFFER.value & 1:
        return Move.OFFER
    if kinds >> Kind.REQMORE.value & 1:
        return Move.ASK_MORE
    if kinds >> Kind.HELLO.value & 1:
        return Move.GREET
    return Move.OTHER if kinds else Move.SILENCE


@inlined
def note_user(state: Record, slots: Array, acts: Ints, bounds: Ints, confidences: Floats) -> None:
    """Take in an N-best list, whose hypothesis h is acts[bounds[h]:bounds[h + 1]]."""
    _forget_reply(state)
    signature = 0
    for rank in range(len(confidences)):
        confidence, best, kinds = confidences[rank], rank == 0, 0
        for index in range(bounds[rank], bounds[rank + 1]):
            kind, slot, value = unpack(acts[index])
            _weigh(state, slots, kind, slot, value, confidence, best)
            if kind < _USER_KINDS and not kinds >> kind & 1:
                state.heard[kind] += confidence
                kinds |= 1 << kind
            signature += fingerprint(acts[index]) * best
        if best:
            state.confidence, state.understood = confidence, bounds[1] > bounds[0]

    repeated = state.understood & (signature == state.user_fingerprint)
    state.user_repeats = (state.user_repeats + 1) * repeated
    state.user_fingerprint = signature
    state.wants_alternative = max(state.wants_alternative, state.heard[Kind.REQALTS.value])
    changed = False
    for number in range(len(slots)):
        entry = slots[number]
        unprompted = (entry.value != NO_VALUE) & (entry.value != entry.checked)
        state.restated |= unprompted & (entry.reply == entry.value)
        changed |= _settle(entry, state.move == Move.CONFIRM_AND_ASK)
    state.changed = changed
    state.offer_stands &= not changed
    state.no_match_stands &= not changed


@inlined
def _forget_reply(state: Record) -> None:
    state.changed = state.restated = state.understood = False
    state.confidence = 0
    for kind in range(_USER_KINDS):
        state.heard[kind] = 0


@inlined
def _weigh(
    state: Record, slots: Array, kind: int, slot: int, value: int, confidence: float, best: bool
) -> None:
    if kind == Kind.INFORM:
        if slot < len(slots) and value != NO_VALUE:
            _support(slots[slot], value, confidence, best)
    elif kind in (Kind.AFFIRM.value, Kind.NEGATE.value):
        for number in range(len(slots)):
            checked = slots[number].checked
            if checked != NO_VALUE and kind == Kind.AFFIRM:
                _support(slots[number], checked, confidence, best)
            elif checked != NO_VALUE:
                _reject(slots[number], checked, confidence, best)
    elif kind == Kind.DENY:
        if slot < len(slots):
            _reject(slots[slot], value, confidence, best)
    elif kind in (Kind.REQUEST.value, Kind.CONFIRM.value):  # "Is it cheap?" asks for the price.
        _open_request(state, slot, confidence)


@inlined
def _support(slot: Record, value: int, confidence: float, best: bool) -> None:
    place, weakest = 0, np.float32(np.inf)
    for k in range(CANDIDATES):
        weight = (
            np.float32(-1) if slot.candidates[k] == value else slot.beliefs[k] + slot.evidence[k]
        )
        place, weakest = (k, weight) if weight < weakest else (place, weakest)
    kept = np.float32(weakest < 0)
    slot.candidates[place] = value
    slot.beliefs[place] *= kept
    slot.evidence[place] = slot.evidence[place] * kept + confidence
    if best:
        slot.reply = value


@inlined
def _reject(slot: Record, value: int, confidence: float, best: bool) -> None:
    for k in range(CANDIDATES):
        if slot.candidates[k] == value:
            slot.beliefs[k] *= 0 if best else 1 - confidence
    if best and slot.reply == NO_VALUE:
        slot.reply = _REJECTED


@inlined
def _settle(slot: Record, implicit: bool) -> bool:
    """Apply the focus rule, b' = (1 - sum(u)) b + u, and say whether the slot's value changed."""
    one, total = np.float32(1), np.float32(0)
    for k in range(CANDIDATES):
        total += slot.evidence[k]
    if (total == 0) & (slot.checked == NO_VALUE) & (slot.reply == NO_VALUE):
        return False
    remaining, scale = max(one - total, np.float32(0)), one / max(total, one)
    top, top_belief = 0, np.float32(0)
    for k in range(CANDIDATES):
        belief = remaining * slot.beliefs[k] + scale * slot.evidence[k]
        slot.beliefs[k], slot.evidence[k] = belief, 0
        top, top_belief = (k, belief) if belief > top_belief else (top, top_belief)
    slot.beliefs[top], slot.beliefs[0] = slot.beliefs[0], top_belief
    slot.candidates[top], slot.candidates[0] = slot.candidates[0], slot.candidates[top]

    value = slot.candidates[0] * (top_belief >= BELIEVED)
    changed: bool = value != slot.value
    status = FILLED * (value != NO_VALUE) if changed else slot.status
    upheld = (value == slot.checked) & (value != NO_VALUE)
    status = max(status, ASSUMED * (upheld & implicit & (slot.reply == NO_VALUE)))
    slot.status = max(status, CONFIRMED * (upheld & (slot.reply == value)))
    slot.value, slot.checked, slot.reply = value, NO_VALUE, NO_VALUE
    return changed


@inlined
def runner_up(slot: Record) -> int:
    """The place of a slot's second most likely candidate."""
    second = 1
    for k in range(2, CANDIDATES):
        second = k if slot.beliefs[k] > slot.beliefs[second] else second
    return second


@inlined
def _open_request(state: Record, slot: int, confidence: float) -> None:
    weakest = 0
    for k in range(state.request_count):
        if state.requests[k] == slot:
            state.request_beliefs[k] = min(state.request_beliefs[k] + confidence, 1)
            return
        weakest = k if state.request_beliefs[k] < state.request_beliefs[weakest] else weakest
    if state.request_count < MAX_REQUESTS:
        weakest = state.request_count
        state.request_count += 1
    state.requests[weakest], state.request_beliefs[weakest] = slot, confidence


@inlined
def _close_request(state: Record, slot: int) -> bool:
    for k in range(state.request_count):
        if state.requests[k] == slot:
            believed: bool = state.request_beliefs[k] >= BELIEVED
            state.request_count -= 1
            state.requests[k] = state.requests[state.request_count]
            state.request_beliefs[k] = state.request_beliefs[state.request_count]
            return believed
    return False


@inlined
def strongest_request(state: Record) -> float:
    """The belief that the user is waiting for an answer."""
    strongest = 0.0
    for k in range(state.request_count):
        strongest = max(strongest, state.request_beliefs[k])
    return strongest


@inlined
def heard_goodbye(state: Record) -> bool:
    return bool(state.heard[Kind.BYE.value] >= BELIEVED)
