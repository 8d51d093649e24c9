"""Wrappers that replace an environment's reward with a learnt one."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from .learnt import DistanceMinimisedReward as DistanceMinimisedReward
    from .learnt import LearntReward as LearntReward
    from .learnt import PotentialShapedReward as PotentialShapedReward
    from .learnt import SparseReward as SparseReward
    from .online import ActiveReward as ActiveReward
    from .online import JudgedReward as JudgedReward
    from .online import RNNReward as RNNReward
    from .online import RNNShapedReward as RNNShapedReward
    from .online import SubjectiveReward as SubjectiveReward
    from .summary import LearntSummary as LearntSummary

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".learnt": "DistanceMinimisedReward LearntReward PotentialShapedReward SparseReward",
        ".online": "ActiveReward JudgedReward RNNReward RNNShapedReward SubjectiveReward",
        ".summary": "LearntSummary",
    },
)
