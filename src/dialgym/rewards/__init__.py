"""Reward models: from ratings to a reward for every turn."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from dialgym.rewards.active import ActiveLearner as ActiveLearner
    from dialgym.rewards.active import gp_learner as gp_learner
    from dialgym.rewards.bases import RBF as RBF
    from dialgym.rewards.bases import Basis as Basis
    from dialgym.rewards.bases import Linear as Linear
    from dialgym.rewards.bases import OneHot as OneHot
    from dialgym.rewards.bayesian import Bayesian as Bayesian
    from dialgym.rewards.choosing import choose as choose
    from dialgym.rewards.choosing import choose_in_rounds as choose_in_rounds
    from dialgym.rewards.diffuse import DistanceMinimisation as DistanceMinimisation
    from dialgym.rewards.diffuse import PotentialShaping as PotentialShaping
    from dialgym.rewards.frugal import FrugalClassifier as FrugalClassifier
    from dialgym.rewards.frugal import PlainFeatures as PlainFeatures
    from dialgym.rewards.frugal import frugal_learner as frugal_learner
    from dialgym.rewards.gp import GPClassifier as GPClassifier
    from dialgym.rewards.gp import SuccessModel as SuccessModel
    from dialgym.rewards.model import RewardModel as RewardModel
    from dialgym.rewards.paradise import Paradise as Paradise
    from dialgym.rewards.preference import Preference as Preference
    from dialgym.rewards.queries import AtRandom as AtRandom
    from dialgym.rewards.queries import InformationGain as InformationGain
    from dialgym.rewards.queries import UncertaintyBand as UncertaintyBand
    from dialgym.rewards.raters import SimulatedRater as SimulatedRater
    from dialgym.rewards.raters import rate_scores as rate_scores
    from dialgym.rewards.raters import rate_successes as rate_successes
    from dialgym.rewards.recurrent import Autoencoder as Autoencoder
    from dialgym.rewards.recurrent import SuccessRNN as SuccessRNN
    from dialgym.rewards.sparse import Sparse as Sparse
    from dialgym.rewards.summary import SummaryTree as SummaryTree

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".active": "ActiveLearner gp_learner",
        ".bases": "RBF Basis Linear OneHot",
        ".bayesian": "Bayesian",
        ".choosing": "choose choose_in_rounds",
        ".diffuse": "DistanceMinimisation PotentialShaping",
        ".frugal": "FrugalClassifier PlainFeatures frugal_learner",
        ".gp": "GPClassifier SuccessModel",
        ".model": "RewardModel",
        ".paradise": "Paradise",
        ".preference": "Preference",
        ".queries": "AtRandom InformationGain UncertaintyBand",
        ".raters": "SimulatedRater rate_scores rate_successes",
        ".recurrent": "Autoencoder SuccessRNN",
        ".sparse": "Sparse",
        ".summary": "SummaryTree",
    },
)
