"""Comparisons on slots whose values have an order: "at least 3 stars", "less expensive"."""

from dialgym.domain.quantities import parts_of
from dialgym.language.context import Context
from dialgym.language.english import cells, data
from dialgym.language.mentions import (
    BOUNDS,
    EXTREMES,
    FILLING,
    KIND_OF_RELATION,
    TARGETS,
    Mention,
    after,
    at,
    before,
)
from dialgym.language.negation import PLAIN

_BEFORE = {"under": "below", "over": "above", "least": "at_least", "most": "at_most"}
_AFTER = {"or_more": "at_least", "or_less": "at_most", "least": "at_least", "most": "at_most"}
_SMALL_WORDS = {w: kind for kind, row in data("english")["relations"].items() for w in cells(row)}
_COMPARING = frozenset((*BOUNDS, *_BEFORE, *_AFTER, "more", "less", "too", "spending"))
_SLIGHT = frozenset(("idle", "indefinite", "degree", "of", "within"))
_AMENDING = frozenset(("pause", "correction", "no", "subject", "idle"))


def find_comparisons(mentions: list[Mention], context: Context) -> None:
    """Turn each value or slot that is compared with into a bound, or into an "excess"."""
    lexicon = context.lexicon
    if not lexicon.gauges and _COMPARING.isdisjoint(mention.kind for mention in mentions):
        return
    for place, mention in enumerate(mentions):
        ranks = lexicon.ranks.get(mention.slot, {})
        if not (ranks or mention.slot in lexicon.gauges):
            continue
        lead = before(mentions, place, _SLIGHT)
        if mention.kind == "spending":
            _too_much_to_spend(mentions, place, context)
        elif mention.kind == "value" and (kind := _bound_at(mentions, place, context)):
            mention.become(kind, mention.slot, mention.value)
        elif mention.kind in ("value", *EXTREMES) and lead.kind in ("more", "less", "too"):
            _beyond_an_end(mention, lead.kind, ranks)
        elif mention.kind == "slot" and lead.kind in ("more", "less"):
            mention.become("above" if lead.kind == "more" else "below", mention.slot)
        is_complaint = [one.kind for one in mentions[place + 1 : place + 3]] == ["than", "subject"]
        if is_complaint and mention.kind in ("above", "below"):  # "Dearer than I wanted"
            mention.become("below" if mention.kind == "above" else "above", mention.slot)


def relation_at(mentions: list[Mention], place: int) -> tuple[str, Mention]:
    """The kind of bound that the words around a value make of it, or "", and the telling word."""
    mention, lead = mentions[place], before(mentions, place, _SLIGHT)
    if lead.kind == "slot" and mention.numeral:  # "A maximum price of £20"
        further = before(mentions, mentions.index(lead), _SLIGHT)
        lead = further if further.kind in ("least", "most") else lead
    tail = after(mentions, place, ("slot", "idle"))
    if lead.kind in _BEFORE:
        return _BEFORE[lead.kind], lead
    if tail.kind in _AFTER and not (tail.kind in _BEFORE and _leads_an_amount(mentions, tail)):
        return _AFTER[tail.kind], tail
    if lead.kind == "than":  # "Cheaper than moderate"
        cue = before(mentions, mentions.index(lead))
        if cue.kind in BOUNDS and (cue.slot == mention.slot or mention.kind == "number"):
            return cue.kind, cue
    if tail.kind == "or":  # "Moderate or cheaper"
        cue = after(mentions, mentions.index(tail))
        if cue.kind in ("below", "above") and cue.slot == mention.slot and not cue.value:
            return "at_most" if cue.kind == "below" else "at_least", cue
    return _small_relation(mentions, place) if mention.numeral else ("", lead)


def is_link(mentions: list[Mention], first: int, second: int) -> bool:
    """Whether two amounts are the ends of a range, or choices."""
    return _is_range(mentions, first, second) or (
        second == first + 2 and mentions[first + 1].kind == "or"
    )


def _leads_an_amount(mentions: list[Mention], cue: Mention) -> bool:
    return bool(after(mentions, mentions.index(cue), _SLIGHT).numeral)


def _is_range(mentions: list[Mention], first: int, second: int) -> bool:
    """As in "between 9 and 11", "9 to 11" and "9-11"."""
    if not (at(mentions, first).numeral and at(mentions, second).numeral):
        return False
    one, other = mentions[first], mentions[second]
    if second == first + 1:
        return other.is_hyphenated
    if one.slot and other.slot and one.slot != other.slot:
        return False
    link = mentions[first + 1]
    if link.key == "and":
        lead, is_plain = at(mentions, first - 1), other.numeral and not other.numeral.unit
        return lead.key == "between" or bool(is_plain and lead.kind in ("pause", "correction"))
    return link.key in ("to", "till", "until") or other.is_hyphenated


def _small_relation(mentions: list[Mention], place: int) -> tuple[str, Mention]:
    """Small words bound only an amount: "by", "from", "around", "between"."""
    word, earlier = at(mentions, place - 1), at(mentions, place - 2)
    for gap in 1, 2:
        if _is_range(mentions, place, place + gap):
            return "at_least", at(mentions, -1)
        if _is_range(mentions, place - gap, place):
            return "at_most", at(mentions, -1)
    if _SMALL_WORDS.get(word.key) == "around" and earlier.key in _SMALL_WORDS:
        word = earlier  # "By about 5"
    if word.key not in _SMALL_WORDS and (tail := after(mentions, place, ("slot",))).kind == "or_so":
        return "around", tail
    return _SMALL_WORDS.get(word.key, ""), word


def _bound_at(mentions: list[Mention], place: int, context: Context) -> str:
    """The kind of bound that a value is, if it is one. The word that says so is then spent."""
    kind, cue = relation_at(mentions, place)
    mention = mentions[place]
    if kind and cue in mentions:
        cue.become("idle")
        if (than := after(mentions, mentions.index(cue))).kind == "than":
            than.become("idle")
    if kind or not mention.numeral:
        return kind
    # A bare amount that replaces a bound is the same kind of bound: "before 9, sorry, 10".
    amended = before(mentions, place, _AMENDING)
    if amended.kind in BOUNDS and amended.slot == mention.slot and amended.value:
        return amended.kind
    is_bare = cue.kind in ("correction", "suggest", "pause", "no", "wish", "agree")
    standing = [part for wish in context.values(mention.slot, "search") for part in parts_of(wish)]
    return KIND_OF_RELATION.get(standing[0][0], "") if is_bare and len(standing) == 1 else ""


def _too_much_to_spend(mentions: list[Mention], place: int, context: Context) -> None:
    """As in "I can't pay that" and "more than we want to spend"."""
    lead = before(mentions, place, _SLIGHT | {"wish", "subject"})
    has_object = after(mentions, place, FILLING).kind in (*TARGETS, "unknown")  # "Pay by card"
    if lead.kind in (*PLAIN, "over") and not has_object:
        mentions[place].kind = "excess"
        if context.offered:  # It is then the venue's own price that is too much.
            lead.become("idle")
    else:
        mentions[place].become("idle")


def _beyond_an_end(mention: Mention, cue: str, ranks: dict[str, float]) -> None:
    """The ends of a scale name its directions: "more affordable" is "less expensive"."""
    if mention.kind in EXTREMES:
        is_top, end = mention.kind == "highest", mention.kind
    elif ranks and ranks.get(mention.value) in (min(ranks.values()), max(ranks.values())):
        is_top, end = ranks[mention.value] == max(ranks.values()), mention.value
    else:
        return
    if cue == "too":
        mention.become("excess", mention.slot, end)
    else:
        mention.become("above" if is_top == (cue == "more") else "below", mention.slot)
