"""Which slot a value belongs to."""

from collections.abc import Iterator

from dialgym.language.context import Context
from dialgym.language.mentions import DETERMINERS, Meaning, Mention, after, at, before

_BETWEEN_NUMBER_AND_SLOT = frozenset(("or_more", "or_less", "or", "and", "of", "number", "value"))
_REACH = 3


def place_values(mentions: list[Mention], context: Context) -> None:
    """A value belongs to the slot named beside it, or else to the slot that was asked for."""
    lexicon, valued = context.lexicon, set[str]()
    for place, mention in enumerate(mentions):
        if mention.kind not in ("value", "number") or (
            mention.numeral and mention.slot in lexicon.gauges
        ):
            continue
        is_common = (
            lexicon.needs_context(mention.key) and lexicon.concepts.get(mention.slot) != "day"
        )
        needs_a_slot = mention.kind == "number" or is_common
        if mention.key.removesuffix("s") == lexicon.noun:
            _place_the_noun(mentions, place, context)
        elif needs_a_slot or len(mention.meanings) > 1:
            named = sorted(_slots_beside(mentions, place), key=valued.__contains__)
            slots = (*named, *_implied_slots(mentions, place, context))
            readings = (_in_slot(mentions, place, slot) for slot in slots)
            if meant := next(filter(None, readings), None):
                mention.kind, mention.meanings = "value", meant
            elif is_pronoun(mention):
                mention.become("place")
            elif needs_a_slot and mention.kind == "value":
                lexicon.demote(mention)
        if mention.kind == "value":
            valued.add(mention.slot)
        elif mention.kind == "number" and after(mentions, place).kind in ("unit", "clock"):
            mentions[place + 1].become("unknown")


def _place_the_noun(mentions: list[Mention], place: int, context: Context) -> None:
    """Where "hotel" is also a type of hotel, it is only preferred unless the type is at issue."""
    mention = mentions[place]
    if before(mentions, place).kind in (*DETERMINERS, "reqalts", "check", "first", "second"):
        mention.become("place")
    elif mention.slot not in (context.asked, *_slots_beside(mentions, place)):
        mention.kind = "noun"


def _slots_beside(mentions: list[Mention], place: int) -> Iterator[str]:
    stands_alone = is_pronoun(mentions[place])
    for earlier in () if stands_alone else reversed(mentions[max(0, place - _REACH) : place]):
        if earlier.kind == "slot":
            yield earlier.slot
        if earlier.kind in ("slot", "value", "pause"):
            break
    counts = mentions[place].key[0].isdigit() and not stands_alone
    later = after(mentions, place, _BETWEEN_NUMBER_AND_SLOT if counts else ())
    if later.kind == "slot":
        yield later.slot


def is_pronoun(mention: Mention) -> bool:
    """Whether it is the word for 1, which seldom counts anything."""
    return mention.key == "1" and mention.end - mention.start > 1


def _implied_slots(mentions: list[Mention], place: int, context: Context) -> Iterator[str]:
    mention, following = mentions[place], at(mentions, place + 1).kind
    if following != "unknown" and not (is_pronoun(mention) and place):
        yield context.asked
    earlier = before(mentions, place, ("pause", "correction", "no", "or", "subject"))
    amends = before(mentions, place, ("pause",)).kind in ("correction", "or")
    if amends and following == "pause" and earlier.kind in ("value", "slot"):
        yield earlier.slot  # "3 stars, sorry 4"


def _in_slot(mentions: list[Mention], place: int, slot: str) -> tuple[Meaning, ...]:
    if at(mentions, place + 1).kind == "unit":
        return ()
    return tuple(meaning for meaning in mentions[place].meanings if meaning.slot == slot)
