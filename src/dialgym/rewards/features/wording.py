"""What the tasks' signals and actions mean, in the words that a report uses for a term."""

from typing import NamedTuple

from dialgym.corpus import Layout


class Signal(NamedTuple):
    """Clauses that say that a signal is high, that it rises, and that it falls."""

    holds: str
    rises: str
    falls: str


_ACTIONS = {
    "request": "a question about {slot}",
    "confirm": "a confirmation of {slot}",
    "select": "a choice of two values for {slot}",
    "offer": "an offer",
    "answer": "an answer",
    "alternative": "an offer of another venue",
    "ask for more": "“anything else?”",
    "bye": "the system's goodbye",
    "book": "a booking",
    "ask": "a question",
    "confirm and ask": "a confirmation with a question",
    "close": "the end of the call",
}
# The signals that say what somebody did on the last turn.
_CALLER = {
    "heard inform": "stating wishes",
    "heard request": "asking questions",
    "heard affirm": "saying yes",
    "heard negate": "saying no",
    "heard reqalts": "asking for another venue",
    "heard thankyou": "saying thanks",
    "heard bye": "saying goodbye",
    "heard repeat": "asking to hear things again",
    "topic changed": "turning to a new topic",
    "belief changed": "giving new wishes",
    "user restated": "restating known wishes",
    "user repeats": "repeating the same message",
}
_SYSTEM = {
    "system greet": "greeting the caller",
    "system ask": "asking for wishes",
    "system confirm": "confirming wishes",
    "system confirm and ask": "confirming while it asks",
    "system select": "giving a choice of two values",
    "system offer": "offering venues",
    "system book": "making bookings",
    "system answer": "answering questions",
    "system no match": "reporting that nothing matches",
    "system ask more": "asking “anything else?”",
    "system other": "saying something outside the task",
    "system bye": "saying goodbye",
    "system silence": "keeping silent",
    "said before": "saying what it said earlier",
    "system repeats": "repeating its last turn",
}
_STATES = {
    "belief": (
        "the system is sure of the caller's wish for {slot}",
        "the system grows surer of the wish for {slot}",
        "the system grows less sure of the wish for {slot}",
    ),
    "second belief": (
        "the system is torn between two values for {slot}",
        "a second value for {slot} becomes likelier",
        "a second value for {slot} becomes less likely",
    ),
    "confirmed": (
        "the wish for {slot} is confirmed",
        "the wish for {slot} gets confirmed",
        "the confirmed wish for {slot} is changed",
    ),
    "don't care": (
        "the caller does not mind about {slot}",
        "the caller says that any {slot} will do",
        "the caller comes to mind about {slot}",
    ),
    "in focus": (
        "the system is talking about {slot}",
        "the talk turns to {slot}",
        "the talk turns away from {slot}",
    ),
    "heard nothing": (
        "nothing of the caller's reply is understood",
        "the system stops understanding the caller",
        "the system understands the caller again",
    ),
    "confidence": (
        "the system is sure of what it heard",
        "the caller is heard more clearly",
        "the caller is heard less clearly",
    ),
    "slots filled": (
        "many of the caller's wishes are known",
        "another wish becomes known",
        "a known wish is dropped",
    ),
    "venue offered": (
        "a venue has been offered",
        "the caller has their first venue",
        "the offered venue is forgotten",
    ),
    "offer stands": (
        "the last offer fits the wishes heard so far",
        "the caller has a venue that fits their wishes",
        "the caller changes a wish that the offer was made for",
    ),
    "no match stands": (
        "no venue matches the caller's wishes",
        "the caller is left with no match",
        "the caller gets past a search that found nothing",
    ),
    "open request": (
        "a question of the caller's is unanswered",
        "the caller has a new question",
        "the caller's question is settled",
    ),
    "answers given": (
        "several questions about the venue have been answered",
        "the caller knows more about the venue",
        "a venue that the caller asked about is replaced",
    ),
    "wants alternative": (
        "the caller wants another venue",
        "the caller comes to want another venue",
        "the wish for another venue is dealt with",
    ),
    "ever answered": (
        "at least one question has been answered",
        "the caller has their first answer",
        "the answers given are forgotten",
    ),
    "weakest filled belief": (
        "the system is sure of every wish that it knows",
        "the most doubtful wish becomes surer",
        "the most doubtful wish becomes less sure",
    ),
    "on topic": (
        "the topic involves {slot}",
        "a topic that involves {slot} begins",
        "a topic that involves {slot} ends",
    ),
    "booking": ("the topic is a booking", "a booking is taken up", "a booking is left behind"),
    "past topics": (
        "many topics are finished",
        "another topic is finished",
        "fewer topics are finished",
    ),
    "past doubt": (
        "earlier topics were left with doubtful wishes",
        "a topic is left with a doubtful wish",
        "earlier doubts are cleared",
    ),
    "past empty": (
        "earlier topics were left with unknown wishes",
        "a topic is left with an unknown wish",
        "earlier wishes become known",
    ),
    "past unserved": (
        "an earlier topic was left unsettled",
        "a topic is left unsettled",
        "an earlier topic is settled",
    ),
}
_STATES["weakest belief"] = _STATES["weakest filled belief"]
# TownInfo counts the slots of each kind.
_COUNTED = {
    "empty": "unknown",
    "filled": "heard but unconfirmed",
    "confirmed": "confirmed",
    "confirmed implicitly": "confirmed in passing",
}


def action_words(layout: Layout, action: int) -> str:
    """A noun phrase, such as "a question about food"."""
    slot, role = layout.action_roles[action]
    unknown = f"the action “{layout.actions[action]}”"
    return _ACTIONS[role].format(slot=slot or "a wish") if role in _ACTIONS else unknown


def signal_words(layout: Layout, signal: int) -> Signal:
    """Those of another task's signal quote its name."""
    name, (slot, role) = layout.features[signal], layout.feature_roles[signal]
    if layout.discrete:
        verbs = "is in", "enters", "leaves"
        return Signal(*(f"the dialogue {verb} the state “{name}”" for verb in verbs))
    if name in _COUNTED:
        return Signal(*(f"{n} wishes are {_COUNTED[name]}" for n in ("many", "more", "fewer")))
    for who, doing in ("the caller", _CALLER), ("the system", _SYSTEM):
        if name in doing:
            return Signal(*(f"{who} {verb} {doing[name]}" for verb in ("is", "starts", "stops")))
    if role in _STATES:
        return Signal(*(clause.format(slot=slot or "a slot") for clause in _STATES[role]))
    return Signal(f"“{name}” is high", f"“{name}” rises", f"“{name}” falls")
