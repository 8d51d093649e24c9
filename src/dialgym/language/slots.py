"""What English knows of a domain's slots: their other names, their order, and yes or no."""

import re
from functools import cache

from dialgym.domain import Slot
from dialgym.domain.measures import unit_of
from dialgym.domain.notation import UNITS, kind_of
from dialgym.domain.quantities import NUMBER, TIME, amount_of
from dialgym.domain.timetables import is_arrival, is_departure
from dialgym.language.english import cells, data
from dialgym.tables.cells import name_key

_UNIT_IN_NAME = re.compile(r"(?:[ _]+in)?[ _(\[]+([^\W_]+|[£$€])[)\]]?$")
_SIGNS = re.compile(r"([$£€¥*★])\1*")


def own_names(slot: Slot) -> list[str]:
    return [name for name in (plain_name(slot), slot.label, *slot.aliases) if name]


def english_names(slot: Slot) -> list[str]:
    """The slot's row of `slots` in the data file, if it has one."""
    known, keys = rows("slots"), [*map(name_key, own_names(slot))]
    if (is_departure(slot.name) or is_arrival(slot.name)) and scale_of(slot) == TIME:
        return known["arrives" if is_arrival(slot.name) else "leaves"]
    if slot.values and not scale_of(slot) and not {"arrival", "arrives"}.isdisjoint(keys):
        return known["destination"]
    kin = [row for row, names in data("english")["kin"].items() if {*cells(names)} & {*keys}]
    return next((known[key] for key in (*keys, *map(name_key, kin)) if key in known), [])


def concept(slot: Slot) -> str:
    """What the slot is, by the first name in its row, or ""."""
    return next(iter(english_names(slot)), "")


def entry(table: str, slot: Slot) -> list[str]:
    """What one of the tables that go by slot has for this one."""
    found = data("english")[table].get("time" if scale_of(slot) == TIME else concept(slot))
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


def scale_of(slot: Slot) -> str:
    """The slot's scale, or else that of its values if all are times, or numbers of one unit."""
    if truths(slot):
        return ""
    if slot.scale or not slot.values:
        return slot.scale
    if all(amount_of(TIME, value) is not None for value in slot.values):
        return TIME
    if any(amount_of(NUMBER, value) is None or re.match(r"0\d", value) for value in slot.values):
        return ""
    return NUMBER if len({kind_of(unit_of([value])) for value in slot.values}) == 1 else ""


def unit_in_name(slot: Slot) -> str:
    """The unit of "weight_kg" or "price (£)", or ""."""
    found = _UNIT_IN_NAME.search(slot.name)
    return found[1] if found and found[1].lower().removesuffix("s") in UNITS else ""


def plain_name(slot: Slot) -> str:
    return _UNIT_IN_NAME.sub("", slot.name) if unit_in_name(slot) else slot.name


def ranks(slot: Slot) -> dict[str, float]:
    """Where each value stands, if the slot's values are words with an order, or runs such as $$."""
    if all(map(_SIGNS.fullmatch, slot.values)):
        return {value: len(value) for value in slot.values}
    for row in data("english")["scales"]:
        scale = [*map(name_key, cells(row))]
        if all(name_key(value) in scale for value in slot.values):
            return {value: scale.index(name_key(value)) for value in slot.values}
    return {}
