"""How far a negation reaches, or a word such as "any": forward if it can, and else back."""

from dialgym.domain.acts import DONT_CARE
from dialgym.language.clauses import Clause
from dialgym.language.context import Context
from dialgym.language.mentions import (
    FILLING,
    LINKS,
    REACH,
    TARGETS,
    Mention,
    Stance,
    after,
    at,
    before,
)

#: The negations of a verb or a noun, which say nothing by themselves.
PLAIN = frozenset(("dont", "cant", "not"))
NEGATIVE = PLAIN | {"dislike", "bad"}

#: The stance that each kind of cue gives to what it reaches.
_STANCES: dict[str, Stance] = {
    **dict.fromkeys((*NEGATIVE, "except", "than", "no"), "refuse"),
    **dict.fromkeys(("any", "dontcare", "optional", "needless"), "free"),
    "lacking": "dropped",
}
# How many small words may stand between a cue and its first target.
_REACH, _USUAL_REACH, _REACH_OF_A_VERB = {"no": 0, "bad": -1, "any": 1, "dontcare": 4}, 7, 3
_VERBAL = frozenset(("dont", "cant", "dontcare"))
_ENDS_A_REACH = frozenset(("wish", "question", "reqalts", "thankyou", "bye", "back", "restart"))
_INSIDE_A_LIST = FILLING | {"any", "no", "that", "it_is", "wish"}
_BARE_TOPIC = TARGETS | FILLING | LINKS | {"suggest", "again"}
_TRAILING = frozenset(("wish", "it_is", "that", "idle", "degree"))


def apply_negations(clause: Clause, previous: Clause | None, context: Context) -> None:
    """Set the stance of each target that a cue reaches, and note the cues that reach none."""
    if not clause.kinds.isdisjoint(_STANCES):
        place = 0
        while place < len(clause.mentions):
            is_cue = clause.mentions[place].kind in _STANCES
            place = _reach_forward(clause, place, context) if is_cue else place + 1
        clause.loose = [
            cue for cue in clause.loose if not _reach_back(cue, clause, previous, context)
        ]
    if previous and clause.mentions[0].kind == "but":
        _except_after_any(clause, previous, context)


def _reach_forward(clause: Clause, start: int, context: Context) -> int:
    """Apply the cue at `start` to its first target and the rest of that list. Gives their end."""
    mentions, cue = clause.mentions, clause.mentions[start]
    first = _first_target(mentions, start, context)
    if at(mentions, first).kind == "except" and cue.kind in PLAIN:
        return first + 1  # The two cancel: "I don't eat anything but Thai".
    if not _takes(cue, at(mentions, first), context):
        clause.loose.append(cue)
        return max(first, start + 1)
    last = first
    for place in range(first, len(mentions)):
        mention = mentions[place]
        if mention.kind in TARGETS or mention.kind == "unknown":
            if place == first or _continues_a_list(mentions, place, mentions[last]):
                mention.stance, last = _stance(cue, mention, clause, context), place
            elif mention.kind != "slot" or mention.slot != mentions[last].slot:
                break
    return last + 1


def _first_target(mentions: list[Mention], start: int, context: Context) -> int:
    """The place at which a cue's reach ends, on a target or on whatever stops it."""
    cue, gap = mentions[start], 0
    for place in range(start + 1, len(mentions)):
        mention, kind = mentions[place], mentions[place].kind
        if kind == "unknown":
            if cue.kind in _VERBAL and not gap and after(mentions, place, FILLING).kind in TARGETS:
                mention.become("idle")  # A verb such as "abide" says no more than "like".
            elif after(mentions, place).kind not in ("value", "unknown"):
                return place
        elif kind == "slot" and cue.kind in NEGATIVE and (amount := _amount_of(mentions, place)):
            return amount
        elif kind in TARGETS:
            if cue.kind in ("any", "dontcare") or not _is_generic(mentions, place, context):
                return place
            if mention.value == DONT_CARE:
                mention.stance = "dropped"  # "Not anywhere expensive" says nothing of the area.
        elif kind not in ("any", "no") or cue.kind in ("any", "no", "dontcare"):
            gap += kind != "degree"
            near = gap <= (_REACH_OF_A_VERB if cue.kind in _VERBAL else 1)
            its_verb = near and kind in ("wish", "question")
            another = kind == "reqalts" and gap == 1 and after(mentions, place).kind == "value"
            stops = kind in _STANCES or (kind in _ENDS_A_REACH and not (its_verb or another))
            that_one = mentions[place - 1].kind == "that" and kind == "place"
            stops |= (cue.kind, kind) == ("lacking", "that")
            if stops or that_one or gap > _REACH.get(cue.kind, _USUAL_REACH):
                return place
    return len(mentions)


def _amount_of(mentions: list[Mention], place: int) -> int:
    """The place of a verb's own amount, or 0: "I can't leave Ely before 9" refuses the time."""
    for later in range(place + 1, min(place + REACH, len(mentions))):
        if mentions[later].numeral and mentions[later].slot == mentions[place].slot:
            return later
        if mentions[later].kind in ("slot", "and", *_STANCES):
            break
    return 0


def _is_generic(mentions: list[Mention], place: int, context: Context) -> bool:
    """Whether a word only says what is talked of: "I don't want a hotel in the north"."""
    mention = mentions[place]
    general = mention.kind == "noun" or mention.value == DONT_CARE or _is_property(mention, context)
    following = after(mentions, place, (*FILLING, "that", "it_is"))
    return general and (following.kind == "value" or following.slot in context.lexicon.switches)


def _is_property(mention: Mention, context: Context) -> bool:
    return mention.kind == "slot" and mention.slot not in context.lexicon.switches


def _takes(cue: Mention, mention: Mention, context: Context) -> bool:
    if cue.kind in ("any", "dontcare"):
        return mention.kind == "slot"
    if cue.kind == "no":
        searchable = mention.slot in context.lexicon.informable
        return mention.kind == "venue" or (mention.kind in ("value", "noun", "slot") and searchable)
    if cue.kind == "than":  # "Cheaper than the first one" refuses nothing.
        return mention.kind == "value"
    return cue.kind != "bad" and (mention.kind in TARGETS or mention.kind == "unknown")


def _continues_a_list(mentions: list[Mention], place: int, last: Mention) -> bool:
    """Both are refused in "not Thai or Indian", but "not Thai Indian" is a correction."""
    link = before(mentions, place, _INSIDE_A_LIST).kind
    return link == "or" or (link == "and" and last.is_like(mentions[place]))


def _stance(cue: Mention, mention: Mention, clause: Clause, context: Context) -> Stance:
    if cue.kind == "negate":  # It has turned out to be an answer.
        return "wish"
    if cue.kind == "needless" and mention.kind != "slot":
        return "refuse"
    if mention.kind == "slot" and clause.has("needed"):
        return "free"  # "No parking needed"
    if mention.slot in context.lexicon.switches and cue.key == "not":
        return "free"  # "I need wifi but not parking"
    if _is_property(mention, context) and cue.kind in (*PLAIN, "no"):
        if clause.has("wish", "that"):
            return "refuse"  # "I don't like the area"
        # "I don't have a price range", but not "I can't change the area".
        return "free" if cue.kind == "no" or clause.has("indefinite") else "dropped"
    if cue.kind == "no" and mention.kind == "value":
        # "No Thai" may be the answer "no" to something else, and then a wish.
        checked = context.values(mention.slot, "confirm", "select")
        stated = context.values(mention.slot, "inform", "canthelp")
        if checked and mention.value not in checked:
            cue.become("negate")
            return "wish"
        answers = not checked and (stated or "confirm" in context.kinds) and cue.start == 0
        if answers and mention.value not in stated and not clause.has("any", "also", *LINKS):
            cue.become("negate")
            return "doubt"
    return _STANCES[cue.kind]


def _reach_back(cue: Mention, clause: Clause, previous: Clause | None, context: Context) -> bool:
    """As in "Indian is out", "the price doesn't matter" and "Chinese? No thanks"."""
    if cue.kind in ("except", "than", "lacking"):
        return False
    place, stance = clause.mentions.index(cue), _STANCES[cue.kind]
    reached, across = clause.mentions[:place], False
    if previous and TARGETS.isdisjoint(mention.kind for mention in reached):
        if not _is_about(previous, clause, place):
            return False
        reached, across = previous.mentions, True
    only_slots = cue.kind in ("any", "dontcare", "optional") or (cue.kind == "no" and not across)
    found = None
    for mention in reversed(reached):
        if mention.kind in TARGETS:
            in_list = not found or found.is_like(mention) or found.slot == mention.slot
            if not in_list or mention.stance != "wish" or (only_slots and mention.kind != "slot"):
                break
            # "Parking is not a priority" does not ask for a place without it.
            is_waived = mention.slot in context.lexicon.switches and cue.kind in PLAIN
            mention.stance, found = "free" if is_waived else stance, mention
        elif not (
            across or cue.kind == "bad" or mention.kind in ("verb", "degree", "place", *LINKS)
        ):
            break
    return found is not None


def _is_about(previous: Clause, clause: Clause, place: int) -> bool:
    """Whether a cue with no target in its own clause means the last clause's."""
    cue = clause.mentions[place]
    if clause.mentions[0].kind == "but" and cue.kind in ("dont", "dislike", "needless", "dontcare"):
        # "I love Indian but my wife doesn't"
        return after(clause.mentions, place, _TRAILING).kind == "pause"
    if not previous.kinds <= _BARE_TOPIC:
        return False
    waives_a_slot = _STANCES[cue.kind] == "free" and not previous.has("value")
    return previous.asks or waives_a_slot or (cue.kind == "bad" and place == 0)


def _except_after_any(clause: Clause, previous: Clause, context: Context) -> None:
    """There is a refusal in "any food but Indian", and a wish in "any area but Indian"."""
    waived = {m.slot for m in previous.mentions if m.stance == "free" or m.value == DONT_CARE}
    if any(cue.kind == "any" for cue in previous.loose):
        waived.add(context.asked)
    first = after(clause.mentions, 0, FILLING)
    if first.kind == "value" and first.slot in waived:
        for mention in filter(first.is_like, clause.mentions):
            mention.stance = "refuse"
