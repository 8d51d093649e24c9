"""Logged callers in the network's terms: the state of each variable, turn by turn."""

from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Bools, Ints
from dialgym.compiled import Record, compiled, inlined, widen
from dialgym.domain.vocabulary import ANY_VALUE, NO_VALUE, Kind
from dialgym.simulation import variables
from dialgym.simulation.mind import (
    MIND,
    WISH,
    clear,
    is_worthwhile,
    listen,
    note_question,
    reground,
    slot_context,
    speaking_order,
    turn_context,
)
from dialgym.simulation.restaurants import USUAL_PATIENCE
from dialgym.simulation.script import Script
from dialgym.simulation.variables import Grounding, Questions, UserAct
from dialgym.tracking.codes import unpack
from dialgym.tracking.tracker import (
    SLOT,
    STATE,
    Move,
    forget,
    heard_goodbye,
    note_system,
    note_user,
)

GOAL_COLUMNS = (*variables.GOAL_OUTPUTS,)
TURN_COLUMNS = (*variables.TURN_INPUTS, *variables.TURN_OUTPUTS, "focus")
SLOT_COLUMNS = (*variables.SLOT_INPUTS, *variables.SLOT_OUTPUTS)
UNKNOWN = -1
_HANG_UP = TURN_COLUMNS.index("hang_up")
_MOST_WISHES = len(variables.GOAL_OUTPUTS["wish_count"])
_MOST_QUESTIONS = len(variables.GOAL_OUTPUTS["question_count"]) - 1


class Observations(NamedTuple):
    """Numbered states. `focus`, the slot that the system asked about, is for the baseline alone.

    Attributes:
        goals: [dialogues, GOAL_COLUMNS]
        turns: [turns, TURN_COLUMNS] Only the turns to which the user could reply.
        slots: [turns, slots, SLOT_COLUMNS]
        dialogues: The dialogue of each of those turns.
    """

    goals: Ints
    turns: Ints
    slots: Ints
    dialogues: Ints

    def take(self, turns: Bools) -> "Observations":
        return Observations(self.goals, self.turns[turns], self.slots[turns], self.dialogues[turns])


def observe_callers(script: Script, slot_count: int) -> Observations:
    """Replay logs through the same mind that simulated users have."""
    turn_count = len(script.transcribed)
    seen = Observations(
        np.zeros((len(script.offsets) - 1, len(GOAL_COLUMNS)), dtype=np.int8),
        np.zeros((turn_count, len(TURN_COLUMNS)), dtype=np.int16),
        np.zeros((turn_count, slot_count, len(SLOT_COLUMNS)), dtype=np.int8),
        np.full(turn_count, -1),
    )
    tracker = np.zeros(1, STATE), np.zeros(slot_count, SLOT)
    _replay(script, *tracker, np.zeros(1, MIND), np.zeros(slot_count, WISH), seen)
    return seen.take(seen.dialogues >= 0)


@compiled
def _replay(
    script: Script, states: Array, slots: Array, minds: Array, wishes: Array, seen: Observations
) -> None:
    state, mind = states[0], minds[0]
    final, told = np.empty(len(wishes), dtype=np.int64), np.empty(len(wishes), dtype=np.int64)
    for dialogue in range(len(script.offsets) - 1):
        forget(state, slots)
        _recall_goal(script, dialogue, mind, wishes, final, seen.goals[dialogue])
        for turn in range(script.offsets[dialogue], script.offsets[dialogue + 1]):
            system = script.system[script.system_offsets[turn] : script.system_offsets[turn + 1]]
            note_system(state, slots, system)
            speaks_first = state.move == Move.SILENCE and turn == script.offsets[dialogue]
            move = Move.GREET.value if speaks_first else state.move
            first, last = script.n_best[turn], script.n_best[turn + 1]
            replied = last > first or script.transcribed[turn]
            # The simulator makes callers run out of patience, so the network must not do it too.
            mind.annoyance += state.said_before
            excused = speaks_first or mind.annoyance >= USUAL_PATIENCE
            if move < Move.BYE and (replied or not excused):
                listen(mind, wishes, move, system)
                context = turn_context(mind, wishes, move, state.system_repeats)
                act, requests = _read_reply(_said(script, turn), mind, told)
                hung_up = int(turn == script.offsets[dialogue + 1] - 1)
                row = (*context, act.value, int(requests > 1), hung_up, widen(state.focus))
                for column in range(len(row)):
                    seen.turns[turn, column] = row[column]
                seen.dialogues[turn] = dialogue
                seen.goals[dialogue, 2] |= _read_mentions(wishes, told, final, seen.slots[turn])
            bounds = script.heard_offsets[first : last + 1]
            note_user(state, slots, script.heard, bounds, script.confidences[first:last])
        if heard_goodbye(state):  # Then it was the system that ended the call.
            seen.turns[script.offsets[dialogue + 1] - 1, _HANG_UP] = UNKNOWN


@compiled
def _said(script: Script, turn: int) -> Ints:
    """The user's true acts or, where the log has none, the best hypothesis."""
    if script.transcribed[turn]:
        return script.said[script.said_offsets[turn] : script.said_offsets[turn + 1]]
    best = script.n_best[turn]
    after = min(best + 1, script.n_best[turn + 1])
    return script.heard[script.heard_offsets[best] : script.heard_offsets[after]]


@compiled
def _recall_goal(
    script: Script, dialogue: int, mind: Record, wishes: Array, final: Ints, row: Ints
) -> None:
    """Take the goal from the log or, where it has none, from all that the user went on to say."""
    clear(mind, wishes)
    for slot in range(len(wishes)):
        wishes[slot].value, wishes[slot].tentative = ANY_VALUE, False
    goal = script.goals[script.goal_offsets[dialogue] : script.goal_offsets[dialogue + 1]]
    _adopt(goal, mind, wishes)
    if len(goal) == 0:
        for turn in range(script.offsets[dialogue], script.offsets[dialogue + 1]):
            _adopt(_said(script, turn), mind, wishes)
    count = 0
    for slot in range(len(wishes)):
        final[slot] = wishes[slot].value
        count += final[slot] != ANY_VALUE
    row[0] = min(max(count, 1), _MOST_WISHES) - 1
    row[1] = min(mind.question_count, _MOST_QUESTIONS)


@inlined
def _adopt(acts: Ints, mind: Record, wishes: Array) -> None:
    for index in range(len(acts)):
        kind, slot, value = unpack(acts[index])
        if kind == Kind.INFORM and slot < len(wishes) and value != NO_VALUE:
            wishes[slot].value = value
        elif kind == Kind.REQUEST:
            note_question(mind, slot, Questions.UNASKED)


@inlined
def _read_reply(said: Ints, mind: Record, told: Ints) -> tuple[UserAct, int]:
    """The main act and the number of questions; `told` gets the value given for each slot."""
    kinds, requests, informs = 0, 0, False
    for slot in range(len(told)):
        told[slot] = NO_VALUE
    for index in range(len(said)):
        kind, slot, value = unpack(said[index])
        kinds |= 1 << min(kind, 31)
        if kind == Kind.INFORM and slot < len(told) and value != NO_VALUE:
            told[slot], informs = value, True
        elif kind in (Kind.REQUEST.value, Kind.CONFIRM.value):
            note_question(mind, slot, Questions.IGNORED)
            requests += 1
    if kinds >> Kind.BYE.value & 1:
        return UserAct.BYE, requests
    if (kinds >> Kind.NEGATE.value | kinds >> Kind.DENY.value) & 1:
        return UserAct.NEGATE, requests
    if kinds >> Kind.AFFIRM.value & 1:
        return UserAct.AFFIRM, requests
    if kinds >> Kind.REQALTS.value & 1:
        return UserAct.ALTERNATIVE, requests
    if requests:
        return UserAct.REQUEST, requests
    return UserAct.INFORM if informs else UserAct.SILENCE, requests


@inlined
def _read_mentions(wishes: Array, told: Ints, final: Ints, rows: Ints) -> bool:
    """Fill in each slot's row, and say whether the user wished for what they later gave up."""
    slot, worthwhile = speaking_order(wishes)
    mentioned, wavered = 0, False
    for _ in range(len(wishes)):
        wish, mention = wishes[slot], told[slot] != NO_VALUE
        change = mention and told[slot] != wish.value and wish.grounding != Grounding.UNTOLD
        row = (*slot_context(wish, mentioned, worthwhile), int(mention), int(change))
        for column in range(len(row)):
            rows[slot, column] = row[column]
        worthwhile -= is_worthwhile(wish)
        reground(wish, mention)
        if mention:
            wish.value = told[slot]
            wish.tentative = final[slot] != ANY_VALUE and told[slot] not in (ANY_VALUE, final[slot])
            mentioned, wavered = mentioned + 1, wavered or wish.tentative
        slot = (slot + 1) % len(wishes)
    return wavered
