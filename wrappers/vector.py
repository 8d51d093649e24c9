"""The twins of `dialgym.wrappers` for vector environments, under the same names."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from .learnt_vector import DistanceMinimisedReward as DistanceMinimisedReward
    from .learnt_vector import LearntReward as LearntReward
    from .learnt_vector import PotentialShapedReward as PotentialShapedReward
    from .learnt_vector import SparseReward as SparseReward
    from .online_vector import ActiveReward as ActiveReward
    from .online_vector import JudgedReward as JudgedReward
    from .online_vector import RNNReward as RNNReward
    from .online_vector import RNNShapedReward as RNNShapedReward
    from .online_vector import SubjectiveReward as SubjectiveReward
    from .summary_vector import LearntSummary as LearntSummary

__getattr__, __all__ = lazy_exports(
    "dialgym.wrappers",
    {
        ".learnt_vector": "DistanceMinimisedReward LearntReward PotentialShapedReward SparseReward",
        ".online_vector": "ActiveReward JudgedReward RNNReward RNNShapedReward SubjectiveReward",
        ".summary_vector": "LearntSummary",
    },
)
