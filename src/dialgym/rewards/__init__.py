"""Reward models: from ratings to a reward for every turn."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from dialgym.rewards.bases import RBF as RBF
    from dialgym.rewards.bases import Basis as Basis
    from dialgym.rewards.bases import Linear as Linear
    from dialgym.rewards.bases import OneHot as OneHot
    from dialgym.rewards.diffuse import DistanceMinimisation as DistanceMinimisation
    from dialgym.rewards.diffuse import PotentialShaping as PotentialShaping
    from dialgym.rewards.model import RewardModel as RewardModel
    from dialgym.rewards.raters import SimulatedRater as SimulatedRater
    from dialgym.rewards.raters import rate_scores as rate_scores
    from dialgym.rewards.raters import rate_successes as rate_successes
    from dialgym.rewards.sparse import Sparse as Sparse

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".bases": "RBF Basis Linear OneHot",
        ".diffuse": "DistanceMinimisation PotentialShaping",
        ".model": "RewardModel",
        ".raters": "SimulatedRater rate_scores rate_successes",
        ".sparse": "Sparse",
    },
)
