"""What is special about a table of journeys."""

import re
from collections.abc import Sequence

from dialgym.domain.column import Column
from dialgym.domain.notation import DAY, write_time
from dialgym.domain.quantities import NUMBER, TIME, amount_of
from dialgym.tables.cells import fold, name_key

_START = re.compile(r"^from|from$|origin|^dep|leav|source|start")
_END = re.compile(r"^to|to$|dest|^arr|^end|finish")
_DAY = re.compile(r"(week|travel|service)?da(ys?|te)(of(the)?week)?")
_TIME_ZONES = 4 * 60  # A flight to the west may land so long before it leaves, by the clock.


def essential_columns(searched: Sequence[Column]) -> list[Column]:
    """Where a journey starts and ends, and its day: no caller leaves these open."""
    route = _ends([column for column in searched if not column.scale])
    if route and set(map(fold, route[0].values)).isdisjoint(map(fold, route[1].values)):
        route = []
    leaves = any(c.scale == TIME and _START.search(name_key(c.name)) for c in searched)
    return route + [c for c in searched if (route or leaves) and _DAY.fullmatch(name_key(c.name))]


def leaves_no_choice(column: Column, essential: Sequence[Column]) -> bool:
    """Whether it is a number that follows from the route and the day, as a train's fare may."""
    if column.scale != NUMBER or len(essential) < 2:
        return False
    journeys = [*zip(*(one.categories for one in essential), strict=True)]
    return len({*zip(journeys, column.categories, strict=True)}) == len({*journeys}) < len(journeys)


def carry_past_midnight(searched: Sequence[Column]) -> None:
    """A train that leaves at 23:59 and arrives at 01:27 arrives at 25:27, not "before 09:00"."""
    if not (ends := _ends([column for column in searched if column.scale == TIME])):
        return
    leaving, arriving = (column.categories for column in ends)
    for row, times in enumerate(zip(leaving, arriving, strict=True)):
        if len(times[0]) == len(times[1]) == 1:
            start, end = (amount_of(TIME, time) or 0 for (time,) in times)
            if end < start - _TIME_ZONES:
                arriving[row] = (write_time(end + DAY),)


def is_arrival(name: str) -> bool:
    return bool(re.search("^arr|arriv", name_key(name)))


def is_departure(name: str) -> bool:
    return bool(re.search("^dep|depart|leav", name_key(name)))


def _ends(columns: Sequence[Column]) -> list[Column]:
    """The two columns that are named for a journey's start and its end, or none."""
    starts, ends = ([c for c in columns if end.search(name_key(c.name))] for end in (_START, _END))
    return next(([start, end] for start in starts for end in ends if start is not end), [])
