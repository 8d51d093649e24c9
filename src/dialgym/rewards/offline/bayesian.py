"""The default reward, and its control: the same reward before it has read any rating."""

from typing import Self

import numpy as np

from dialgym.corpus import Corpus
from dialgym.errors import check_choice
from dialgym.rewards.inference.ratings import Belief, Scale, learn_ratings, number_raters
from dialgym.rewards.inference.regression import Posterior
from dialgym.rewards.model import GAMMA
from dialgym.rewards.offline.design import Design
from dialgym.rewards.offline.linear import LinearReward


class Bayesian(LinearReward):
    """Learns from a few ratings how much the rater minds each of a dialogue's outcomes.

    A rating is modelled as level + bias + s·Σ_k w_k·o_k + Σ_j u_j·g_j + noise. The outcomes o,
    such as success and wrong offers, are known without ratings. Their weights w have known signs,
    and s is the rater's unit. The generic terms g catch whatever else matters, and their weights u
    are heavily shrunk until the ratings insist. Each named rater has a bias.

    Args:
        gamma: The agent's discount.
        scale: "numeric"; "ordinal", which trusts only the order of the ratings and covers yes/no
            too; or "auto", which is ordinal for whole numbers within 10 of each other, and for any
            two values.
        outcomes: False leaves only the generic terms, as a corpus of another kind has anyway.
    """

    name = "bayesian"

    def __init__(
        self, gamma: float = GAMMA, scale: Scale = "auto", *, outcomes: bool = True
    ) -> None:
        super().__init__(gamma, outcomes)
        check_choice("scale", scale, ("auto", "numeric", "ordinal"))
        self.scale = scale

    def design(self, corpus: Corpus) -> Design:
        return Design.of(corpus, self.forms, self.known_outcomes(corpus.require_steps().layout))

    def infer(self, corpus: Corpus, design: Design) -> Belief:
        votes = corpus.votes
        rows, raters = design.rows(corpus, votes.dialogues), number_raters(votes.raters)
        doubts = design.doubts(rows)
        return learn_ratings(rows, votes.values, raters, design.prior, self.scale, doubts)


class Unrated(LinearReward):
    """The control that reads no rating: `Bayesian`'s outcomes, at their usual weights.

    Those were tuned to train the best policy for all tuning tastes at once. On a corpus that has
    no outcomes, it only charges for each turn.
    """

    name = "unrated"
    forms = ()

    def __init__(self, gamma: float = GAMMA) -> None:
        super().__init__(gamma, outcomes=True)

    def fit(self, corpus: Corpus) -> Self:
        super().fit(corpus).ratings_used = 0
        return self

    def check_ratings(self, corpus: Corpus) -> None:
        """It needs none."""

    def infer(self, corpus: Corpus, design: Design) -> Belief:
        usual, (centres, scales) = design.features.usual, design.scaling
        root = 1e-6 * np.eye(len(usual))
        return Belief(
            Posterior(usual * scales, root, 1.0, np.zeros(0)), 1.0, float(usual @ centres)
        )
