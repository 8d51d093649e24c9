"""Drawing dialogues to rate, with chances that are known and never zero."""

import numpy as np

from dialgym.arrays import Floats, Ints

# Doubts are guesses. This share of the chances is spread evenly, which bounds a wrong guess's harm.
_EVEN_SHARE = 0.3


def weights(doubts: Floats) -> Floats:
    """Relative chances of mean 1, from the standard deviation of each prediction's error.

    Chances in proportion to it make the estimate's variance least (Neyman, 1934).
    """
    relative = doubts / doubts.mean() if doubts.any() else np.ones(len(doubts))
    return np.asarray(_EVEN_SHARE + (1 - _EVEN_SHARE) * relative)


def chances_of(sizes: Floats, count: int) -> Floats:
    """min(1, c · size), for the c that makes them sum to `count`."""
    falling = np.sort(sizes)[::-1]
    # If the k largest are certain, the others share the remaining count − k.
    factors = (count - np.arange(count)) / np.cumsum(falling[::-1])[::-1][:count]
    return np.asarray(np.minimum(1, factors.max() * sizes))


def draw(sizes: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """`count` different positions, in random order, and the chance that each had of being drawn.

    They are spread evenly along `sizes`, so sort alike dialogues together. Neighbours duel for
    their summed chance, until each has 0 or 1 (the pivotal method of Deville and Tillé, 1998).
    """
    chances, drawn = chances_of(sizes, count), list[int]()
    holder, held = 0, 0.0
    lots = rng.random(len(sizes)).tolist()
    for position, (chance, lot) in enumerate(zip(chances.tolist(), lots, strict=True)):
        total = held + chance
        if total < 1:
            holder, held = position if lot * total < chance else holder, total
        elif lot * (2 - total) < 1 - chance:
            drawn.append(holder)
            holder, held = position, total - 1
        else:
            drawn.append(position)
            held = total - 1
    if len(drawn) < count:  # Rounding left the last holder a hair short of 1.
        drawn.append(holder)
    picks = rng.permutation(drawn)
    return picks, chances[picks]
