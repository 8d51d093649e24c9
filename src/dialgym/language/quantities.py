"""Which slot a value or a number belongs to, and comparisons on slots that have an order."""

from collections.abc import Iterator

from dialgym.domain.acts import DONT_CARE
from dialgym.language.context import Context
from dialgym.language.lexicon import Lexicon
from dialgym.language.mentions import Meaning, Mention, at, past
from dialgym.language.slots import magnitude

#: The kinds of comparison, with their opposites. One with no value compares with the last venue.
BOUNDS = {"below": "at_least", "above": "at_most", "at_least": "below", "at_most": "above"}

_BEFORE = {"under": "below", "over": "above", "least": "at_least", "most": "at_most"}
_AFTER = {"or_more": "at_least", "or_less": "at_most", "least": "at_least", "most": "at_most"}
_COMPARING = frozenset((*BOUNDS, *_BEFORE, *_AFTER, "more", "less", "too"))
_BETWEEN_NUMBER_AND_SLOT = frozenset(("or_more", "or_less", "or", "and", "of", "number", "value"))
_SLIGHT = frozenset(("idle", "indefinite", "degree", "of"))
_REACH = 3
_NOON = 12


def place_values(mentions: list[Mention], lexicon: Lexicon, context: Context) -> None:
    """A value belongs to the slot named beside it, or else to the slot that was asked for."""
    valued: set[str] = set()
    for place, mention in enumerate(mentions):
        if mention.kind not in ("value", "number"):
            continue
        if mention.key.removesuffix("s") == lexicon.noun:
            _place_noun(mentions, place, context)
        elif mention.kind == "number" or len(mention.meanings) > 1 or _is_common(mention, lexicon):
            named = sorted(_slots_beside(mentions, place), key=valued.__contains__)
            for slot in (*named, *_implied_slots(mentions, place, lexicon, context)):
                if meant := _in_slot(mentions, place, slot, lexicon):
                    mention.kind, mention.meanings = "value", meant
                    break
            else:
                if mention.kind == "number" or _is_common(mention, lexicon):
                    lexicon.demote(mention)
        if mention.kind == "value":
            valued.add(mention.slot)
        elif mention.key == "1" and mention.end - mention.start > 1:
            mention.become("place")
        elif mention.kind == "number" and at(mentions, place + 1).kind in ("unit", "afternoon"):
            mentions[place + 1].become("unknown")


def _is_common(mention: Mention, lexicon: Lexicon) -> bool:
    return lexicon.needs_context(mention.key)


def _place_noun(mentions: list[Mention], place: int, context: Context) -> None:
    """Where "hotel" is also a type of hotel, it is seldom meant as one."""
    mention = mentions[place]
    named = mention.slot in _slots_beside(mentions, place)
    if at(mentions, place - 1).kind in ("the", "that", "reqalts", "check"):
        mention.become("place")
    elif not (named or mention.slot == context.asked):
        others = any(m.kind in ("value", "slot") and m.slot != mention.slot for m in mentions)
        if others or set(context.values(mention.slot, "inform")) <= {mention.meanings[0].value}:
            mention.kind = "noun"


def _slots_beside(mentions: list[Mention], place: int) -> Iterator[str]:
    for before in map(lambda step: at(mentions, place - step), range(1, _REACH + 1)):  # noqa: C417
        if before.kind == "slot" and not _is_pronoun(mentions[place]):
            yield before.slot
        if before.kind in ("slot", "value", "pause"):
            break
    counts = mentions[place].key[0].isdigit() and not _is_pronoun(mentions[place])
    after = past(mentions, place, 1, _BETWEEN_NUMBER_AND_SLOT if counts else ())
    if after.kind == "slot":
        yield after.slot


def _is_pronoun(mention: Mention) -> bool:
    return mention.key == "1" and mention.end - mention.start > 1


def _implied_slots(
    mentions: list[Mention], place: int, lexicon: Lexicon, context: Context
) -> Iterator[str]:
    mention, after = mentions[place], at(mentions, place + 1)
    if after.kind != "unknown" and not (_is_pronoun(mention) and place):
        yield context.asked
    if ":" in mention.key or after.kind == "afternoon":
        yield from (slot for slot, ranks in lexicon.ranks.items() if ":" in next(iter(ranks)))


def _in_slot(
    mentions: list[Mention], place: int, slot: str, lexicon: Lexicon
) -> tuple[Meaning, ...]:
    """What a mention means in one slot. A number may be one that no venue has."""
    mention, after = mentions[place], at(mentions, place + 1)
    if after.kind == "unit":
        return ()
    if meant := tuple(meaning for meaning in mention.meanings if meaning.slot == slot):
        return meant
    ranks, size = lexicon.ranks.get(slot, {}), magnitude(mention.key)
    if size is None or not any(map(str.isdigit, next(iter(ranks), ""))):
        return ()
    value = mention.key
    if after.kind == "afternoon" and size < _NOON:
        size += _NOON
        value = f"{int(size)}:{round(size % 1 * 60):02}"
    value = next((known for known, rank in ranks.items() if rank == size), value)
    return (Meaning("value", slot, value),)


def find_bounds(mentions: list[Mention], lexicon: Lexicon) -> None:
    """Turn "at least 3 stars", "less expensive" and "more stars" into bounds."""
    if _COMPARING.isdisjoint(mention.kind for mention in mentions):
        return
    for place, mention in enumerate(mentions):
        if mention.kind not in ("value", "slot") or mention.slot not in lexicon.ranks:
            continue
        before = past(mentions, place, -1, _SLIGHT)
        if mention.kind == "value":
            _bound_by_value(mentions, place, lexicon.ranks[mention.slot])
        elif before.kind in ("more", "less") and at(mentions, place + 1).kind != "than":
            mention.become("above" if before.kind == "more" else "below", mention.slot)
            before.become("idle")


def _bound_by_value(mentions: list[Mention], place: int, ranks: dict[str, float]) -> None:
    mention = mentions[place]
    slot, value = mention.slot, mention.meanings[0].value
    before = past(mentions, place, -1, _SLIGHT)
    after = past(mentions, place, 1, ("slot", "idle", "afternoon"))
    if value == DONT_CARE:
        return
    if before.kind in _BEFORE:
        kind, cue = _BEFORE[before.kind], before
    elif after.kind in _AFTER:
        kind, cue = _AFTER[after.kind], after
    elif before.kind == "than" and (cue := at(mentions, mentions.index(before) - 1)).slot == slot:
        kind = cue.kind if cue.kind in BOUNDS else "value"
    elif after.kind == "or" and (cue := at(mentions, mentions.index(after) + 1)).kind in BOUNDS:
        kind = "at_most" if cue.kind == "below" else "at_least"
    elif before.kind in ("more", "less", "too") and value in ranks:
        lowest, highest = (end(ranks.values()) == ranks[value] for end in (min, max))
        if not (lowest or highest) or (before.kind == "more" and value[-1].isdigit()):
            return
        upwards = highest == (before.kind == "more")
        # "Too expensive" keeps its value: it refuses that, as well as asking for less.
        mention.become("above" if upwards else "below", slot, value if before.kind == "too" else "")
        mention.key = before.kind
        return
    else:
        return
    cue.become("idle")
    mention.become(kind, slot, value)
