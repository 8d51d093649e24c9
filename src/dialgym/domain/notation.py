"""The ways in which people write times, numbers and their units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

DAY = 24 * 60
CURRENCIES = "£$€"

_NAMED_TIMES = {"noon": 12 * 60, "midday": 12 * 60, "midnight": DAY}
# Excel counts from the last day of 1899, and gives 24:10 as a date or as a length of time.
_TIME = re.compile(
    r"(?:1899-12-3\d[ t]|(?P<later>1900-01-01[ t]|1 day, ))?"
    r"(?P<hour>\d\d?)(?:(?P<mark>[:.h]?)(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|(?P<word>h|hrs|uhr|o'?clock))?(?P<next> ?\(?\+1\)?)?"
)
_FIGURE = re.compile(
    r"(?P<sign>[$£€]|GBP|USD|EUR)? ?(?P<digits>[-−]?(?:\d{1,3}(?:[ ']\d{3})+|\d*)(?:[.,]\d+)*)"
    r"(?:[.,]-)? ?(?P<unit>[^\d\s.,:+−-]\D{0,19})?"
)
_HOURS_AND_MINUTES = re.compile(r"(\d+) ?(?::|h[a-z]* ?)([0-5]?\d)(?::00| ?m[a-z]*)?", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")

_SIZES: dict[str, dict[str, float]] = {
    "£": {"£ gbp pound quid": 1},
    "$": {"$ usd dollar buck": 1},
    "€": {"€ eur euro": 1},
    "duration": {"min minute": 1, "h hr hour": 60},
    "data": {"mb megabyte": 0.001, "gb gig gigabyte": 1, "tb terabyte": 1000},
    "weight": {"g gram": 1, "kg kilo kilogram": 1000, "lb": 453.6},
    "length": {"cm": 1, 'in inch inche "': 2.54, "metre meter": 100, "km": 1e5},
}
#: Each unit's spellings, without a final s, with what it measures and its size.
UNITS = {
    spelling: (kind, size)
    for kind, sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}


class Figure(NamedTuple):
    """A number's digits as they were written, and its unit, if it has one."""

    digits: str
    unit: str


def read_time(text: str, expected: bool = False) -> int | None:
    """The minutes since midnight of "9:15", "09:15:00", "9.15 pm" or "9am", in lower case.

    Where a time is `expected`, so are "0915", "9.15" and "9".
    """
    if not (time := _TIME.fullmatch(text)):
        return _NAMED_TIMES.get(text.removeprefix("12 "))
    hour, is_plain = int(time["hour"]), time["mark"] in (":", "h") or time["half"]
    if not (is_plain or expected) or hour > (12 if time["half"] else 47):
        return None
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "p")
    minute = int(time["minute"] or 0) + (float(time["second"] or 0) > 59)  # Excel's rounding.
    return 60 * hour + minute + DAY * bool(time["later"] or time["next"])


def write_time(minutes: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(minutes), 60))


def read_figure(text: str) -> Figure | None:
    """The parts of "£1,200", "23,60 €" or "51 minutes". "1h 30m" is 90 minutes."""
    if length := _HOURS_AND_MINUTES.fullmatch(text):
        return Figure(str(60 * int(length[1]) + int(length[2])), "minutes")
    figure = _FIGURE.fullmatch(text)
    if not figure or not figure["digits"][-1:].isdigit():
        return None
    digits = re.sub("[ ']", "", figure["digits"]).replace("−", "-")
    return Figure(digits, figure["sign"] or figure["unit"] or "")


def write_figure(number: float | str, unit: str) -> str:
    digits = number if isinstance(number, str) else f"{number:f}".rstrip("0").rstrip(".")
    return f"{unit}{digits}" if unit in tuple(CURRENCIES) else f"{digits} {unit}".rstrip()


def decimal_mark(numbers: Iterable[str], usual: str) -> str:
    """Whether these numbers have a decimal point or comma. Only "1,200" and "1.200" leave doubt."""
    doubtful, has_hundreds = "", False
    for digits in numbers:
        if grouped := _GROUPED.fullmatch(digits):
            doubtful = grouped[1]
        elif marks := re.findall("[.,]", digits):
            return _other(marks[0]) if marks.count(marks[-1]) > 1 else str(marks[-1])
        else:
            has_hundreds |= len(digits) > 2
    if doubtful and has_hundreds:
        return _other(doubtful)
    return doubtful if doubtful == "." else usual


def with_point(digits: str, mark: str) -> str | None:
    """The digits with a decimal point and no grouping; None if they make no number."""
    if re.fullmatch(r"-?\d*[.,](\d\d?|\d{4,})", digits):  # It can only be a fraction.
        mark = "," if "," in digits else "."
    plain = re.sub(r"^(-?)\.", r"\g<1>0.", digits.replace(_other(mark), "").replace(",", "."))
    grouping = re.escape(_other(mark))
    is_sound = re.fullmatch(rf"-?\d{{0,15}}({grouping}\d{{2,3}}){{0,4}}([{mark}]\d+)?", digits)
    return plain if is_sound else None


def kind_of(unit: str) -> tuple[str, float]:
    """What a unit measures, and its size. An unknown unit is a kind of its own."""
    key = unit.lower().removesuffix(".").removesuffix("s")
    return UNITS.get(key, (key, 1))


def is_unit(word: str) -> bool:
    return kind_of(word) in UNITS.values()


def _other(mark: str) -> str:
    return "." if mark == "," else ","
