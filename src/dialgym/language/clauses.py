"""Cutting a message into clauses. People leave out punctuation, so words also part them."""

from dialgym.language.mentions import LINKS, Mention, after, at

_OPENERS = frozenset(("subject", "am", "but", "so", "then", "check", "suggest", "exists"))
_OPENERS_AFTER_A_VALUE = frozenset(("wish", "correction", "question"))
_TAGS = frozenset(("agree", "affirm", "check"))


class Clause:
    """Some mentions between two joints of a message.

    Attributes:
        asks: Whether a question mark ends it.
        checks: Whether it asks about a venue, as "is it cheap" does.
        loose: The negations, and words such as "any", that found nothing to apply to.
    """

    __slots__ = ("asks", "checks", "follows_a_pause", "kinds", "loose", "mentions")

    def __init__(self, mentions: list[Mention], follows_a_pause: bool, asks: bool = False) -> None:
        self.mentions, self.follows_a_pause = mentions, follows_a_pause
        self.asks, self.checks = asks, False
        self.kinds = {mention.kind for mention in mentions}
        self.loose: list[Mention] = []

    def has(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)


def split(text: str, mentions: list[Mention]) -> list[Clause]:
    _join_lists(text, mentions)
    clauses: list[Clause] = []
    current: list[Mention] = []
    valued, paused = False, True
    for mention in mentions:
        kind = mention.kind
        if current and (kind == "pause" or _opens(kind, current[-1].kind, valued)):
            asks = kind == "pause" and "?" in text[mention.start : mention.end]
            if asks and clauses and all(one.kind in _TAGS for one in current):
                clauses[-1].asks = True  # "It's cheap, right?"
            else:
                clauses.append(Clause(current, paused, asks))
            current, valued, paused = [], False, kind == "pause"
        if kind != "pause":
            current.append(mention)
            valued |= kind == "value"
    return [*clauses, Clause(current, paused)] if current else clauses


def _opens(kind: str, previous: str, valued: bool) -> bool:
    if kind in _OPENERS:
        return previous != "but"
    opens = kind in _OPENERS_AFTER_A_VALUE or previous == "past"
    return valued and opens and previous != "than"


def _join_lists(text: str, mentions: list[Mention]) -> None:
    """The commas of "Indian, Thai or Greek" end no clause. That of "not Indian, Thai" does."""
    for place in reversed(range(1, len(mentions) - 1)):
        mark = mentions[place]
        if mark.kind != "pause" or (sign := text[mark.start : mark.end]) not in (",", "/"):
            continue
        left, right = mentions[place - 1], after(mentions, place, (*LINKS, "the"))
        if left.is_like(right):
            goes_on = after(mentions, mentions.index(right)).kind in LINKS
            is_third = at(mentions, place - 2).kind == "pause" and left.is_like(
                at(mentions, place - 3)
            )
            if goes_on or is_third or mentions[place + 1].kind in LINKS or sign == "/":
                mark.become("or")
