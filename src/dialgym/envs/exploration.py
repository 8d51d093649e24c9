"""Random policies, for collecting corpora."""

import numpy as np

from dialgym.arrays import Bools, Floats, Ints
from dialgym.compiled import compiled
from dialgym.corpus import Layout
from dialgym.errors import check_choice

# Drawn as often as the rest, closing ends most dialogues before their slots are filled.
_CLOSING_WEIGHTS = {"balanced": 0.1, "uniform": 1.0}


def action_weights(layout: Layout, exploration: str) -> Floats:
    check_choice("exploration", exploration, _CLOSING_WEIGHTS)
    return np.where(np.isin(layout.actions, ["close", "bye"]), _CLOSING_WEIGHTS[exploration], 1.0)


@compiled
def draw_actions(masks: Bools, weights: Floats, luck: Floats) -> Ints:
    """For each row an allowed action, in proportion to its weight; `luck` is uniform in [0, 1)."""
    actions = np.zeros(len(masks), dtype=np.int64)
    for row in range(len(masks)):
        total, passed = 0.0, 0.0
        for action in range(len(weights)):
            total += weights[action] * masks[row, action]
        for action in range(len(weights) - 1):
            passed += weights[action] * masks[row, action]
            actions[row] += passed <= luck[row] * total
    return actions
