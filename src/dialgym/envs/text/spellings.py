"""The ways in which an honest agent writes a fact, a name or a bound."""

import math
import re
from collections.abc import Sequence

from dialgym.domain import notation
from dialgym.domain.notation import DAY, UNITS, kind_of, read_figure, read_time
from dialgym.domain.quantities import TIME, parts_of
from dialgym.tables.cells import fold, is_unknown

# These change no meaning, unlike the marks in "1.5", "-5" and "A+".
_IDLE = re.compile(r"[\s()'\"]|(?<=\w)-(?=\w)|[.,](?!\d)")
_RELATIONS = {
    "at least": ">=|≥|from |no earlier than ",
    "at most": "<=|≤|by |up to |no later than |no more than ",
    "over": ">|more than |above ",
    "under": "<|less than |below ",
    "": "at (?!least|most)",
}
_RELATION = re.compile(f"(?:^|(?<= and ))(?:({')|('.join(_RELATIONS.values())})) ?")


def is_true(cell: Sequence[str], claims: Sequence[str]) -> bool:
    """Whether a cell has each of these values, however they are written."""
    if not cell:
        return all(map(is_unknown, claims))
    held = (*cell, ", ".join(cell))
    return all(any(_is_same(value, claim) for value in held) for claim in claims)


def name_of(text: str) -> str:
    """What "The Ivy" and "ivy." share."""
    return _IDLE.sub("", fold(text).removeprefix("the "))


def plain_bound(scale: str, wish: str, unit: str) -> str:
    """A wish such as ">= 9am" or "under £1,200" as `span_of` reads it, in the slot's unit."""
    spelt = _RELATION.sub(lambda found: f"{[*_RELATIONS][(found.lastindex or 0) - 1]} ", fold(wish))
    parts = []
    for relation, value in parts_of(spelt.strip()):
        amount = read_time(value, expected=True) if scale == TIME else _amount(value, unit)
        if amount is None:
            return wish
        text = notation.write_time(amount) if scale == TIME else notation.write_figure(amount, unit)
        parts.append(f"{relation} {text}".lstrip())
    return " and ".join(parts)


def _is_same(held: str, claim: str) -> bool:
    held, claim = fold(held), fold(claim)
    if _IDLE.sub("", held) == _IDLE.sub("", claim):
        return True
    if (time := read_time(held)) is not None and (claimed := read_time(claim)) is not None:
        return (time - claimed) % DAY == 0  # A table's 25:27 is 01:27.
    figure = read_figure(held.upper())
    if figure is None or (figure.unit and figure.unit.lower().removesuffix("s") not in UNITS):
        return False  # "5" is not the address "5 Mill Road".
    true, said = _amount(held, figure.unit), _amount(claim, figure.unit)
    return true is not None and said is not None and math.isclose(true, said, rel_tol=1e-15)


def _amount(text: str, unit: str) -> float | None:
    """The number in a text, in this unit if there is one."""
    figure = read_figure(text.upper())  # As "GBP" is.
    if figure is None or (digits := notation.with_point(figure.digits, ".")) is None:
        return None
    if not (unit and figure.unit):
        return float(digits)
    (kind, size), (our_kind, our_size) = kind_of(figure.unit), kind_of(unit)
    return float(digits) * size / our_size if kind == our_kind else None
