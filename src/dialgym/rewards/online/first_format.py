"""The dialogues of a `frugal` learner that was stored in version 1 of the format."""

from collections.abc import Callable

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.rewards.features.steps import StepFeatures

_LONGEST = 1000


def upgraded(points: Floats, embedding: Callable[[Array, Ints], Floats]) -> Floats:
    """Vectors of step features, from each action's share of the turns and the last observation.

    The rest of each dialogue was not kept, so it is taken to have stayed in that last state. The
    vectors of any other embedding mean what they did.
    """
    if not isinstance(embedding, StepFeatures) or not len(points):
        return points
    actions, features, discrete = embedding.layout.shape
    if points.shape[1] != actions + features + 1:
        raise ValueError(f"its dialogues do not fit {embedding.layout}")
    rebuilt = []
    for shares, last in zip(points[:, :actions], points[:, actions:-1], strict=True):
        # The fewest turns of which each action can have had its share.
        counts = np.arange(1, _LONGEST + 1)[:, None] * shares
        whole = counts[(np.abs(counts - counts.round()).max(axis=1) < 1e-3).argmax()].round()
        taken = (
            np.repeat(np.arange(actions), whole.astype(np.int64)) if whole.any() else np.array([-1])
        )
        states = np.repeat([last.argmax() if discrete else last], len(taken) + 1, axis=0)
        rebuilt.append(embedding(states, taken))
    return np.array(rebuilt)
