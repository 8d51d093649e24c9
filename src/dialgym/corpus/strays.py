"""Ratings that are plainly off the scale of the others: slips of the finger, and codes like -99.

Rarity alone makes no stray, since one 1 among two hundred 5s is an honest complaint. A rating is
a stray only if all the others lie on a scale that people use, and it lies far from that scale.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Bools, Floats
from dialgym.errors import DialgymError


class _Scale(NamedTuple):
    """Once `fewest` ratings lie from `low` to `high`, one beyond `least` or `most` is a stray."""

    low: int
    high: int
    fewest: int
    least: int
    most: int
    snug: bool = False  # Whether the ratings must also vary, and reach `high`.


# The fewer the ratings, the further off a stray must be: 3, 4, 5 and 10 may be marks out of ten.
_SCALES = (
    _Scale(1, 5, fewest=3, least=-5, most=10),
    _Scale(0, 1, fewest=5, least=-5, most=10),
    _Scale(1, 7, fewest=5, least=-5, most=10),
    _Scale(1, 10, fewest=8, least=-5, most=20),
    _Scale(-5, 5, fewest=8, least=-10, most=10),
    _Scale(0, 10, fewest=15, least=-10, most=20),
    _Scale(0, 100, fewest=3, least=-50, most=150),
    _Scale(0, 1, fewest=30, least=-1, most=2, snug=True),
    _Scale(1, 5, fewest=30, least=0, most=7, snug=True),
)
# What surveys write for no answer. Unlike slips, they may fill most of a sheet.
_MISSING_CODES = (-9999, -999, -99, -98, -9, 99, 999, 9999)
_SLIPS = 0.1  # The largest share of ratings that can be slips, beyond a single one.
_TAIL = 5  # In widths of the scale: how far scores that are no whole or half points may reach.


def check_on_scale(ratings: ArrayLike, place: Callable[[int], str], advice: str) -> None:
    """Refuse ratings with a stray among them. `place` says where the nth rating is."""
    values = np.asarray(ratings, dtype=np.float64)
    for scale in _SCALES:
        if len(strays := np.flatnonzero(_strays(values, scale))):
            first, others = int(strays[0]), np.delete(values, strays)
            more = f" (and so are {len(strays) - 1:,} more)" if len(strays) > 1 else ""
            raise DialgymError(
                f"{place(first)}: the rating {values[first]:g} is off the scale{more}, since the "
                f"other {len(others):,} lie from {others.min():g} to {others.max():g}; {advice}"
            )


def _strays(values: Floats, scale: _Scale) -> Bools:
    off = (values < scale.low) | (values > scale.high)
    others, suspects = values[~off], values[off]
    # Zeros are on every scale, and so say nothing of which it is.
    if len(others) < scale.fewest or not others.any():
        return np.zeros_like(off)
    least, most = scale.least, scale.most
    if np.any(others % 0.5):
        tail = _TAIL * (scale.high - scale.low)
        least, most = min(least, scale.low - tail), max(most, scale.high + tail)
    coded = np.isin(suspects, _MISSING_CODES)
    far = (suspects < least) | (suspects > most) | (coded & (suspects < scale.least))
    rare = np.count_nonzero(~coded) <= max(1, _SLIPS * len(values))
    filled = not scale.snug or others.min() < others.max() == scale.high
    return off if far.all() and rare and filled else np.zeros_like(off)
