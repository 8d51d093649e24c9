"""TownInfo as a task: the system ends the call, and is scored on the slots that it filled."""

from dialgym.arrays import Array, Ints
from dialgym.compiled import Record, inlined
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.task import SUCCESS, Complaint, DialogueTask
from dialgym.simulation.user import draw_wishes, meet_caller, respond
from dialgym.tracking.catalogue import Catalogue
from dialgym.tracking.town_info import VIEW
from dialgym.tracking.tracker import ASSUMED, EMPTY, Move

_COUNTS = (
    *("turns", "success", "confirmations", "implicit_confirmations"),
    *("empty", "right", "wrong", "confirmed"),
)
_EXPLICIT, _IMPLICIT, _EMPTY, _RIGHT, _WRONG, _CONFIRMED = range(SUCCESS + 1, len(_COUNTS))
_TIRING = ("turns", "turns_squared", 1 / 10)


@inlined
def _draw_goal(mind: Record, wishes: Array, user: UserTables, catalogue: Catalogue) -> None:
    draw_wishes(mind, wishes, meet_caller(mind, user), catalogue)


@inlined
def _reply(
    rule: Record,
    mind: Record,
    wishes: Array,
    user: UserTables,
    catalogue: Catalogue,
    state: Record,
    system: Ints,
    said: Ints,
) -> int:
    mind.gone = state.move == Move.BYE
    if state.move >= Move.BYE:
        return -1
    return respond(mind, wishes, user, catalogue, state, state.move, system, said)


@inlined
def _count_turn(state: Record, mind: Record, counts: Ints) -> None:
    counts[_EXPLICIT] += state.move == Move.CONFIRM
    counts[_IMPLICIT] += state.move == Move.CONFIRM_AND_ASK


@inlined
def _count_ending(
    slots: Array, mind: Record, wishes: Array, catalogue: Catalogue, counts: Ints
) -> None:
    for slot in range(len(slots)):
        counts[_EMPTY] += slots[slot].status == EMPTY
        counts[_RIGHT] += slots[slot].value == wishes[slot].value
        counts[_CONFIRMED] += slots[slot].status >= ASSUMED
    counts[_WRONG] = len(slots) - counts[_EMPTY] - counts[_RIGHT]
    counts[SUCCESS] = counts[_RIGHT] == len(slots)


TASK = DialogueTask(
    VIEW,
    _draw_goal,
    _reply,
    counts=_COUNTS,
    running=("turns", "confirmations", "implicit_confirmations"),
    count_turn=_count_turn,
    count_ending=_count_ending,
    # El Asri et al. (2013), equation 1.
    score={"empty": -3.0, "right": 0.25, "wrong": -0.75, "turns": -0.015},
    paid_by_turn=(),
    usual_costs={"empty": (1, 3)},
    complaints={
        "wrong": Complaint(0.4, (2, 4), ("wrong", "any_wrong", 1)),
        "turns": Complaint(0.2, (0.1, 0.2), _TIRING),
        "confirmations": Complaint(0.15, (0.2, 0.5), _TIRING),
        "implicit_confirmations": Complaint(0.25, (0.4, 1), _TIRING),
    },
    held_out_costs=(0.25, 0.75),
)
