"""What a user wants and has understood: the hidden state behind the network's inputs.

The simulator keeps it for its own users, and fitting rebuilds it for real callers from their logs.
"""

import numpy as np

from dialgym.arrays import Array, Ints
from dialgym.compiled import Record, inlined, widen
from dialgym.domain.vocabulary import ANY_VALUE, NO_VALUE, Kind
from dialgym.simulation.variables import MOST_REPEATS, Grounding, Questions, Role, SoFar, Venue
from dialgym.tracking.codes import unpack
from dialgym.tracking.tracker import Move

MAX_QUESTIONS = 6

WISH = np.dtype(
    [
        ("value", "i4"),
        ("offered", "i4"),  # What the system said of the venue on offer.
        ("role", "i1"),
        ("grounding", "i1"),
        ("tentative", "?"),
    ],
    align=True,
)

MIND = np.dtype(
    [
        ("seed", "u8"),  # Counts dialogues, so that a goal does not depend on earlier actions.
        ("random", "u8"),
        ("turn_row", "i4"),  # Where this user's traits point in the network's tables.
        ("slot_row", "i4"),
        ("venue", "i4"),
        ("question_count", "i4"),
        ("planned_questions", "i4"),  # The first ones, which are part of the goal.
        ("questions", "i4", MAX_QUESTIONS),  # Slots to ask for.
        ("question_states", "i1", MAX_QUESTIONS),
        ("annoyance", "i4"),  # The patience used up.
        ("goodbyes", "i4"),
        ("kind", "i1"),
        ("patience", "i1"),  # 0 for the task's usual.
        ("farewell", "i1"),
        ("goal_given", "?"),  # The wishes are the next caller's, and are not to be drawn.
        ("wrong_offer", "?"),  # In the system's last turn.
        ("said_bye", "?"),
        ("content", "?"),  # They chose to leave, and will not miss what they never asked.
        ("gone", "?"),
    ],
    align=True,
)


@inlined
def clear(mind: Record, wishes: Array) -> None:
    """A user who has heard nothing and has no question. What they wish for is left as it is."""
    mind.venue = NO_VALUE
    mind.question_count = mind.planned_questions = mind.annoyance = mind.goodbyes = 0
    mind.said_bye = mind.content = mind.gone = False
    for slot in range(len(wishes)):
        wish = wishes[slot]
        wish.offered = NO_VALUE
        wish.grounding = Grounding.UNTOLD.value


@inlined
def note_question(mind: Record, slot: int, state: Questions) -> None:
    """Add a question to those the user has, or change its state."""
    place = 0
    while place < mind.question_count and mind.questions[place] != slot:
        place += 1
    if place < MAX_QUESTIONS:
        mind.questions[place], mind.question_states[place] = slot, state.value
        mind.question_count = max(mind.question_count, place + 1)


@inlined
def listen(mind: Record, wishes: Array, move: int, acts: Ints) -> None:
    """Hold the system's acts against the goal, and give each slot its role."""
    invited = (move == Move.GREET) | (move == Move.ASK_MORE) | (move == Move.OTHER)
    for slot in range(len(wishes)):
        wishes[slot].role = Role.INVITED.value * invited
    if move in (Move.OFFER.value, Move.ANSWER.value):
        _listen_to_offer(mind, wishes, acts)
        return
    for index in range(len(acts)):
        kind, slot, value = unpack(acts[index])
        if slot < len(wishes):
            wrong = value != wishes[slot].value
            role = Role.STATED_WRONGLY if wrong else Role.STATED_RIGHTLY
            confirmed = Role.CONFIRMED_WRONGLY if wrong else Role.CONFIRMED_RIGHTLY
            role = confirmed if kind == Kind.CONFIRM else role
            role = Role.UNAVAILABLE if (kind == Kind.CANTHELP) & (not wrong) else role
            role = Role.ASKED if (kind == Kind.REQUEST) | (kind == Kind.SELECT) else role
            wishes[slot].role = role.value


@inlined
def _listen_to_offer(mind: Record, wishes: Array, acts: Ints) -> None:
    for index in range(len(acts)):
        _, slot, value = unpack(acts[index])
        if slot == len(wishes) and value != mind.venue:
            mind.venue = value
            for other in range(len(wishes)):
                wishes[other].offered = NO_VALUE
            for k in range(mind.question_count):
                mind.question_states[k] = Questions.UNASKED.value
    for index in range(len(acts)):
        kind, slot, value = unpack(acts[index])
        if kind == Kind.INFORM:
            if slot < len(wishes):
                # A venue with no value for a slot meets no wish for it.
                wishes[slot].offered = max(value, ANY_VALUE)
            for k in range(mind.question_count):
                awaited = slot > len(wishes) or mind.question_states[k] == Questions.IGNORED
                if mind.questions[k] == slot and awaited:
                    mind.question_states[k] = Questions.NONE.value
    for slot in range(len(wishes)):
        wish = wishes[slot]
        if wish.value != ANY_VALUE and wish.offered != NO_VALUE:
            right = wish.offered == wish.value
            wish.role = (Role.STATED_RIGHTLY if right else Role.STATED_WRONGLY).value


@inlined
def open_questions(mind: Record) -> int:
    """The most pressing state of any of the user's questions."""
    pressing = 0
    for k in range(mind.question_count):
        pressing = max(pressing, mind.question_states[k])
    return pressing


@inlined
def _is_tentative(wish: Record) -> bool:
    # Logs show that a wish is not the final one only once it has been voiced.
    return bool(wish.tentative & (wish.grounding != Grounding.UNTOLD))


@inlined
def turn_context(
    mind: Record, wishes: Array, move: int, repeats: int
) -> tuple[int, int, int, int, int, int]:
    """The states of the turn's inputs."""
    conflict, undecided, venue = False, False, Venue.FITS.value
    for slot in range(len(wishes)):
        wish = wishes[slot]
        conflict |= wish.role >= Role.CONFIRMED_WRONGLY
        undecided |= _is_tentative(wish)
        doubt = Venue.UNCLEAR.value if wish.offered == NO_VALUE else Venue.WRONG.value
        venue = max(venue, doubt * ((wish.value != ANY_VALUE) & (wish.offered != wish.value)))
    offered = mind.venue != NO_VALUE
    questions = open_questions(mind) if offered else Questions.UNASKED.value
    return (
        widen(move),
        int(conflict),
        venue * offered,
        questions,
        int(undecided),
        min(repeats, MOST_REPEATS),
    )


@inlined
def speaking_order(wishes: Array) -> tuple[int, int]:
    """The slot to consider first, and how many are worth a mention.

    The rest follow in turn, round to the first. Correcting comes first, then answering.
    """
    first, urgency, worthwhile = 0, 0, 0
    for slot in range(len(wishes)):
        wish = wishes[slot]
        pressing = (wish.role == Role.ASKED) | (wish.role == Role.CONFIRMED_RIGHTLY)
        own = 2 * (wish.role >= Role.CONFIRMED_WRONGLY) + pressing
        first, urgency = (slot, own) if own > urgency else (first, urgency)
        worthwhile += is_worthwhile(wish)
    return first, worthwhile


@inlined
def is_worthwhile(wish: Record) -> bool:
    return bool((wish.value != ANY_VALUE) | (wish.role >= Role.ASKED))


@inlined
def slot_context(wish: Record, mentioned: int, worthwhile: int) -> tuple[int, int, int, int]:
    """The states of a slot's inputs, given the mentions so far and the worthwhile slots left."""
    last = (worthwhile == 1) & is_worthwhile(wish)
    so_far = SoFar.SOMETHING.value if mentioned else int(last)
    kind = (wish.value != ANY_VALUE) + _is_tentative(wish)
    return widen(wish.role), widen(kind), widen(wish.grounding), so_far


@inlined
def reground(wish: Record, mentioned: bool) -> None:
    """Update what the user believes the system knows, once they have dealt with a slot."""
    told = wish.grounding != Grounding.UNTOLD
    echoed = (wish.role >= Role.UNAVAILABLE) & (told | (wish.role == Role.CONFIRMED_RIGHTLY))
    verdict = Grounding.UNDERSTOOD.value + (wish.role >= Role.CONFIRMED_WRONGLY)
    wish.grounding = Grounding.TOLD.value if mentioned else verdict if echoed else wish.grounding
