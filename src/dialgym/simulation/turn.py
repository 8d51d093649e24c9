"""The turn, written once: ground the action, sample the user, pass the channel, track, observe.

It runs on a batch of dialogues held in a few arrays, one row each.
"""

from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import Record, inlined, kernel
from dialgym.domain.vocabulary import NO_SLOT, NO_VALUE, Kind
from dialgym.simulation.channel import MAX_HYPOTHESES, transmit
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.user import draw_goal, is_served, respond
from dialgym.tracking.catalogue import Catalogue
from dialgym.tracking.codes import pack
from dialgym.tracking.summary import ground, observe
from dialgym.tracking.tracker import ASSUMED, EMPTY, Move, forget, note_system, note_user

# TownInfo's score (El Asri et al. 2013, equation 1).
EMPTY_SCORE, RIGHT_SCORE, WRONG_SCORE, TURN_SCORE = -3.0, 0.25, -0.75, -0.015
# Restaurants' reward (Su et al. 2016), which the on-line rewards pay too.
SUCCESS_REWARD, TURN_REWARD = 20.0, -1.0

# How much of the batch's buffers the last turn filled.
SPEECH = np.dtype(
    [
        ("system_count", "i4"),
        ("said_count", "i4"),
        ("hypothesis_count", "i4"),
        ("bounds", "i4", MAX_HYPOTHESES + 1),
        ("confidences", "f4", MAX_HYPOTHESES),
    ],
    align=True,
)
OUTCOMES = ("turns", "is_success", "empty", "right", "wrong", "confirmed")
_TURNS, _SUCCESS, _EMPTY, _RIGHT, _WRONG, _CONFIRMED = range(len(OUTCOMES))


class Batch(NamedTuple):
    """Everything that changes. `states` and `slots` are the tracker's; `minds` and `wishes` hidden.

    Attributes:
        system, said, heard: The last turn's acts; `speech` says how many.
        scores, outcomes: [dialogues], [OUTCOMES, dialogues] Set where a dialogue has ended.
    """

    states: Array
    slots: Array
    minds: Array
    wishes: Array
    speech: Array
    system: Ints
    said: Ints
    heard: Ints
    actions: Ints
    observations: Floats
    masks: Ints
    rewards: Floats
    ended: Bools
    scores: Floats
    outcomes: Ints


@kernel
def advance(
    batch: Batch,
    rules: Array,
    catalogue: Catalogue,
    user: UserTables,
    noise: Array,
    start: int,
    stop: int,
    stepping: bool,
) -> int:
    """Begin anew the dialogues that have ended and, if `stepping`, take a turn in the others.

    Returns how many of them ended; or -1, with nothing changed, if an action is out of range.
    """
    rule, ended = rules[0], 0
    if stepping and not _in_range(batch.actions[start:stop], batch.masks.shape[1]):
        return -1
    for row in range(start, stop):
        beginning = batch.ended[row]
        if not (beginning or stepping):
            continue
        state, slots, mind = batch.states[row], batch.slots[row], batch.minds[row]
        speech, system, action = batch.speech[row], batch.system[row], batch.actions[row]
        if beginning:
            forget(state, slots)
            draw_goal(mind, batch.wishes[row], user, catalogue, rule.searching)
            system[0], count = pack(Kind.HELLO, NO_SLOT, NO_VALUE), int(rule.searching)
        else:
            count = ground(rule, state, slots, catalogue, batch.masks[row], action, system)
        speech.system_count, speech.said_count, speech.hypothesis_count = count, 0, 0
        if rule.searching or not beginning:
            _exchange(batch, row, rule, catalogue, user, noise[0])
        observe(rule, state, slots, batch.observations[row], batch.masks[row])

        over = (state.move == Move.BYE) | mind.gone | (state.turn >= rule.max_turns)
        over &= not beginning
        batch.ended[row] = over
        batch.rewards[row] = TURN_REWARD * (rule.searching & (not beginning)) + 0.0
        if over:
            _score(batch, row, rule, catalogue)
            ended += 1
    return ended


@inlined
def _in_range(actions: Ints, count: int) -> bool:
    outside = False
    for row in range(len(actions)):
        outside |= (actions[row] < 0) | (actions[row] >= count)
    return not outside


@inlined
def _exchange(
    batch: Batch, row: int, rule: Record, catalogue: Catalogue, user: UserTables, noise: Record
) -> None:
    """The system has spoken: the user replies, and the tracker takes in both."""
    state, slots, mind = batch.states[row], batch.slots[row], batch.minds[row]
    speech, said, heard = batch.speech[row], batch.said[row], batch.heard[row]
    system = batch.system[row, : speech.system_count]
    note_system(state, slots, system)
    count = respond(mind, batch.wishes[row], user, catalogue, state, rule.patience, system, said)
    hypotheses = 0
    if count >= 0:
        hypotheses = transmit(
            mind, noise, catalogue, said[:count], heard, speech.bounds, speech.confidences
        )
        speech.said_count, speech.hypothesis_count = count, hypotheses
    note_user(state, slots, heard, speech.bounds, speech.confidences[:hypotheses])


@inlined
def _score(batch: Batch, row: int, rule: Record, catalogue: Catalogue) -> None:
    slots, wishes, turns = batch.slots[row], batch.wishes[row], batch.states[row].turn
    empty, right, confirmed = 0, 0, 0
    for slot in range(len(slots)):
        empty += slots[slot].status == EMPTY
        right += slots[slot].value == wishes[slot].value
        confirmed += slots[slot].status >= ASSUMED
    wrong = len(slots) - empty - right
    if rule.searching:
        success = is_served(batch.minds[row], wishes, catalogue)
        batch.rewards[row] += SUCCESS_REWARD * success
        score = SUCCESS_REWARD * success + TURN_REWARD * turns
    else:
        success = right == len(slots)
        score = EMPTY_SCORE * empty + RIGHT_SCORE * right + WRONG_SCORE * wrong + TURN_SCORE * turns
        batch.rewards[row] = score
    batch.scores[row], outcome = score, batch.outcomes[:, row]
    outcome[_TURNS], outcome[_SUCCESS], outcome[_CONFIRMED] = turns, success, confirmed
    outcome[_EMPTY], outcome[_RIGHT], outcome[_WRONG] = empty, right, wrong
