"""Names for array types, and arithmetic on the offsets that group rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def offsets_of(lengths: Ints) -> Ints:
    """Offsets [n + 1] of n consecutive groups: group i is rows offsets[i]:offsets[i + 1]."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def group_of_rows(offsets: Ints) -> Ints:
    """The group that each row belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def place_in_group(offsets: Ints) -> Ints:
    """Each row's position in its own group, from 0."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def take_groups(offsets: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The rows of the chosen groups, in that order, and the offsets that group them anew."""
    starts = offsets[groups].astype(np.int64, copy=False)
    lengths = offsets[groups + 1] - starts
    taken = offsets_of(lengths)
    starts -= taken[:-1]
    rows = np.repeat(starts, lengths)
    rows += np.arange(len(rows))
    return rows, taken
