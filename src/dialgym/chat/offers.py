"""The venues of one conversation: which were offered or turned down, and which comes next."""

from collections.abc import Mapping, Sequence

from dialgym.chat.directory import Directory, Search
from dialgym.domain import Act
from dialgym.domain.quantities import TIME
from dialgym.language.references import LATEST, OTHER, PREVIOUS


class Offers:
    """Follows the venues that both sides speak of.

    Attributes:
        current: The venue under discussion, or "".
        meant: Those that the last message may point to: one, several, or none that is known.
            None if it points to no venue.
        wants_other: Whether the caller is waiting for a venue other than the current one.
        search: That which the last offer answered.
    """

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._offered: list[str] = []
        self._shown: list[str] = []  # Those offered for the present search.
        self._refused: set[str] = set()
        self._previous = self.current = ""
        self.meant: list[str] | None = None
        self.wants_other = False
        self.search: Search | None = None

    def hear(self, meant: Sequence[Act]) -> None:
        self.meant, refused = None, set()
        for kind, slot, value in meant:
            if slot == "name" and value in self._directory.venues:
                if kind == "deny":
                    refused.add(value)
                elif kind in ("inform", "refer"):
                    self.meant = [*(self.meant or ()), value]
            elif kind == "reject":
                refused.update(self._counted(value) if value else [self.current])
            elif kind == "reqalts" or (value == OTHER and not self._previous):
                self.wants_other = True
            elif kind == "refer" and value:
                self.meant = [*(self.meant or ()), *self._counted(value)]
        kinds = {act.kind for act in meant}
        if "reqalts" in kinds and "request" not in kinds and self.meant == [self.current]:
            self.meant = None  # "Another one like this"
        if self.meant is None and not self.wants_other:
            self.meant = self._described(meant) if kinds & {"refer", "request"} else None
        elif self.meant and Act("refer", "name", self.meant[0]) in meant:
            self.meant = [name for name in self.meant if name in self._offered] or self.meant
        if self.meant and len(self.meant) == 1 and kinds.isdisjoint(("request", "confirm")):
            self._refused.discard(self.meant[0])
        self._refused |= refused - {""}
        self.wants_other |= self.current in refused
        self.wants_other &= bool(self.current)

    def note(self, acts: Sequence[Act], search: Search) -> None:
        """Take in a system turn."""
        for kind, slot, name in acts:
            if (kind, slot) == ("offer", "name"):
                if name != self.current:
                    self._previous, self.current = self.current, name
                if name not in self._offered:
                    self._offered.append(name)
                self._shown = [*self._shown, name] if search == self.search else [name]
                self.search = search
            self.wants_other &= kind not in ("offer", "canthelp")

    def matches(self, search: Search) -> int:
        return self._directory.matching(search) & ~self._directory.named(self._refused)

    def is_acceptable(self, search: Search) -> bool:
        """Whether the current venue would still do."""
        return bool(self.matches(search) & self._directory.named([self.current]))

    def is_outdated(self, search: Search) -> bool:
        """Whether a new search asks for the best venue, such as the next train, not for any."""
        if not (self.current and search.order) or search == self.search:
            return False
        return (
            search.order.kind != "around" or self._directory.gauges[search.order.slot].scale == TIME
        )

    def pick(self, search: Search, preferred: Mapping[str, Sequence[str]], other: bool) -> str:
        """The venue to offer, or "" if none is left.

        It is the nearest to the caller's bound. With no bound, those not yet seen come first.
        """
        directory, found, afresh = self._directory, self.matches(search), self.is_outdated(search)
        if other and not afresh:
            found &= ~directory.named([self.current, *self._shown * (search == self.search)])
        found = found & directory.matching(Search(preferred, {})) or found
        if found & directory.named([self.current]) and not afresh:
            return self.current
        if search.order and (nearest := directory.nearest(found, *search.order[1:])[0]):
            return nearest
        found = found & ~directory.named(self._offered) or found
        return directory.first(found, self.current) if found else ""

    def _counted(self, order: str) -> list[str]:
        if order.isdigit():
            return self._offered[int(order) - 1 : int(order)]
        if order == LATEST:
            return self._offered[-1:]
        return [self._previous] if self._previous and order in (PREVIOUS, OTHER) else []

    def _described(self, meant: Sequence[Act]) -> list[str] | None:
        """The latest venue that "the Thai one" fits."""
        slots = self._directory.slots
        wanted = {s: [value] for kind, s, value in meant if kind == "inform" and s in slots}
        fitting = self._directory.matching(Search(wanted, {})) if wanted else 0
        pointed = Act("refer") in meant
        for name in (self.current, *reversed(self._offered)) if fitting else ():
            if fitting & self._directory.named([name]) and (pointed or name not in self._refused):
                return [name] if pointed else None
        return None
