"""Dialogues' ids in tables: what their column is called, and what spreadsheets do to them."""

import re
from collections.abc import Iterable

from dialgym.tables.cells import fold, read_number

_THINGS = ("dialogue", "dialog", "conversation", "session", "call", "chat")
#: What a column of dialogues' ids may be called. A plain "id" beside these numbers the rows.
ID_COLUMNS = (*(f"{thing} id" for thing in _THINGS), "id", *_THINGS)
CALLER_COLUMNS = ("caller", "caller id", "user id", "customer id")


class IdFinder:
    """Finds an id as it is or, if that leaves no doubt, as a spreadsheet has changed it."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._exact = {name: position for position, name in enumerate(ids)}
        self._loose: dict[str, int | None] = {}

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        if not self._loose:
            for known, position in self._exact.items():
                key = loose_id(known)
                self._loose[key] = None if key in self._loose else position
        return self._loose.get(loose_id(name))


def loose_id(name: str) -> str:
    """Without letter case, the apostrophes that mark text, or the 0s of 007 and 7.0."""
    text = fold(name).replace("'", "")
    number = read_number(text) if re.fullmatch(r"\d{1,15}([.,]0+)?", text) else None
    return text if number is None else str(int(number))
