"""The observation wrapper that shows a learnt summary state."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from dialgym.arrays import Array
from dialgym.corpus import Layout
from dialgym.rewards.features.summary_tree import SummaryTree


class LearntSummary(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Show the number of the observation's state in a fitted `SummaryTree`.

    Put it outside any reward wrapper, which needs the observation that its model was fitted to.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], tree: SummaryTree) -> None:
        RecordConstructorArgs.__init__(self, tree=tree)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.tree, self.layout = tree, tree.summarise(Layout.of(env))
        self.observation_space = spaces.Discrete(tree.size)

    @property
    def action_masks(self) -> Any:
        """The environment's own method, where it has one."""
        return self.env.get_wrapper_attr("action_masks")

    def observation(self, observation: Array) -> np.int64:
        return np.int64(self.tree(observation[None])[0])
