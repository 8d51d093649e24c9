"""What the single and the vector environment make of their settings."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

import numpy as np
from gymnasium import spaces

from dialgym.corpus import Layout
from dialgym.errors import check_choice
from dialgym.simulation.simulator import World
from dialgym.simulation.turn import OUTCOMES
from dialgym.tracking import Summary


def build_world(task: Callable[..., World], settings: Mapping[str, Any]) -> World:
    for name in settings:
        check_choice("setting", name, signature(task).parameters)
    return task(**settings)


def layout_of(summary: Summary) -> Layout:
    return Layout(summary.actions, summary.features, summary.discrete)


def spaces_of(summary: Summary) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """The observation space and the action space."""
    actions: spaces.Space[Any] = spaces.Discrete(len(summary.actions))
    if summary.discrete:
        return spaces.Discrete(len(summary.features)), actions
    return spaces.Box(np.zeros_like(summary.highest), summary.highest, dtype=np.float32), actions


def outcome_names(summary: Summary) -> tuple[str, ...]:
    """The keys of a final `info`, beside the score. Only TownInfo is scored by its slots."""
    return OUTCOMES[:2] if summary.searching else OUTCOMES
