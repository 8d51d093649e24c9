"""Restaurants as a task: when and how its callers leave, and what its score counts."""

from dialgym.arrays import Array, Ints
from dialgym.compiled import Record, inlined, widen
from dialgym.domain.vocabulary import ANY_VALUE, FIRST_VALUE, NO_SLOT, NO_VALUE, Kind
from dialgym.simulation.chance import below
from dialgym.simulation.compiler import UserTables
from dialgym.simulation.mind import note_question, open_questions
from dialgym.simulation.task import SUCCESS, Complaint, DialogueTask
from dialgym.simulation.turn import SUCCESS_REWARD, TURN_REWARD
from dialgym.simulation.user import draw_wishes, meet_caller, respond
from dialgym.simulation.variables import Farewell, Questions
from dialgym.tracking.catalogue import NO_VENUE, Catalogue, has_value, next_match, value_count
from dialgym.tracking.codes import pack
from dialgym.tracking.restaurants import VIEW
from dialgym.tracking.tracker import Move

# A repeated turn costs a caller one unit of patience, and a wrong offer `wrong_offer_cost`.
# A persistent caller decides when the call is over: neither silence nor a goodbye sends them away.
USUAL_PATIENCE = 5
PLAIN_RULES = {"patience": USUAL_PATIENCE, "wrong_offer_cost": 0, "persistent": False}
POPULATION_RULES = {"patience": USUAL_PATIENCE, "wrong_offer_cost": 4, "persistent": True}

_COUNTS = ("turns", "success", "questions", "confirmations", "offers", "wrong_offers")
_QUESTIONS, _CONFIRMATIONS, _OFFERS, _WRONG_OFFERS = range(SUCCESS + 1, len(_COUNTS))
STAYS = -1  # In place of a `Farewell`.
_ATTEMPTS = 8
_MOST_GOODBYES = 2  # A persistent caller hangs up once this many have not been returned.


@inlined
def draw_goal(mind: Record, wishes: Array, user: UserTables, catalogue: Catalogue) -> None:
    draw_search(mind, wishes, meet_caller(mind, user), catalogue)


@inlined
def draw_search(mind: Record, wishes: Array, goal: Record, catalogue: Catalogue) -> None:
    """Draw wishes, which may at first be impossible, and questions about the venue."""
    given = mind.goal_given
    draw_wishes(mind, wishes, goal, catalogue)
    needed, requestable = goal.question_count, catalogue.requestable
    for k in range(len(requestable)):
        if below(mind, len(requestable) - k) < needed:
            note_question(mind, requestable[k], Questions.UNASKED)
            needed -= 1
    mind.planned_questions = mind.question_count
    if goal.impossible_wish and not given:
        _wish_for_the_impossible(mind, wishes, catalogue)


@inlined
def _wish_for_the_impossible(mind: Record, wishes: Array, catalogue: Catalogue) -> None:
    for _ in range(_ATTEMPTS * len(wishes)):
        slot = below(mind, len(wishes))
        wish, possible = wishes[slot], wishes[slot].value
        if possible != ANY_VALUE:
            wish.value = FIRST_VALUE + below(mind, value_count(catalogue, slot))
            if next_match(catalogue, wishes["value"], 0) == NO_VENUE:
                wish.tentative = True
                return
            wish.value = possible


@inlined
def reply(
    rule: Record,
    mind: Record,
    wishes: Array,
    user: UserTables,
    catalogue: Catalogue,
    state: Record,
    system: Ints,
    said: Ints,
) -> int:
    """Answer the system, unless the caller is leaving."""
    mind.wrong_offer = state.move == Move.OFFER and not meets(wishes, catalogue, state.venue)
    farewell = parting(rule, mind, state)
    if farewell != STAYS:
        return leave(mind, farewell, said)
    move = taken_as(rule, mind, state)
    if move == Move.SILENCE:
        return -1
    count = respond(mind, wishes, user, catalogue, state, move, system, said)
    # A persistent caller who leaves instead of answering a question has given up.
    mind.content = mind.said_bye and not (rule.persistent and state.focus >= 0)
    if mind.said_bye and mind.farewell >= Farewell.BRIEF and state.turn > 0:
        return leave(mind, widen(mind.farewell), said)
    mind.goodbyes += mind.said_bye
    return count


@inlined
def parting(rule: Record, mind: Record, state: Record) -> int:
    """Use up patience on the system's turn, and say how the caller now leaves, if they do."""
    mind.annoyance += state.said_before & (not (rule.persistent and state.move >= Move.BYE))
    mind.annoyance += mind.wrong_offer * rule.wrong_offer_cost
    exhausted = mind.annoyance >= (mind.patience or rule.patience)
    if rule.persistent:
        if mind.goodbyes:
            over = state.move == Move.BYE or mind.goodbyes == _MOST_GOODBYES
            return Farewell.SILENT.value if over else Farewell.WAITS.value
        exhausted |= state.turn >= max(rule.max_turns - 1, 1)
    elif state.move == Move.BYE:
        return Farewell.SILENT.value
    if not exhausted:
        return STAYS
    return Farewell.SILENT.value if mind.farewell == Farewell.USUAL else widen(mind.farewell)


@inlined
def taken_as(rule: Record, mind: Record, state: Record) -> int:
    """The move to answer. After silence or a goodbye, a persistent caller restates their wishes."""
    if rule.persistent and state.move >= Move.BYE:
        return Move.GREET.value if mind.venue == NO_VALUE else Move.ASK_MORE.value
    return widen(state.move)


@inlined
def leave(mind: Record, farewell: int, said: Ints) -> int:
    said[0] = pack(Kind.BYE, NO_SLOT, NO_VALUE)
    mind.gone, mind.goodbyes = farewell != Farewell.WAITS, mind.goodbyes + 1
    return -1 if farewell == Farewell.SILENT else 1


@inlined
def meets(wishes: Array, catalogue: Catalogue, name: int) -> bool:
    """Whether the venue of this name is in the table, and has all that the caller wishes for."""
    venue = name - FIRST_VALUE
    meets = 0 <= venue < len(catalogue.cells)
    for slot in range(len(wishes)):
        meets = meets and has_value(catalogue, venue, slot, wishes[slot].value)
    return meets


@inlined
def is_served(mind: Record, wishes: Array, catalogue: Catalogue) -> bool:
    """Whether the venue on offer meets the final goal, with every question about it answered.

    A caller who leaves content gives up the questions they never asked, but not those ignored.
    """
    tolerated = Questions.UNASKED if mind.content else Questions.NONE
    return open_questions(mind) <= tolerated and meets(wishes, catalogue, mind.venue)


@inlined
def _count_turn(state: Record, mind: Record, counts: Ints) -> None:
    counts[_QUESTIONS] += (state.move == Move.ASK) | (state.move == Move.SELECT)
    counts[_CONFIRMATIONS] += state.move == Move.CONFIRM
    counts[_OFFERS] += state.move == Move.OFFER
    counts[_WRONG_OFFERS] += mind.wrong_offer


@inlined
def _count_ending(
    slots: Array, mind: Record, wishes: Array, catalogue: Catalogue, counts: Ints
) -> None:
    counts[SUCCESS] = is_served(mind, wishes, catalogue)


TASK = DialogueTask(
    VIEW,
    draw_goal,
    reply,
    counts=_COUNTS,
    running=("turns", "questions", "confirmations", "offers", "wrong_offers"),
    count_turn=_count_turn,
    count_ending=_count_ending,
    score={"success": SUCCESS_REWARD, "turns": TURN_REWARD},
    paid_by_turn=("turns",),
    usual_costs={"turns": (0.2, 1)},
    complaints={
        "wrong_offers": Complaint(0.5, (10, 20), ("wrong_offers", "any_wrong_offers", 1)),
        "questions": Complaint(0.35, (5, 10), ("questions", "questions_squared", 2 / 3)),
        "confirmations": Complaint(0.15, (3, 6), ("turns", "turns_squared", 1 / 5)),
    },
    held_out_costs=(2, 4),
)
