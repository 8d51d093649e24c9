"""What a message is read against: the domain's words, and what the system has just said."""

from collections.abc import Sequence

from dialgym.domain import Act
from dialgym.language.lexicon import Lexicon

_QUESTIONS = ("request", "confirm", "select")


class Context:
    """The system's last turn, as far as it bears on the meaning of the reply.

    Attributes:
        asked: The slot that a bare "any" or "4" is about, or "".
        bounded: The slot that the caller has last put a bound on, or "".
        offered: Whether a venue is under discussion.
        searched: Whether one is, or the system has just found none.
        spoken: Whether a recogniser wrote the reply, so that stray words may not be the caller's.
    """

    __slots__ = ("acts", "asked", "bounded", "kinds", "lexicon", "offered", "searched", "spoken")

    def __init__(self, lexicon: Lexicon, acts: Sequence[Act], spoken: bool) -> None:
        self.lexicon, self.acts, self.spoken = lexicon, acts, spoken
        self.kinds = {act.kind for act in acts}
        questions = [act.slot for act in acts if act.kind in _QUESTIONS]
        unmet = [act.slot for act in acts if act.kind == "canthelp"]
        # When one wish cannot be met, "any" withdraws that wish.
        about = questions or (unmet if len(unmet) == 1 else [])
        self.asked = about[0] if about and about[0] in lexicon.informable else ""
        searched = (act.slot for act in acts if act.kind == "search" and act.slot in lexicon.gauges)
        self.bounded = next(searched, "") if lexicon.gauges else ""
        self.offered = not self.kinds.isdisjoint(("offer", "reqmore", "prompt", "menu"))
        self.searched = self.offered or "canthelp" in self.kinds

    def values(self, slot: str, *kinds: str) -> list[str]:
        return [act.value for act in self.acts if act.slot == slot and act.kind in kinds]
