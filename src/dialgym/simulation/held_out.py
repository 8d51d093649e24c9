"""The concern that only test tastes have. Whoever tunes a reward should leave this file unread."""

from dialgym.arrays import Array
from dialgym.compiled import inlined
from dialgym.tracking.tracker import FILLED

HELD_OUT = "unchecked"


@inlined
def count_held_out(slots: Array) -> int:
    """The values that the system holds at the end, and never checked with the caller."""
    unchecked = 0
    for slot in range(len(slots)):
        unchecked += slots[slot].status == FILLED
    return unchecked
