"""The default reward: Bayesian regression on generic features, for any kind of rating."""

from typing import Literal

import numpy as np

from dialgym.arrays import Array, Floats, Ints, group_of_rows, offsets_of, place_in_group
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError, check_choice
from dialgym.rewards.features.standardised import Features
from dialgym.rewards.inference.regression import NONE, Prior, Problem, regress
from dialgym.rewards.model import GAMMA
from dialgym.rewards.offline.linear import Belief, LinearReward

Scale = Literal["auto", "numeric", "ordinal"]

MOST_LEVELS = 11


class Bayesian(LinearReward):
    """A posterior over rewards, with shrinkage and each rater's bias learnt from the ratings.

    Its terms are derived from the corpus's states and actions: where a dialogue ends, how long it
    takes, which actions it uses, what the system sees on the way, and what each action changes.

    Args:
        gamma: The agent's discount.
        scale: "numeric"; "ordinal", which trusts only the order of the ratings and covers yes/no
            too; or "auto", which is ordinal for whole numbers within 10 of each other, and for any
            two values.
        cautious: Until ratings say otherwise, presume that the corpus's dialogues move towards
            better states, and that actions which it seldom tries cost more.
    """

    name = "bayesian"

    def __init__(self, gamma: float = GAMMA, scale: Scale = "auto", cautious: bool = True) -> None:
        super().__init__(gamma)
        check_choice("scale", scale, ("auto", "numeric", "ordinal"))
        check_choice("cautious", cautious, (True, False))
        self.scale, self.cautious = scale, cautious

    def infer(self, corpus: Corpus, features: Features) -> Belief:
        votes, steps = corpus.votes, corpus.require_steps()
        design, raters = features.design(steps, votes.dialogues), number_raters(votes.raters)
        levels, ranks = np.unique(votes.values, return_inverse=True)
        merits = votes.values - votes.values.mean()
        prior = features.cautious_prior(design, merits) if self.cautious else features.prior
        if not self._is_ordinal(levels):
            return infer_numeric(design, votes.values, raters, prior)
        problem = _ordinal_problem(design, ranks, raters)
        posterior = regress(problem, prior)
        scores = design @ posterior.mean[: design.shape[1]].astype(np.float32)
        return Belief(posterior, *rating_scale(scores, votes.values))

    def _is_ordinal(self, levels: Floats) -> bool:
        if self.scale == "ordinal" and len(levels) > MOST_LEVELS:
            raise DialgymError(
                f"ordinal ratings have at most {MOST_LEVELS} steps, but these have {len(levels)}"
            )
        whole = bool(np.ptp(levels) < MOST_LEVELS and (levels == levels.round()).all())
        return self.scale == "ordinal" or (self.scale == "auto" and (len(levels) == 2 or whole))


def number_raters(names: Array) -> Ints:
    """A number for each rater; `NONE` where nobody knows who rated, or one person rated all."""
    numbers: dict[str, int] = {"": NONE}
    found = np.array([numbers.setdefault(name, len(numbers) - 1) for name in names], np.int64)
    return found if np.ptp(found) else np.full(len(found), NONE)


def infer_numeric(design: Floats, ratings: Floats, raters: Ints, prior: Prior) -> Belief:
    """Regress ratings that are numbers."""
    mean, spread = float(ratings.mean()), float(ratings.std())
    problem = Problem.plain(design, (ratings - mean) / spread, binary=False)
    posterior = regress(problem._replace(raters=raters), prior)
    return Belief(posterior, spread, mean + spread * float(posterior.mean[-1]))


def rating_scale(scores: Floats, ratings: Floats) -> tuple[float, float]:
    """The unit and level that put scores on the ratings' scale, by least squares."""
    deviations = scores.astype(np.float64) - scores.mean()
    # Where scores explain next to nothing, they stay small and keep their sign.
    unit = max(deviations @ ratings / (deviations @ deviations + 1), 0.01 * ratings.std())
    return float(unit), float(ratings.mean() - unit * scores.mean())


def _ordinal_problem(design: Floats, ranks: Ints, raters: Ints) -> Problem:
    """Tutz's sequential model: from the top step down, the rater stops here or goes lower.

    Each such decision is one row of a logistic regression, with an intercept for its step.
    """
    top = ranks.max()
    offsets = offsets_of(np.minimum(top - ranks + 1, top))
    votes, depths = group_of_rows(offsets), place_in_group(offsets)
    stopped = (top - depths == ranks[votes]).astype(np.float64)
    return Problem(design, True, votes, stopped, depths, raters[votes], np.ones(len(votes)))
