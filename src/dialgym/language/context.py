"""What the system has just said, as far as it bears on the meaning of the reply."""

from collections.abc import Container, Sequence

from dialgym.domain import Act

_QUESTIONS = ("request", "confirm", "select")


class Context:
    """The system's last turn.

    Attributes:
        asked: The slot that a bare "any" or "4" is about, or "".
        offered: Whether a venue is under discussion.
        searched: Whether one is, or the system has just found none.
        spoken: Whether a recogniser wrote the reply, so that stray words may not be the caller's.
    """

    __slots__ = ("acts", "asked", "kinds", "offered", "searched", "spoken")

    def __init__(self, acts: Sequence[Act], informable: Container[str], spoken: bool) -> None:
        self.spoken = spoken
        self.acts, self.kinds = acts, {act.kind for act in acts}
        questions = [act.slot for act in acts if act.kind in _QUESTIONS]
        unmet = [act.slot for act in acts if act.kind == "canthelp"]
        # When one wish cannot be met, "any" withdraws that wish.
        about = questions or (unmet if len(unmet) == 1 else [])
        self.asked = about[0] if about and about[0] in informable else ""
        self.offered = not self.kinds.isdisjoint(("offer", "reqmore", "prompt", "menu"))
        self.searched = self.offered or "canthelp" in self.kinds

    def values(self, slot: str, *kinds: str) -> list[str]:
        return [act.value for act in self.acts if act.slot == slot and act.kind in kinds]
