"""The twins of `dialgym.wrappers` for vector environments, under the same names."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from .learnt_vector import DistanceMinimisedReward as DistanceMinimisedReward
    from .learnt_vector import LearntReward as LearntReward
    from .learnt_vector import PotentialShapedReward as PotentialShapedReward
    from .learnt_vector import SparseReward as SparseReward

__getattr__, __all__ = lazy_exports(
    "dialgym.wrappers",
    {
        ".learnt_vector": "DistanceMinimisedReward LearntReward PotentialShapedReward SparseReward",
    },
)
