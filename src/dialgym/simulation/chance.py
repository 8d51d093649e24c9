"""Random draws in compiled code. A dialogue's whole random state is one integer."""

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.compiled import Record, compiled, inlined, widen

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_STRIDE = np.uint64(0xD1342543DE82EF95)
_BITS = 31
_LOW = (1 << _BITS) - 1


@inlined
def restart(source: Record) -> None:
    """Move on to the next dialogue's own stream, however many draws the last one made."""
    source.seed += _STRIDE
    source.random = _scramble(source.seed)


@inlined
def _scramble(state: np.uint64) -> np.uint64:
    """SplitMix64's output function (Steele, Lea and Flood 2014)."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@inlined
def _bits(source: Record) -> int:
    """62 random bits, from a record with a `random` field."""
    source.random += _GOLDEN
    return widen(_scramble(source.random) >> np.uint64(2))


@inlined
def uniform(source: Record) -> float:
    return _bits(source) * 2.0**-62


@inlined
def below(source: Record, bound: int) -> int:
    """A whole number from 0 to bound - 1."""
    return (_bits(source) & _LOW) * bound >> _BITS


@inlined
def sample(source: Record, table: Ints, row: int) -> int:
    """An outcome from one row of an `alias_table`, in constant time."""
    bits = _bits(source)
    column = (bits >> _BITS) * table.shape[1] >> _BITS
    entry = int(table[row, column])
    return column if bits & _LOW < entry >> _BITS else entry & _LOW


@compiled
def alias_table(probabilities: Floats) -> Ints:
    """Walker's alias table for each row of distributions; an entry packs threshold and alias."""
    rows, width = probabilities.shape
    table = np.empty((rows, width), dtype=np.int64)
    shares = np.empty(width)
    for row in range(rows):
        for column in range(width):
            shares[column] = probabilities[row, column] * width
            table[row, column] = column
        # One pointer looks for columns that are short, another for those with some to spare.
        donor = 0
        for start in range(width):
            column = start if table[row, start] == start else -1
            while column >= 0 and shares[column] < 1:
                while donor < width and shares[donor] < 1:
                    donor += 1
                if donor == width:
                    break
                table[row, column] = int(shares[column] * 2**_BITS) << _BITS | donor
                shares[donor] -= 1 - shares[column]
                column = donor if donor < start else -1
    return table
