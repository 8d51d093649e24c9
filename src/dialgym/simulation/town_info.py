"""TownInfo as a task: the system ends the call, and is scored on the slots that it filled."""

import numpy as np

from dialgym.arrays import Array, Ints
from dialgym.compiled import Record, inlined
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.task import SUCCESS, DialogueTask
from dialgym.simulation.tastes import draw_cost
from dialgym.simulation.user import draw_wishes, respond
from dialgym.tracking.catalogue import Catalogue
from dialgym.tracking.town_info import VIEW
from dialgym.tracking.tracker import ASSUMED, EMPTY, Move

_COUNTS = (
    *("turns", "success", "confirmations", "implicit_confirmations"),
    *("empty", "right", "wrong", "confirmed"),
)
_EXPLICIT, _IMPLICIT, _EMPTY, _RIGHT, _WRONG, _CONFIRMED = range(SUCCESS + 1, len(_COUNTS))


@inlined
def _draw_goal(mind: Record, wishes: Array, user: UserTables, catalogue: Catalogue) -> None:
    draw_wishes(mind, wishes, user, catalogue)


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


def _draw_taste(random: np.random.Generator) -> dict[str, float]:
    weights = {
        "right": 0.25,
        "empty": draw_cost(random, 0.5, 3),
        "wrong": draw_cost(random, 0.25, 3),
        "turns": draw_cost(random, 0.005, 0.08),
    }
    for name in "confirmations", "implicit_confirmations":
        if random.random() < 0.5:
            weights[name] = draw_cost(random, 0.15, 0.6)
    bend = random.random()
    if bend < 1 / 6:  # A long call grows ever more tiresome.
        weights["turns_squared"] = weights.pop("turns") / 10
    elif bend < 1 / 3:  # One wrong value spoils the call, and more do no further harm.
        weights["any_wrong"] = 1.25 * weights.pop("wrong")
    return weights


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
    draw_taste=_draw_taste,
    held_out_costs=(0.25, 0.75),
)
