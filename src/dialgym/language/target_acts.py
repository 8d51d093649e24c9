"""The acts for what a message is about: values, slots, bounds, venues, and unknown words."""

from collections.abc import Iterator

from dialgym.domain import Act
from dialgym.domain.acts import DONT_CARE
from dialgym.language.clauses import Clause
from dialgym.language.english import cells, data
from dialgym.language.mentions import (
    BOUNDS,
    FILLING,
    LINKS,
    RELATIONS,
    TARGETS,
    Mention,
    at,
    before,
)
from dialgym.language.message import Message

_KINDS = {"wish": "inform", "doubt": "inform", "refuse": "deny", "check": "confirm"}
_NO_QUESTION = cells(data("english")["no_question"])
UNKNOWN = ("unknown", "number")
# All that a clause may hold if a slot's name is to ask for it, as in "ok, the area and price".
_LISTING = (
    FILLING
    | LINKS
    | {"slot", "also", "it_is", "agree", "affirm", "thankyou", "correction", "then", "subject"}
)


def value_readings(message: Message, mention: Mention) -> Iterator[tuple[tuple[Act, ...], float]]:
    """A value's acts in each slot that it may belong to, and how far each is trusted."""
    stance = mention.stance
    if stance == "aside":
        yield (Act("aside", "", message.quote(mention, mention)),), 1.0
        return
    for slot in dict.fromkeys(meaning.slot for meaning in mention.meanings):
        meanings = [meaning for meaning in mention.meanings if meaning.slot == slot]
        trust = mention.confidence * meanings[0].confidence
        if stance == "free" or meanings[0].value == DONT_CARE:
            if stance not in ("refuse", "check"):
                yield (Act("inform", slot, DONT_CARE),), trust
            continue
        gauge = message.context.lexicon.gauges.get(slot)
        bound = gauge.bound_for(mention.value) if gauge and mention.numeral else ""
        if bound and stance == "wish":
            yield (Act(bound, slot, mention.value),), trust
        elif bound and stance == "doubt":  # Only a value can be put to the caller.
            yield (Act("inform", slot, f"{RELATIONS[bound][0]} {mention.value}"),), trust
        else:
            yield tuple(Act(_KINDS[stance], slot, meaning.value) for meaning in meanings), trust


def target_acts(message: Message, clause: Clause, place: int) -> Iterator[Act]:
    """The acts of any target other than a value."""
    mention = clause.mentions[place]
    kind, slot, refused = mention.kind, mention.slot, mention.stance == "refuse"
    if mention.stance == "free" and slot in message.context.lexicon.informable:
        yield Act("inform", slot, DONT_CARE)
    elif kind == "slot":
        yield from filter(None, [_slot_act(message, clause, place)])
    elif kind == "noun":
        if meant := (_KINDS | {"wish": "prefer"}).get(mention.stance):
            yield Act(meant, slot, mention.value)
    elif kind == "venue":
        meant = "deny" if refused else "inform" if len(mention.meanings) == 1 else "refer"
        yield from (Act(meant, slot, meaning.value) for meaning in mention.meanings)
    elif kind == "earlier":
        yield Act("reject" if refused else "refer", "", mention.value)
    elif kind == "stranger":
        yield Act("unknown", "" if refused else slot, message.quote(mention, mention))
    else:
        yield from _comparison_acts(message, clause, mention)


def switch_act(message: Message, slot: str, refused: bool) -> Act:
    """Refusing what every venue has, such as parking where all have it, is no wish."""
    truths = message.context.lexicon.switches[slot]
    return Act("inform", slot, truths.get("no", DONT_CARE) if refused else truths.get("yes", "yes"))


def unknown_act(message: Message, clause: Clause, place: int) -> Act | None:
    """A quote of the run of unknown words that starts here, unless they are only chat."""
    mentions, lexicon = clause.mentions, message.context.lexicon
    if (
        message.context.spoken
        or _continues(mentions, place)
        or before(mentions, place).kind == "bad"
    ):
        return None
    polite = clause.has("hello", "thankyou", "bye", "salute", "done")
    if polite and not clause.has(*TARGETS, "wish", "check", "question"):
        return None
    if clause.has("past", "had", "habit", "language", "book"):
        return None
    last = place
    while _continues(mentions, last + 1):
        last += 1
    quote, following = message.quote(mentions[place], mentions[last]), at(mentions, last + 1)
    if slot := mentions[place].slot:
        asks = clause.checks and slot not in lexicon.informable  # "Is it under £20?"
        return Act("request", slot) if asks else Act("unknown", slot, quote)
    if following.kind != "slot":
        return Act("unknown", "", quote)
    if following.slot not in lexicon.informable:
        return None  # "The full address"
    is_open = following.slot not in message.valued and following.slot not in lexicon.switches
    is_value = is_open and mentions[last].stance == "wish" and not clause.checks  # "Martian food"
    return Act("unknown", following.slot if is_value else "", quote)


def _continues(mentions: list[Mention], place: int) -> bool:
    """Whether an unknown word belongs to the same quote as the one before it."""
    word, earlier = at(mentions, place), at(mentions, place - 1)
    return word.kind in UNKNOWN and earlier.kind in UNKNOWN and word.slot in ("", earlier.slot)


def _slot_act(message: Message, clause: Clause, place: int) -> Act | None:
    mention, context = clause.mentions[place], message.context
    slot, stance = mention.slot, mention.stance
    if slot == "name":
        asks = context.offered and not message.has("stranger", "venue", "value", "wish")
        return Act("repeat") if asks else None
    if slot not in context.lexicon.informable:
        return Act("request", slot) if stance == "wish" or clause.has("any") else None
    if slot in context.lexicon.switches and stance == "check":
        return Act("request", slot)
    if slot in message.valued:
        return None
    if slot in context.lexicon.switches:
        return switch_act(message, slot, refused=stance == "refuse")
    is_described = before(clause.mentions, place).kind == "unknown"
    kind = "" if is_described else _use_of_a_slot(message, clause, place)
    return Act(kind, slot) if kind else None


def _use_of_a_slot(message: Message, clause: Clause, place: int) -> str:
    """What naming a slot to search by, with no value, asks for."""
    mentions, offered = clause.mentions, message.context.offered
    wishing = clause.has("wish", "suggest", "indefinite") and not clause.checks
    another = before(mentions, place, ("idle",)).kind == "reqalts"
    if clause.has("question") and (clause.has("choices", "exists") or (another and not wishing)):
        return "options" if message.context.searched else "request"
    lead = before(mentions, place, ("idle", "and", "slot")).kind
    if lead == "same" or (lead == "that" and clause.has("reqalts")):
        return "keep" if offered else ""
    if another or mentions[place].stance == "refuse":  # "A different cuisine"
        return "reject" if offered else ""
    definite = lead in ("the", "it_is")
    if wishing:
        return "request" if offered and (definite or clause.has("question")) else ""
    asking = clause.has("question") or clause.checks or (clause.asks and not clause.has("reqalts"))
    is_bare = len(message.mentions) == 1 and mentions[place].key in _NO_QUESTION
    listed = definite or (clause.kinds <= _LISTING and not is_bare)
    return "request" if asking or (offered and listed) else ""


def _comparison_acts(message: Message, clause: Clause, mention: Mention) -> Iterator[Act]:
    kind, slot, value = mention.kind, mention.slot, mention.value
    ranks, refused = message.context.lexicon.ranks.get(slot, {}), mention.stance == "refuse"
    lowest = min(ranks, key=ranks.__getitem__, default="lowest")
    if mention.stance == "check":
        yield Act("request", slot)
    elif kind == "excess" and not ranks:
        yield Act("above" if value == lowest else "below", slot)
    elif kind == "excess":
        yield Act("deny", slot, value)
        if not refused:  # "Too expensive" asks for less, and "not too expensive" does not.
            yield Act("above" if value == lowest else "below", slot)
    elif refused and not clause.asks:
        yield Act(BOUNDS[kind], slot, value)
    elif (
        kind == "below" and ranks and not (value or message.context.searched or clause.has("less"))
    ):
        yield Act("inform", slot, lowest)  # With nothing to compare with, "cheaper" is cheap.
    else:
        yield Act(kind, slot, value)
