"""PARADISE (Walker et al. 1997): ratings as a linear function of task outcome and costs."""

import numpy as np

from dialgym.corpus import Corpus
from dialgym.rewards.features.terms import Form
from dialgym.rewards.inference.ratings import Belief, learn_ratings
from dialgym.rewards.inference.regression import NONE, Prior
from dialgym.rewards.offline.design import Design
from dialgym.rewards.offline.linear import LinearReward


class Paradise(LinearReward):
    """Ridge regression of each dialogue's mean rating on its standardised costs.

    The costs are the number of turns, the count of each action, and each observed signal's total,
    such as silences or repeats. The final state stands in for task success, which the system
    cannot see. The ridge's strength maximises the evidence.

    Args:
        outcomes: Regress on `Bayesian`'s outcomes instead, where the corpus has any.
    """

    name = "paradise"
    forms = (Form.FINAL, Form.TURNS, Form.ACTIONS, Form.SEEN)

    def infer(self, corpus: Corpus, design: Design) -> Belief:
        rated = np.flatnonzero(corpus.rated)
        rows, nobody = design.rows(corpus, rated), np.full(len(rated), NONE)
        prior = Prior.ridge(len(design.features))
        return learn_ratings(rows, corpus.ratings[rated], nobody, prior, "numeric")
