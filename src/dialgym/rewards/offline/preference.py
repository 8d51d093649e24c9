"""A Bradley–Terry reward: learnt from which of two dialogues was better."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from dialgym.arrays import Floats, Ints, offsets_of
from dialgym.corpus import Corpus, Votes
from dialgym.errors import DialgymError
from dialgym.rewards.inference.ratings import Belief, number_raters, on_rating_scale
from dialgym.rewards.inference.regression import NONE, Prior, Problem, regress
from dialgym.rewards.offline.design import Design
from dialgym.rewards.offline.linear import LEAST_RATINGS, LinearReward
from dialgym.threads import one_thread

_MOST_PARTNERS, _ENOUGH_PAIRS = 8, 20_000
_LOG_ODDS_OF_A_DEVIATION = 3.0


class Preference(LinearReward):
    """Dialogue a beats b with the chance expit(w·x_a − w·x_b) (Bradley and Terry 1952).

    Without pairs of its own, it compares dialogues that the same rater rated, so it does not matter
    how each rater uses the scale. It has `Bayesian`'s generic terms and their shrinkage.

    Args:
        outcomes: Compare `Bayesian`'s outcomes instead, where the corpus has any.
    """

    name = "preference"
    _pairs: Ints | None = None

    @one_thread()
    def fit(self, corpus: Corpus, pairs: ArrayLike | None = None) -> Self:
        """Learn from `pairs` [n, 2] of positions, the better first; or else from the ratings.

        Given pairs, rewards are in log odds, and the corpus's ratings are not read.
        """
        self._pairs = None if pairs is None else _checked(pairs, len(corpus))
        try:
            return super().fit(corpus)
        finally:
            del self._pairs

    def check_ratings(self, corpus: Corpus) -> None:
        if self._pairs is None:
            super().check_ratings(corpus)

    def infer(self, corpus: Corpus, design: Design) -> Belief:
        votes = corpus.votes
        if self._pairs is None:
            dialogues, (pairs, won, worth) = votes.dialogues, pairs_within_raters(votes)
        else:
            dialogues, places = np.unique(self._pairs, return_inverse=True)
            pairs, (won, worth) = places.reshape(-1, 2), np.ones((2, len(self._pairs)))
        if (decided := np.count_nonzero(won != 0.5)) < LEAST_RATINGS:
            raise DialgymError(
                f"too few pairs to learn from: {decided}, where the preference reward needs "
                f"{LEAST_RATINGS}; a pair is two dialogues that one rater judged differently"
            )
        rows = design.rows(corpus, dialogues)
        differences = rows[pairs[:, 0]]
        differences -= rows[pairs[:, 1]]
        none = np.full(len(pairs), NONE)
        problem = Problem(differences, True, np.arange(len(pairs)), won, none, none, worth)
        has_outcomes = len(design.features.outcomes.names) > 0
        posterior = regress(problem, Prior.ridge(rows.shape[1]) if has_outcomes else design.prior)
        if self._pairs is not None:
            return Belief(posterior)
        return on_rating_scale(posterior, rows, votes.values)


def pairs_within_raters(votes: Votes) -> tuple[Ints, Floats, Floats]:
    """Pairs [n, 2] of one rater's votes, the first one's share of the win, and each pair's worth.

    A win is shared by the size of the gap in that rater's own standard deviations: on order alone,
    many sure little gaps (one turn shorter) would outweigh the few that matter (success).

    A vote meets a few others at most, so pairs grow no faster than votes. They overlap, and so
    together count as one observation for each vote. Unnamed raters count as one.
    """
    raters = number_raters(votes.raters) + 1
    shuffled = np.random.default_rng(0).permutation(len(raters))
    order = shuffled[np.argsort(raters[shuffled], kind="stable")]
    sizes = np.bincount(raters)
    start, size = offsets_of(sizes)[raters[order]], sizes[raters[order]]
    partners = np.clip(_ENOUGH_PAIRS // len(order), 1, _MOST_PARTNERS)
    # Each rater's votes stand in a ring, and each meets the next few.
    vote, ahead = np.nonzero(np.arange(1, partners + 1) < size[:, None])
    other = start[vote] + (vote - start[vote] + ahead + 1) % size[vote]
    pairs = np.column_stack([order[vote], order[other]])
    gaps = votes.values[pairs[:, 0]] - votes.values[pairs[:, 1]]
    means = np.bincount(raters, votes.values) / np.maximum(sizes, 1)
    squares = np.bincount(raters, (votes.values - means[raters]) ** 2)
    spreads = np.sqrt(squares / np.maximum(sizes - 1, 1))[raters[pairs[:, 0]]]
    won = expit(_LOG_ODDS_OF_A_DEVIATION * gaps / np.maximum(spreads, 1e-12))
    return pairs, won, (1 - 1 / size[vote]) / np.minimum(size[vote] - 1, partners)


def _checked(pairs: ArrayLike, dialogues: int) -> Ints:
    found = np.asarray(pairs)
    if found.ndim != 2 or found.shape[1] != 2 or found.dtype.kind not in "iu":
        raise DialgymError("pairs must be rows of two positions in the corpus: (better, worse)")
    wrong = ((found < 0) | (found >= dialogues)).any(axis=1) | (found[:, 0] == found[:, 1])
    if wrong.any():
        raise DialgymError(
            f"pair {wrong.argmax()} is {found[wrong.argmax()].tolist()}, but must be two "
            f"different positions below {dialogues}"
        )
    return found
