"""The variables that a user network shares with the simulator, and their states."""

from enum import IntEnum

from dialgym.tracking.tracker import Move


class UserAct(IntEnum):
    INFORM = 0
    AFFIRM = 1
    NEGATE = 2
    REQUEST = 3
    ALTERNATIVE = 4
    BYE = 5
    SILENCE = 6


class Venue(IntEnum):
    """The venue last offered, held against the user's wishes."""

    NONE = 0
    FITS = 1
    UNCLEAR = 2
    WRONG = 3


class Questions(IntEnum):
    """What the user still wants to know; and the state of each single question."""

    NONE = 0
    UNASKED = 1
    IGNORED = 2


class Role(IntEnum):
    """A slot's part in what the system has just said."""

    UNTOUCHED = 0
    INVITED = 1
    ASKED = 2
    UNAVAILABLE = 3
    CONFIRMED_RIGHTLY = 4
    STATED_RIGHTLY = 5
    CONFIRMED_WRONGLY = 6
    STATED_WRONGLY = 7


class Wish(IntEnum):
    """What the user wants of a slot. A tentative wish has been voiced, but is not the last."""

    ANY = 0
    FIRM = 1
    TENTATIVE = 2


class Grounding(IntEnum):
    """What the user believes the system knows of a slot."""

    UNTOLD = 0
    TOLD = 1
    UNDERSTOOD = 2
    MISUNDERSTOOD = 3


class SoFar(IntEnum):
    """Whether this turn has mentioned a slot yet; and if not, whether others could follow."""

    NOTHING = 0
    LAST_CHANCE = 1
    SOMETHING = 2


class Farewell(IntEnum):
    """How a caller leaves, whatever has happened. The usual caller waits unless out of patience."""

    USUAL = 0
    WAITS = 1  # Says goodbye, and waits for the system's.
    BRIEF = 2  # Says goodbye, and hangs up.
    SILENT = 3


def _names(states: type[IntEnum]) -> tuple[str, ...]:
    return tuple(state.name.lower() for state in states)


_YES_NO = ("no", "yes")
MOST_REPEATS = 2

# Inputs are in the order in which the user's `turn_context` and `slot_context` return them.
TURN_INPUTS = {
    "system_act": _names(Move)[: Move.BYE],
    "conflict": _YES_NO,
    "venue": _names(Venue),
    "questions": _names(Questions),
    "undecided": _YES_NO,
    "repeats": ("none", "once", "more"),
}
SLOT_INPUTS = {
    "role": _names(Role),
    "wish": _names(Wish),
    "grounding": _names(Grounding),
    "so_far": _names(SoFar),
}
GOAL_OUTPUTS = {
    "wish_count": ("one", "two", "three", "four"),
    "question_count": ("none", "one", "two", "three", "four"),
    "impossible_wish": _YES_NO,
}
TURN_OUTPUTS = {"act": _names(UserAct), "two_questions": _YES_NO, "hang_up": _YES_NO}
SLOT_OUTPUTS = {"mention": _YES_NO, "change": _YES_NO}
# A network may also draw these once a dialogue. The kinds are whatever it calls them.
KIND, PATIENCE, FAREWELL = "caller_kind", "caller_patience", "caller_farewell"
TRAITS = {PATIENCE: ("usual", *map(str, range(1, 21))), FAREWELL: _names(Farewell)}

INPUTS = TURN_INPUTS | SLOT_INPUTS
OUTPUTS = GOAL_OUTPUTS | TURN_OUTPUTS | SLOT_OUTPUTS
STATES = INPUTS | OUTPUTS
