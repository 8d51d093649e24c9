"""Which slot a value or a number belongs to."""

from collections.abc import Iterator

from dialgym.language.context import Context
from dialgym.language.mentions import DETERMINERS, Meaning, Mention, after, at, before
from dialgym.language.slots import magnitude

_BETWEEN_NUMBER_AND_SLOT = frozenset(("or_more", "or_less", "or", "and", "of", "number", "value"))
_CLOCK = ("morning", "afternoon")
_REACH, _NOON = 3, 12


def place_values(mentions: list[Mention], context: Context) -> None:
    """A value belongs to the slot named beside it, or else to the slot that was asked for."""
    lexicon, valued = context.lexicon, set[str]()
    for place, mention in enumerate(mentions):
        if mention.kind not in ("value", "number"):
            continue
        needs_a_slot = mention.kind == "number" or lexicon.needs_context(mention.key)
        if mention.key.removesuffix("s") == lexicon.noun:
            _place_the_noun(mentions, place, context)
        elif needs_a_slot or len(mention.meanings) > 1:
            named = sorted(_slots_beside(mentions, place), key=valued.__contains__)
            slots = (*named, *_implied_slots(mentions, place, context))
            readings = (_in_slot(mentions, place, slot, context) for slot in slots)
            if meant := next(filter(None, readings), None):
                mention.kind, mention.meanings = "value", meant
            elif _is_pronoun(mention):
                mention.become("place")
            elif needs_a_slot:
                lexicon.demote(mention)
        if mention.kind == "value":
            valued.add(mention.slot)
        elif mention.kind == "number" and after(mentions, place).kind in ("unit", *_CLOCK):
            mentions[place + 1].become("unknown")


def _place_the_noun(mentions: list[Mention], place: int, context: Context) -> None:
    """Where "hotel" is also a type of hotel, it is only preferred unless the type is at issue."""
    mention = mentions[place]
    if before(mentions, place).kind in (*DETERMINERS, "reqalts", "check", "first", "second"):
        mention.become("place")
    elif mention.slot not in (context.asked, *_slots_beside(mentions, place)):
        mention.kind = "noun"


def _slots_beside(mentions: list[Mention], place: int) -> Iterator[str]:
    is_pronoun = _is_pronoun(mentions[place])
    for earlier in () if is_pronoun else reversed(mentions[max(0, place - _REACH) : place]):
        if earlier.kind == "slot":
            yield earlier.slot
        if earlier.kind in ("slot", "value", "pause"):
            break
    counts = mentions[place].key[0].isdigit() and not is_pronoun
    later = after(mentions, place, _BETWEEN_NUMBER_AND_SLOT if counts else ())
    if later.kind == "slot":
        yield later.slot


def _is_pronoun(mention: Mention) -> bool:
    """Whether it is the word for 1, which seldom counts anything."""
    return mention.key == "1" and mention.end - mention.start > 1


def _implied_slots(mentions: list[Mention], place: int, context: Context) -> Iterator[str]:
    mention, following = mentions[place], at(mentions, place + 1).kind
    if following != "unknown" and not (_is_pronoun(mention) and place):
        yield context.asked
    earlier = before(mentions, place, ("pause", "correction", "no", "or", "subject"))
    amends = before(mentions, place, ("pause",)).kind in ("correction", "or")
    if amends and following == "pause" and earlier.kind in ("value", "slot"):
        yield earlier.slot  # "3 stars, sorry 4"
    if ":" in mention.key or following in _CLOCK:
        yield from (s for s, ranks in context.lexicon.ranks.items() if ":" in next(iter(ranks)))


def _in_slot(
    mentions: list[Mention], place: int, slot: str, context: Context
) -> tuple[Meaning, ...]:
    """What a mention means in one slot. A number may be one that no venue has."""
    mention, following = mentions[place], at(mentions, place + 1).kind
    if following == "unit":
        return ()
    if meant := tuple(meaning for meaning in mention.meanings if meaning.slot == slot):
        return meant
    ranks, size, written = context.lexicon.ranks.get(slot, {}), magnitude(mention.key), mention.key
    if size is None or not any(map(str.isdigit, next(iter(ranks), ""))):
        return ()
    if following == "afternoon" and size < _NOON:
        size += _NOON
        written = f"{int(size)}:{round(size % 1 * 60):02}"
    return (Meaning("value", slot, next((v for v in ranks if ranks[v] == size), written)),)
