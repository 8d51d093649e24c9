"""The pieces into which a message is cut: every word belongs to one mention."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

#: What the caller thinks of a value. "free" waives its slot, and "doubt" is for "no Thai" where
#: that may be "no, Thai". An "aside" is about something else, and "dropped" was corrected.
Stance: TypeAlias = Literal["wish", "refuse", "check", "free", "doubt", "aside", "dropped"]


class Meaning(NamedTuple):
    """What a phrase stands for: a "value", a "slot", a "venue", or a cue such as "affirm"."""

    kind: str
    slot: str = ""
    value: str = ""
    confidence: float = 1.0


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

    @property
    def slot(self) -> str:
        return self.meanings[0].slot if self.meanings else ""

    def become(self, kind: str, slot: str = "", value: str = "") -> None:
        self.kind, self.meanings = kind, (Meaning(kind, slot, value),)


_NOTHING = Mention("pause", (), "", 0, 0)


def at(mentions: Sequence[Mention], place: int) -> Mention:
    """A message has a pause before its start and after its end."""
    return mentions[place] if 0 <= place < len(mentions) else _NOTHING


def past(mentions: Sequence[Mention], place: int, step: int, skipped: Container[str]) -> Mention:
    """The next mention in a direction, once those of some kinds are skipped."""
    place += step
    while at(mentions, place).kind in skipped:
        place += step
    return at(mentions, place)
