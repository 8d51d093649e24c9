"""Random policies, for collecting corpora."""

import numpy as np

from dialgym.arrays import Bools, Floats, Ints
from dialgym.compiled import compiled
from dialgym.corpus import Layout
from dialgym.corpus.layout import SLOT_ACTIONS
from dialgym.errors import check_choice

# Drawn as often as the rest, closing ends most dialogues before their slots are filled.
_CLOSING_WEIGHTS = {"balanced": 0.1, "uniform": 1.0}
# Questions about more slots than this share the chance that this many have. Otherwise a corpus of a
# large domain holds hardly an offer, or a success.
_FEW_SLOTS = 3
_SLOTS_ON_TOPIC = 4  # About so many of a trip's slots can be asked about at a time.


def action_weights(layout: Layout, exploration: str) -> Floats:
    check_choice("exploration", exploration, _CLOSING_WEIGHTS)
    weights = np.where(np.isin(layout.actions, ["close", "bye"]), _CLOSING_WEIGHTS[exploration], 1)
    slots = _SLOTS_ON_TOPIC if layout.has_topics else len(layout.slots)
    if exploration == "balanced" and slots > _FEW_SLOTS:
        weights[layout.actions_with(*SLOT_ACTIONS)] *= _FEW_SLOTS / slots
    return weights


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
