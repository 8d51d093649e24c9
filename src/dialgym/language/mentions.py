"""The pieces into which a message is cut: every word belongs to one mention."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from dialgym.domain.quantities import TIME

#: What the caller thinks of a thing. "check" asks whether a venue has it, "free" waives its slot,
#: and "doubt" may be a wish or a refusal. An "aside" is said of something else, such as a person.
Stance: TypeAlias = Literal["wish", "refuse", "check", "free", "doubt", "aside", "dropped"]

#: The kinds of comparison, with their opposites. One with no value compares with the last venue.
BOUNDS = {
    **{"below": "at_least", "above": "at_most", "at_least": "below", "at_most": "above"},
    **{"lowest": "above", "highest": "below", "around": "deny"},
}
EXTREMES = ("lowest", "highest")
#: How a wish words each kind: for a number, and last for a time.
RELATIONS = {
    **{"below": ("under", "before"), "above": ("over", "after"), "around": ("around",)},
    **{"at_least": ("at least",), "at_most": ("at most",)},
}
KIND_OF_RELATION = {word: kind for kind, words in RELATIONS.items() for word in words}
#: A venue by its name, one counted among the offers, and a name that no venue has.
VENUES = frozenset(("venue", "earlier", "stranger"))
#: What a stance may be taken on. A "noun" is "hotel" where that is also a type of hotel, and an
#: "excess" is "too expensive".
TARGETS = frozenset(("value", "noun", "slot", "excess", *VENUES, *BOUNDS))
LINKS = frozenset(("or", "and"))
DETERMINERS = frozenset(("the", "that"))
#: Small words that may stand between a cue and its target.
FILLING = frozenset(
    ("idle", "degree", "the", "indefinite", "place", "there", "within", "near", "of", "too", "wary")
)
#: How many mentions away another may bear on one. It keeps the time linear in a text's length.
REACH = 8


class Meaning(NamedTuple):
    """What a phrase stands for: a "value", a "slot", a "venue", or a cue such as "affirm"."""

    kind: str
    slot: str = ""
    value: str = ""
    confidence: float = 1.0


class Numeral(NamedTuple):
    """An amount as it was said. A bare "9" may be a number or a time.

    Attributes:
        clock: The minutes since midnight, if it may be a time.
        is_settled: Whether it is plain which half of the day is meant.
    """

    number: float | None
    unit: str
    clock: int | None
    is_settled: bool = False

    @property
    def is_marked(self) -> bool:
        """Whether it shows by itself what it measures."""
        return bool(self.unit) or self.number is None


@dataclass(slots=True, eq=False)
class Mention:
    """A phrase at characters start:end. Each later stage of understanding may refine it.

    Attributes:
        kind: That of its meanings, or "idle", "unknown", "number", "pause" or "part" (of a name).
        meanings: Several values of one slot are all meant. Of several slots, only one is.
        key: Its words, as the lexicon spells them.
    """

    kind: str
    meanings: tuple[Meaning, ...]
    key: str
    start: int
    end: int
    confidence: float = 1.0
    stance: Stance = "wish"
    numeral: Numeral | None = None
    is_hyphenated: bool = False  # Whether a dash joins its numeral to the one before.

    @property
    def slot(self) -> str:
        return self.meanings[0].slot if self.meanings else ""

    @property
    def value(self) -> str:
        return self.meanings[0].value if self.meanings else ""

    def become(self, kind: str, slot: str = "", value: str = "") -> None:
        self.kind, self.meanings = kind, (Meaning(kind, slot, value),)

    def echo(self, kind: str, slot: str, value: str = "") -> "Mention":
        """One more meaning of the same words."""
        return Mention(kind, (Meaning(kind, slot, value),), self.key, self.start, self.end)

    def is_like(self, other: "Mention") -> bool:
        """Whether the two could be items of one list."""
        same_slot = self.slot == other.slot or self.kind == "slot"
        return self.kind == other.kind and self.kind in TARGETS and same_slot


_NOTHING = Mention("pause", (), "", 0, 0)


def at(mentions: Sequence[Mention], place: int) -> Mention:
    """A message has a pause before its start and after its end."""
    return mentions[place] if 0 <= place < len(mentions) else _NOTHING


def before(mentions: Sequence[Mention], place: int, skipped: Container[str] = ()) -> Mention:
    """The nearest earlier mention within reach that is of none of the skipped kinds."""
    for earlier in range(place - 1, max(place - REACH, 0) - 1, -1):
        if mentions[earlier].kind not in skipped:
            return mentions[earlier]
    return _NOTHING


def after(mentions: Sequence[Mention], place: int, skipped: Container[str] = ()) -> Mention:
    for later in range(place + 1, min(place + 1 + REACH, len(mentions))):
        if mentions[later].kind not in skipped:
            return mentions[later]
    return _NOTHING


def bound_as_wish(kind: str, amount: str, scale: str) -> str:
    """A bound as a slot's value, such as "after 09:00" or "over 3"."""
    return f"{RELATIONS[kind][-1 if scale == TIME else 0]} {amount}"
