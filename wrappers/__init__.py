"""Wrappers that replace an environment's reward with a learnt one."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from .learnt import DistanceMinimisedReward as DistanceMinimisedReward
    from .learnt import LearntReward as LearntReward
    from .learnt import PotentialShapedReward as PotentialShapedReward
    from .learnt import SparseReward as SparseReward

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".learnt": "DistanceMinimisedReward LearntReward PotentialShapedReward SparseReward",
    },
)
