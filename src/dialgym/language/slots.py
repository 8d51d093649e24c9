"""What English knows of a domain's slots: their other names, their order, and yes or no."""

import re
from functools import cache

from dialgym.domain import Slot
from dialgym.language.english import cells, data
from dialgym.tables.cells import name_key

_NUMBER = re.compile(r"[$£€¥]?(\d+(?:\.\d+)?)(?::(\d\d))?")
_SIGNS = re.compile(r"([$£€¥*★])\1*")


def own_names(slot: Slot) -> list[str]:
    return [name for name in (slot.name, slot.label, *slot.aliases) if name]


def english_names(slot: Slot) -> list[str]:
    """The slot's row of `slots` in the data file, if it has one."""
    known = rows("slots")
    return next((known[key] for key in map(name_key, own_names(slot)) if key in known), [])


def entry(table: str, slot: Slot) -> list[str]:
    """What one of the tables that go by slot has for this one."""
    found = data("english")[table].get(next(iter(english_names(slot)), ""))
    return cells(found) if found else []


@cache
def rows(table: str) -> dict[str, list[str]]:
    """Each row of a table of synonyms, under the key of each of its cells."""
    return {name_key(cell): row for row in map(cells, data("english")[table]) for cell in row}


def truths(slot: Slot) -> dict[str, str]:
    """For a slot that is either so or not, such as parking: its "yes" and "no" values."""
    known = {word: truth for truth, row in data("english")["truth"].items() for word in cells(row)}
    if not all(name_key(value) in known for value in slot.values):
        return {}
    return {known[name_key(value)]: value for value in slot.values}


def is_amenity(slot: Slot) -> bool:
    amenities = cells(data("english")["amenities"])
    return bool(truths(slot)) and any(name_key(name) in amenities for name in own_names(slot))


def magnitude(value: str) -> float | None:
    """The size of "4", "£20" or "$$$". That of "09:30" is in hours."""
    if number := _NUMBER.fullmatch(value):
        return float(number[1]) + int(number[2] or 0) / 60
    return len(value) if _SIGNS.fullmatch(value) else None


def ranks(slot: Slot) -> dict[str, float]:
    """Where each value stands, if the slot's values have an order."""
    sizes = {value: size for value in slot.values if (size := magnitude(value)) is not None}
    if len(sizes) == len(slot.values):
        return {} if truths(slot) else sizes
    for row in data("english")["scales"]:
        scale = [*map(name_key, cells(row))]
        if all(name_key(value) in scale for value in slot.values):
            return {value: scale.index(name_key(value)) for value in slot.values}
    return {}
