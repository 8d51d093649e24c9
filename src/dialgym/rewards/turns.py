"""What the on-line rewards know of a turn."""

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Layout, Steps
from dialgym.errors import DialgymError


def turn_features(layout: Layout, actions: Ints, observations: Array) -> Floats:
    """One row a turn: its action, one-hot, and the observation that followed."""
    if layout.discrete:
        observations = observations[:, None] == np.arange(len(layout.features))
    taken = actions[:, None] == np.arange(len(layout.actions))
    return np.concatenate([taken, observations], axis=1, dtype=np.float32)


def check_dialogue(layout: Layout, states: Array, actions: Ints) -> None:
    """Refuse states and actions that are not one dialogue of this layout."""
    shape = (len(actions) + 1,) if layout.discrete else (len(actions) + 1, len(layout.features))
    if states.shape != shape or not len(actions):
        raise DialgymError(
            f"a dialogue of {len(actions)} actions and states of shape {states.shape} does not fit "
            f"{layout}: it needs at least one action, and one more state"
        )
    if layout.discrete and not 0 <= states.min() <= states.max() < len(layout.features):
        raise DialgymError(f"a dialogue's states are not all among those of {layout}")


def split_dialogues(steps: Steps) -> list[tuple[Array, Ints]]:
    """The states and actions of each dialogue, as an `ActiveLearner` takes them."""
    states = np.split(steps.states, steps.state_offsets[1:-1])
    return list(zip(states, np.split(steps.actions, steps.offsets[1:-1]), strict=True))
