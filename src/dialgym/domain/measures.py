"""Columns of times and of numbers: their cells in one notation, and the bounds that callers set."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

from dialgym.domain import notation
from dialgym.domain.notation import DAY, Figure, kind_of, read_figure, write_figure, write_time
from dialgym.domain.quantities import NUMBER, TIME, amount_of
from dialgym.tables.cells import fold, read_number

#: So many different numbers are wished for one by one, as a hotel's stars are.
FEW = 12

_Read = TypeVar("_Read")
_MOST_TIMES = 24
_STRAYS = 0.1  # The share of cells that may be words, such as "tbc".
_CLOCKED = re.compile(r"leav|\bdep\b|depart|\barr\b|arriv|\b(start|end|open|clos(e|ing))s?\b")
_LENGTH = re.compile(r"duration|length|(run|running|travel|journey|flight|cooking|delivery) ?time")
_LOW = {
    TIME: re.compile(r"\barr\b|arriv|\bends?\b|finish|\bopen"),
    NUMBER: re.compile(rf"price|cost|\b(fare|fee|rent)s?\b|weight|distance|{_LENGTH.pattern}"),
}
_HIGH = re.compile(r"rating|\b(stars?|score|ram|ssd|seats)\b|memory|storage|battery|capacity")


class Measure(NamedTuple):
    """A column's scale, and each readable cell's amounts as `amount_of` takes them."""

    scale: str
    cells: Mapping[str, tuple[str, ...]]


def measure(
    name: str, known: Counter[str], parts: Callable[[str], Sequence[str]], decimal_comma: bool
) -> Measure | None:
    """The column as times or as numbers in one unit, if nearly all of its cells are such."""
    name = _spaced(name)
    expected = bool(_CLOCKED.search(name)) or name == "time"

    def read_all(read: Callable[[str], _Read | None]) -> dict[str, list[_Read]]:
        found, strays = {}, _STRAYS * known.total()
        for cell, times in known.items():
            whole = read(cell)
            amounts = [*map(read, parts(cell))] if whole is None else [whole]
            if amounts and None not in amounts:
                found[cell] = [amount for amount in amounts if amount is not None]
            elif (strays := strays - times) < 0:
                return {}
        return found

    # A bare "30" under "time" or "start" is likelier a count than an hour.
    expected &= any(len(cell) > 2 for cell in known)
    if not _LENGTH.search(name) and (times := read_all(lambda text: _time(text, expected))):
        return Measure(TIME, {cell: tuple(map(write_time, t)) for cell, t in times.items()})
    figures = read_all(lambda text: Figure("0", "") if fold(text) == "free" else read_figure(text))
    return _in_one_unit(figures, "," if decimal_comma else ".")


def _time(text: str, expected: bool) -> int | None:
    if expected and re.fullmatch(r"[01][.,]\d{3,}|0[.,](25|5|75)", text):  # Excel's part of a day.
        return round(DAY * (read_number(text, True) or 0))
    # A spreadsheet drops the last zero of 9.30.
    return notation.read_time(re.sub(r"^\d+\.\d$", r"\g<0>0", fold(text)), expected)


def _in_one_unit(figures: Mapping[str, Sequence[Figure]], usual_mark: str) -> Measure | None:
    every = [figure for some in figures.values() for figure in some]
    units = Counter(figure.unit for figure in every if figure.unit)
    if not every or len({kind_of(unit)[0] for unit in units}) > 1:
        return None
    mark = notation.decimal_mark((figure.digits for figure in every), usual_mark)
    unit = min(units, key=lambda unit: (kind_of(unit)[1], -units[unit]), default="")
    if unit and 2 * units.total() <= len(every) and not notation.is_unit(unit):
        return None  # The "or so" of one cell is not the unit of the others.
    written = {}
    for figure in set(every):
        if (digits := notation.with_point(figure.digits, mark)) is None:
            return None
        factor = kind_of(figure.unit or unit)[1] / kind_of(unit)[1]
        written[figure] = write_figure(digits if factor == 1 else float(digits) * factor, unit)
    return Measure(
        NUMBER, {cell: tuple(map(written.__getitem__, f)) for cell, f in figures.items()}
    )


def has_direction(name: str) -> bool:
    """Whether a column's name tells that less of it is better, or that more is."""
    return any(names.search(_spaced(name)) for names in (_LOW[NUMBER], _HIGH))


def is_limited_above(name: str, scale: str) -> bool:
    """Whether callers set a ceiling on it, as on a price or an arrival, rather than a floor."""
    name = _spaced(name)
    return bool(_LOW[scale].search(name)) or (scale == NUMBER and not _HIGH.search(name))


def usual_bounds(name: str, scale: str, values: Collection[str]) -> tuple[str, ...]:
    """A few round bounds, such that each of these values meets some."""
    amounts = {amount for value in values if (amount := amount_of(scale, value)) is not None}
    ceiling = is_limited_above(name, scale)
    if scale == TIME:
        # "After" and "before" leave out the bound itself.
        nudged = [amount + (1 if ceiling else -1) for amount in amounts]
        times = _rounded(nudged, ceiling, (15, 30, 60, 120, 180), _MOST_TIMES)
        relation = "before" if ceiling else "after"
        return tuple(f"{relation} {write_time(t)}" if t >= 0 else "at least 00:00" for t in times)
    width = max(amounts, default=0) - min(amounts, default=0)
    first = math.floor(math.log10(width or 1)) - 3
    whole = all(amount.is_integer() for amount in amounts)
    steps = (m * 10.0**power for power in count(max(first, 0 if whole else -6)) for m in (1, 2, 5))
    relation, unit = "at most" if ceiling else "at least", unit_of(values)
    return tuple(
        f"{relation} {write_figure(bound, unit)}"
        for bound in _rounded(amounts, ceiling, steps, FEW)
    )


def unit_of(values: Iterable[str]) -> str:
    """The unit in which a slot's numbers are written, or ""."""
    return next((figure.unit for figure in map(read_figure, values) if figure and figure.unit), "")


def _rounded(
    amounts: Collection[float], up: bool, steps: Iterable[float], most: int
) -> list[float]:
    """The amounts rounded by the first step that leaves no more than `most` of them."""
    whole = math.ceil if up else math.floor
    for step in steps:
        if len(multiples := {whole(round(amount / step, 9)) for amount in amounts}) <= most:
            break
    return [multiple * step for multiple in sorted(multiples)]


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower())
