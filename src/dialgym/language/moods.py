"""Clauses in which a value is no wish: questions, remarks on a venue, and talk of other things."""

from dialgym.language.clauses import Clause
from dialgym.language.context import Context
from dialgym.language.english import cells, data
from dialgym.language.mentions import (
    BOUNDS,
    DETERMINERS,
    EXTREMES,
    TARGETS,
    VENUES,
    Mention,
    after,
    at,
    before,
)

_INTERJECTIONS = frozenset(("idle", "but", "so", "and", "agree", "no", "negate", "correction"))
_CHECKED = frozenset(("value", "noun", "excess", *BOUNDS))
_DIETS = frozenset(cells(data("english")["diets"]))


def apply_mood(clause: Clause, context: Context, in_message: set[str]) -> None:
    """Set the stances that follow from a clause's kind, and the kinds of word in its message."""
    if clause.kinds.isdisjoint(TARGETS) and not clause.has("unknown"):
        return
    mentions = clause.mentions
    opener = after(mentions, -1, _INTERJECTIONS)
    remarks = context.offered and opener.kind == "it_is" and not clause.has("wish", "cant")
    about_one = remarks or clause.has(*VENUES)
    clause.checks = clause.has("check") or (about_one and clause.asks) or _asks_of_a_venue(clause)
    # What was had yesterday is refused, and so is what is always had, if a change is wanted.
    is_past = clause.has("past") or after(mentions, -1, (*_INTERJECTIONS, "subject")).kind == "had"
    had = is_past and not clause.has("wish") and in_message.isdisjoint(("again", "same"))
    bygone = not clause.checks and (had or (clause.has("habit") and "reqalts" in in_message))
    for place, mention in enumerate(mentions):
        if mention.kind == "slot" and mention.slot in context.lexicon.switches:
            if clause.checks or _asks_of_a_switch(clause):
                mention.stance = "check"
            elif remarks and mention.stance == "refuse":
                mention.stance = "wish"  # "It doesn't have parking"
        elif (clause.checks and mention.kind in _CHECKED) or _echoes(clause, mention, context):
            mention.stance = "check"
        elif remarks and mention.kind in EXTREMES and mention.stance == "wish":
            mention.become("excess", mention.slot, mention.kind)  # "That's late"
        elif bygone and mention.kind in ("value", "venue", "earlier"):
            mention.stance = "refuse"
        elif mention.kind in ("value", "noun"):
            if clause.has("language"):
                mention.stance = "dropped"
            elif remarks and mention.stance in ("wish", "refuse"):
                _remark_on_the_venue(mention, context)
            elif mention.stance == "wish" and _is_aside(clause, place):
                mention.stance = "aside"
            elif _is_a_diet_beside_a_cuisine(clause, mention, context):
                mention.become("unknown")


def _asks_of_a_venue(clause: Clause) -> bool:
    """As in "is the first one cheap" and "does the hotel have parking"."""
    for place, mention in enumerate(clause.mentions if clause.has("verb") else ()):
        if mention.kind in TARGETS or mention.kind == "question":
            break
        if mention.kind == "verb":
            subject = after(clause.mentions, place, DETERMINERS)
            definite = after(clause.mentions, place).kind in DETERMINERS
            return subject.kind in VENUES or (definite and subject.kind == "place")
    return False


def _echoes(clause: Clause, mention: Mention, context: Context) -> bool:
    """As in "only 2 stars?", of a venue that has two."""
    bare = clause.asks and mention.kind == "value" and clause.kinds <= {"value", "slot", "idle"}
    return bare and mention.value in context.values(mention.slot, "inform")


def _asks_of_a_switch(clause: Clause) -> bool:
    """It is about a venue in "is there parking?", and not in "is there one with parking?"."""
    inverted = after(clause.mentions, -1, _INTERJECTIONS).kind == "verb"
    questioning = clause.asks or inverted or clause.has("exists", "suggest", "question", "choices")
    any_place = clause.has("place") and not clause.has(*DETERMINERS)
    seeking = any_place or clause.has("indefinite", "wish", "value", "noun", "reqalts")
    unqualified = (
        clause.has("any")
        or (clause.asks and clause.has("no"))
        or all(m.stance == "wish" for m in clause.mentions)
    )
    return questioning and unqualified and not seeking


def _remark_on_the_venue(mention: Mention, context: Context) -> None:
    """Whoever says "that isn't cheap" wants it so, and "that's expensive" wants less."""
    ranks = context.lexicon.ranks.get(mention.slot, {})
    is_high = mention.value.isalpha() and ranks.get(mention.value) == max(ranks.values(), default=0)
    is_true = mention.value in context.values(mention.slot, "inform")
    if mention.stance == "refuse":
        mention.stance = "refuse" if is_true else "dropped" if is_high else "wish"
    elif is_high:
        mention.become("excess", mention.slot, mention.value)
    elif is_true:
        mention.stance = "dropped"


def _is_a_diet_beside_a_cuisine(clause: Clause, mention: Mention, context: Context) -> bool:
    """A slot holds one value, so "halal Indian" is searched for as Indian."""
    if mention.value not in _DIETS or mention.slot in context.lexicon.ranks or clause.has("or"):
        return False
    others = filter(mention.is_like, clause.mentions)
    return any(one.value not in _DIETS and one.stance == mention.stance == "wish" for one in others)


def _is_aside(clause: Clause, place: int) -> bool:
    """As in "my French friend", "I am Italian" and "usually I go for Thai"."""
    mentions = clause.mentions
    lead = before(mentions, place).kind
    of_a_person = lead == "am" or (lead == "verb" and at(mentions, place - 2).kind == "person")
    beside_the_point = of_a_person or after(mentions, place).kind == "person" or clause.has("habit")
    return beside_the_point and mentions[place].value not in _DIETS
