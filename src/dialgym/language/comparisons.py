"""Comparisons on slots whose values have an order: "at least 3 stars", "less expensive"."""

from dialgym.language.context import Context
from dialgym.language.mentions import BOUNDS, FILLING, TARGETS, Mention, after, before
from dialgym.language.negation import PLAIN

_BEFORE = {"under": "below", "over": "above", "least": "at_least", "most": "at_most"}
_AFTER = {"or_more": "at_least", "or_less": "at_most", "least": "at_least", "most": "at_most"}
_COMPARING = frozenset((*BOUNDS, *_BEFORE, *_AFTER, "more", "less", "too", "spending"))
_SLIGHT = frozenset(("idle", "indefinite", "degree", "of", "within"))


def find_comparisons(mentions: list[Mention], context: Context) -> None:
    """Turn each value or slot that is compared with into a bound, or into an "excess"."""
    if _COMPARING.isdisjoint(mention.kind for mention in mentions):
        return
    for place, mention in enumerate(mentions):
        ranks, lead = context.lexicon.ranks.get(mention.slot), before(mentions, place, _SLIGHT)
        if not ranks:
            continue
        if mention.kind == "spending":
            _too_much_to_spend(mentions, place, context)
        elif mention.kind == "value" and (bound := _bound_at(mentions, place)):
            kind, cue = bound
            cue.become("idle")
            mention.become(kind, mention.slot, mention.value)
        elif mention.kind == "value" and lead.kind in ("more", "less", "too"):
            _beyond_an_end(mention, lead.kind, ranks)
        elif mention.kind == "slot" and lead.kind in ("more", "less"):
            mention.become("above" if lead.kind == "more" else "below", mention.slot)
        is_complaint = [one.kind for one in mentions[place + 1 : place + 3]] == ["than", "subject"]
        if is_complaint and mention.kind in ("above", "below"):  # "Dearer than I wanted"
            mention.become("below" if mention.kind == "above" else "above", mention.slot)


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


def _bound_at(mentions: list[Mention], place: int) -> tuple[str, Mention] | None:
    """The kind of bound that the words around a value make of it, and the cue that says so."""
    slot, lead = mentions[place].slot, before(mentions, place, _SLIGHT)
    tail = after(mentions, place, ("slot", "idle", "morning", "afternoon"))
    if lead.kind in _BEFORE:
        return _BEFORE[lead.kind], lead
    if tail.kind in _AFTER:
        return _AFTER[tail.kind], tail
    if lead.kind == "than":  # "Cheaper than moderate"
        cue = before(mentions, mentions.index(lead))
        return (cue.kind, cue) if cue.kind in BOUNDS and cue.slot == slot else None
    if tail.kind == "or":  # "Moderate or cheaper"
        cue = after(mentions, mentions.index(tail))
        if cue.kind in BOUNDS and cue.slot == slot:
            return "at_most" if cue.kind == "below" else "at_least", cue
    return None


def _beyond_an_end(mention: Mention, cue: str, ranks: dict[str, float]) -> None:
    """The ends of a scale name its directions: "more affordable" is "less expensive"."""
    rank = ranks.get(mention.value)
    is_top = rank == max(ranks.values())
    if mention.value[-1].isdigit() or not (is_top or rank == min(ranks.values())):
        return
    if cue == "too":
        mention.become("excess", mention.slot, mention.value)
    else:
        mention.become("above" if is_top == (cue == "more") else "below", mention.slot)
