"""The wrappers of `dialgym.wrappers` for vector environments, under the same names."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from dialgym.corpus import Layout
from dialgym.envs.stacks import attribute
from dialgym.rewards.adapters import Paid, VectorPaid
from dialgym.rewards.features.summary_tree import SummaryTree

from . import rewards

__all__ = [
    "ActiveReward",
    "DistanceMinimisedReward",
    "JudgedReward",
    "LearntReward",
    "LearntSummary",
    "PotentialShapedReward",
    "RNNReward",
    "RNNShapedReward",
    "SparseReward",
    "SubjectiveReward",
]


def _for_vectors(single: type[Paid], base: type[VectorPaid] = VectorPaid) -> Any:
    """The class with a single wrapper's name and constructor, on the vector adapter."""
    about = f"`dialgym.wrappers.{single.__name__}` for a vector env, in any autoreset mode."
    members = {"__init__": single.__init__, "__doc__": about, "__module__": __name__}
    return type(single.__name__, (base,), members)


LearntReward = _for_vectors(rewards.LearntReward)
SparseReward = _for_vectors(rewards.SparseReward, LearntReward)
PotentialShapedReward = _for_vectors(rewards.PotentialShapedReward, LearntReward)
DistanceMinimisedReward = _for_vectors(rewards.DistanceMinimisedReward, LearntReward)
JudgedReward = _for_vectors(rewards.JudgedReward)
ActiveReward = _for_vectors(rewards.ActiveReward, JudgedReward)
SubjectiveReward = _for_vectors(rewards.SubjectiveReward, JudgedReward)
RNNReward = _for_vectors(rewards.RNNReward, JudgedReward)
RNNShapedReward = _for_vectors(rewards.RNNShapedReward)


class LearntSummary(VectorWrapper):
    """Show each observation's state in a fitted `SummaryTree`, in any autoreset mode."""

    def __init__(self, env: VectorEnv, tree: SummaryTree) -> None:
        super().__init__(env)
        self.tree, self.layout = tree, tree.summarise(Layout.of(env))
        self.single_observation_space = spaces.Discrete(tree.size)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    @property
    def action_masks(self) -> Any:
        """The environment's own method, where it has one."""
        return attribute(self.env, "action_masks")

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self.tree(observations), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            ended, finals = info["_final_obs"], np.full(self.num_envs, None)
            finals[ended] = self.tree(np.stack(info["final_obs"][ended]))
            info["final_obs"] = finals
        return self.tree(observations), rewards, terminated, truncated, info
