"""The policy that draws any allowed action."""

from typing import Any, Self

import numpy as np

from dialgym.arrays import Array, Bools, Ints
from dialgym.corpus import Layout
from dialgym.envs.exploration import draw_actions
from dialgym.plugins import Agent


class RandomAgent(Agent):
    """Draws uniformly among the allowed actions, even when asked to be deterministic."""

    def __init__(self, layout: Layout, seed: int = 0) -> None:
        self.action_count, self.seed = len(layout.actions), seed

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        return cls(layout, seed, **settings)

    def for_layout(self, layout: Layout) -> Self:
        return self if len(layout.actions) == self.action_count else type(self)(layout, self.seed)

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        if not hasattr(self, "_random"):  # Made here, so that a loaded agent has one too.
            self._random = np.random.default_rng(self.seed)
        if masks is None:
            masks = np.ones((len(observations), self.action_count), dtype=np.bool_)
        return draw_actions(masks, np.ones(self.action_count), self._random.random(len(masks)))

    def action_probability(
        self, observation: Array, mask: Bools, action: int, deterministic: bool
    ) -> float:
        return float(mask[action] / mask.sum())
