"""What fitted models and agents do with the layout that they learnt on."""

from typing import Any

import numpy as np

from dialgym.arrays import Array
from dialgym.corpus import Layout
from dialgym.errors import DialgymError


def stored_layout(stored: Any) -> Layout:
    """The layout whose `astuple` was stored as JSON."""
    actions, features, discrete = stored
    return Layout(tuple(actions), tuple(features), discrete)


def blank_observation(layout: Layout) -> Array:
    """A batch of one observation, on which to try out what was read from a file."""
    shape = (1, len(layout.features))
    return np.zeros(1, np.int64) if layout.discrete else np.zeros(shape, np.float32)


def check_observations(observations: Array, layout: Layout) -> None:
    """Refuse a batch of observations of another shape than the layout's."""
    if observations.shape[1:] != (() if layout.discrete else (len(layout.features),)):
        raise DialgymError(
            f"this agent learnt on {layout}, but is given observations of shape "
            f"{observations.shape[1:]}"
        )
