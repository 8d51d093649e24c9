"""Numbers and times as a slot's values, and the bounds that callers put on them."""

import math
import re
from typing import NamedTuple

from dialgym.tables.cells import fold

NUMBER, TIME = SCALES = ("number", "time")

_CLOCK = re.compile(r"(\d{1,2}):([0-5]\d)")
_FIGURE = re.compile(r"[$£€]?(-?\d+(?:\.\d+)?)(?: ?[^\d\s.,:-]\D*)?")
_BOUND = re.compile(r"(after|over|at least|before|under|at most|around) (.+)", re.IGNORECASE)
_AND = re.compile(" and ", re.IGNORECASE)
_AROUND_MINUTES, _AROUND_SHARE = 60, 0.2


class Span(NamedTuple):
    """The amounts from `low` to `high`, both included."""

    low: float
    high: float


def amount_of(scale: str, value: str) -> float | None:
    """The minutes since midnight of "09:15", or the number in "23.60 pounds". None if neither."""
    if scale == TIME:
        clock = _CLOCK.fullmatch(value)
        return 60.0 * int(clock[1]) + int(clock[2]) if clock else None
    figure = _FIGURE.fullmatch(value)
    return float(figure[1]) if figure else None


def parts_of(wish: str) -> list[tuple[str, str]]:
    """Each relation in a wish, with its value. A plain value has the relation ""."""
    bounds = ((part, _BOUND.fullmatch(part)) for part in _AND.split(wish))
    return [(bound[1].lower(), bound[2]) if bound else ("", part) for part, bound in bounds]


def span_of(scale: str, wish: str) -> Span | None:
    """What meets a wish such as "4", "at most 20" or "after 09:15 and before 11:00".

    "After", "over", "before" and "under" leave out the bound itself. "Around" allows an hour
    either way, or a fifth of a number.
    """
    low, high = -math.inf, math.inf
    for relation, value in parts_of(fold(wish)):
        if (amount := amount_of(scale, value)) is None:
            return None
        if relation in ("after", "over"):
            low = max(low, math.nextafter(amount, math.inf))
        elif relation in ("before", "under"):
            high = min(high, math.nextafter(amount, -math.inf))
        elif relation == "around":
            slack = _AROUND_MINUTES if scale == TIME else _AROUND_SHARE * abs(amount)
            low, high = max(low, amount - slack), min(high, amount + slack)
        else:
            low = low if relation == "at most" else max(low, amount)
            high = high if relation == "at least" else min(high, amount)
    return Span(low, high)
