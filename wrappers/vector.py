"""The twins of `dialgym.wrappers` for vector environments, under the same names."""

from .learnt_vector import (
    DistanceMinimisedReward,
    LearntReward,
    PotentialShapedReward,
    SparseReward,
)
from .online_vector import ActiveReward, JudgedReward, RNNReward, RNNShapedReward, SubjectiveReward
from .summary_vector import LearntSummary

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
