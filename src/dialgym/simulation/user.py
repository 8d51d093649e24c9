"""The simulated user: a goal and replies drawn from the network's tables, put into acts."""

from dialgym.arrays import Array, Ints
from dialgym.compiled import Record, inlined, widen
from dialgym.domain.vocabulary import ANY_VALUE, FIRST_VALUE, NO_SLOT, NO_VALUE, Kind
from dialgym.simulation.chance import below, restart, sample
from dialgym.simulation.compiler import SLOT, TURN, UserTables
from dialgym.simulation.mind import (
    clear,
    is_worthwhile,
    listen,
    note_question,
    open_questions,
    reground,
    slot_context,
    speaking_order,
    turn_context,
)
from dialgym.simulation.variables import TURN_INPUTS, Grounding, Questions, Role, UserAct
from dialgym.tracking.catalogue import NO_VENUE, Catalogue, has_value, is_unlisted, next_match
from dialgym.tracking.codes import pack
from dialgym.tracking.tracker import Move

_ATTEMPTS = 8
_TURN_INPUTS = len(TURN_INPUTS)
# The act that opens an utterance, by UserAct; -1 where there is none.
_OPENERS = (-1, Kind.AFFIRM.value, Kind.NEGATE.value, -1, Kind.REQALTS.value, Kind.BYE.value, -1)


@inlined
def meet_caller(mind: Record, user: UserTables) -> Record:
    """Draw a new caller's traits. Returns the network's draw, which also shapes their goal."""
    restart(mind)
    goal = user.goal_outcomes[sample(mind, user.goal, 0)]
    mind.turn_row, mind.slot_row, mind.kind = goal.turn_row, goal.slot_row, goal.caller_kind
    mind.patience, mind.farewell = goal.caller_patience, goal.caller_farewell
    return goal


@inlined
def draw_wishes(mind: Record, wishes: Array, goal: Record, catalogue: Catalogue) -> None:
    """Wish for a few values of some real venue, unless the wishes are given."""
    clear(mind, wishes)
    venue, needed = below(mind, len(catalogue.cells)), goal.wish_count + 1
    for slot in range(0 if mind.goal_given else len(wishes)):
        chosen = int(below(mind, len(wishes) - slot) < needed)
        wishes[slot].value, wishes[slot].tentative = catalogue.wishes[venue, chosen, slot], False
        needed -= chosen
    mind.goal_given = False


@inlined
def change_wish(mind: Record, wishes: Array, catalogue: Catalogue, slot: int) -> None:
    """Wish for another value, which some venue has along with the other wishes."""
    wish, old = wishes[slot], wishes[slot].value
    wish.value = ANY_VALUE
    for _ in range(_ATTEMPTS):
        venue = next_match(catalogue, wishes["value"], below(mind, len(catalogue.cells)))
        if venue != NO_VENUE and catalogue.wishes[venue, 1, slot] not in (widen(old), ANY_VALUE):
            wish.value, wish.tentative = catalogue.wishes[venue, 1, slot], False
            return
    wish.value = old


@inlined
def respond(
    mind: Record,
    wishes: Array,
    user: UserTables,
    catalogue: Catalogue,
    state: Record,
    move: int,
    system: Ints,
    said: Ints,
    opening: bool = False,
) -> int:
    """Write the answer to the system turn just noted, and return its length.

    Where `move` stands in for a turn that asked nothing, the user reveals no new wish, unless
    they are `opening` a topic.
    """
    restating = move != state.move and not opening
    listen(mind, wishes, move, system)
    if move in (Move.OFFER.value, Move.ANSWER.value):
        _accept_amounts(mind, wishes, catalogue)
    context = turn_context(mind, wishes, move, state.system_repeats * (move == state.move))
    turn_row, slot_row = mind.turn_row, mind.slot_row
    for k in range(_TURN_INPUTS):
        turn_row += context[k] * user.strides[TURN, k]
        slot_row += context[k] * user.strides[SLOT, k]
    turn = user.turn_outcomes[sample(mind, user.turn, turn_row)]
    mind.said_bye, mind.gone = turn.act == UserAct.BYE, turn.hang_up & (state.turn > 0)

    said[0] = _OPENERS[turn.act] | pack(Kind.INFORM, NO_SLOT, NO_VALUE)
    count = int(_OPENERS[turn.act] >= 0)
    if turn.act == UserAct.REQUEST:
        count = _ask(mind, catalogue, 1 + turn.two_questions, said)

    slot, worthwhile = speaking_order(wishes)
    first_mention = count
    for _ in range(len(wishes)):
        wish, row = wishes[slot], slot_row + turn.slot_row
        inputs = slot_context(wish, count - first_mention, worthwhile)
        worthwhile -= is_worthwhile(wish)
        for k in range(len(inputs)):
            row += inputs[k] * user.strides[SLOT, _TURN_INPUTS + k]
        outcome = user.slot_outcomes[sample(mind, user.slot, row)]
        if outcome.change:
            change_wish(mind, wishes, catalogue, slot)
        said[count] = pack(Kind.INFORM, slot, wish.value)
        mention = outcome.mention * (not (restating and wish.grounding == Grounding.UNTOLD))
        count += mention
        reground(wish, mention)
        slot = slot + 1 if slot + 1 < len(wishes) else 0
    return count


@inlined
def _accept_amounts(mind: Record, wishes: Array, catalogue: Catalogue) -> None:
    """Take a train at 09:21 for one "after 09:15"."""
    venue = mind.venue - FIRST_VALUE
    for slot in range(len(wishes) * (0 <= venue < len(catalogue.cells))):
        wish = wishes[slot]
        amount = is_unlisted(catalogue, slot, wish.offered) and wish.value != ANY_VALUE
        stated = amount and wish.offered == catalogue.cells[venue, slot]
        if stated and has_value(catalogue, venue, slot, wish.value):
            wish.offered, wish.role = wish.value, Role.STATED_RIGHTLY.value


@inlined
def _ask(mind: Record, catalogue: Catalogue, most: int, said: Ints) -> int:
    """Ask the first open questions; with none open, one more that comes to mind."""
    requestable, count = catalogue.requestable, 0
    if open_questions(mind) == Questions.NONE and len(requestable):
        note_question(mind, requestable[below(mind, len(requestable))], Questions.UNASKED)
    for k in range(mind.question_count):
        if mind.question_states[k] != Questions.NONE and count < most:
            mind.question_states[k] = Questions.IGNORED.value  # Until the answer comes.
            said[count] = pack(Kind.REQUEST, mind.questions[k], NO_VALUE)
            count += 1
    return count
