"""PARADISE (Walker et al. 1997): ratings as a linear function of task outcome and costs."""

import numpy as np

from dialgym.corpus import Corpus
from dialgym.rewards.features.standardised import Features
from dialgym.rewards.features.terms import Form
from dialgym.rewards.inference.regression import NONE, Prior
from dialgym.rewards.offline.bayesian import infer_numeric
from dialgym.rewards.offline.linear import Belief, LinearReward


class Paradise(LinearReward):
    """Ridge regression of each dialogue's mean rating on its standardised costs.

    The costs are the number of turns, the count of each action, and each observed signal's total,
    such as silences or repeats. The final state stands in for task success, which the system
    cannot see. The ridge's strength maximises the evidence.
    """

    name = "paradise"
    forms = (Form.FINAL, Form.TURNS, Form.ACTIONS, Form.SEEN)

    def infer(self, corpus: Corpus, features: Features) -> Belief:
        rated = np.flatnonzero(corpus.rated)
        design = features.design(corpus.require_steps(), rated)
        nobody = np.full(len(rated), NONE)
        return infer_numeric(design, corpus.ratings[rated], nobody, Prior.ridge(design.shape[1]))
