"""PARADISE (Walker et al. 1997): ratings as a linear function of task outcome and costs."""

import numpy as np

from dialgym.corpus import Corpus
from dialgym.rewards.bayesian import infer_numeric
from dialgym.rewards.linear import Belief, Features, LinearReward
from dialgym.rewards.terms import Form


class Paradise(LinearReward):
    """Ridge regression of each dialogue's mean rating on its standardised costs.

    The costs are the number of turns, the count of each action, and each observed signal's total,
    such as silences or repeats. The final state stands in for task success, which the system
    cannot see. The ridge's strength maximises the evidence.
    """

    name = "paradise"
    forms = (Form.FINAL, Form.TURNS, Form.ACTIONS, Form.SEEN)
    standardised = True

    def infer(self, corpus: Corpus, features: Features) -> Belief:
        rated = np.flatnonzero(corpus.rated)
        design = features.design(corpus.require_steps(), rated)
        one_family, no_raters = np.zeros(design.shape[1], np.int64), np.full(len(rated), -1)
        return infer_numeric(design, corpus.ratings[rated], one_family, no_raters, adapt=False)
