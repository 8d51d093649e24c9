"""A Bradley–Terry reward: learnt from which of two dialogues was better."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Floats, Ints, offsets_of
from dialgym.corpus import Corpus, Votes
from dialgym.errors import DialgymError
from dialgym.rewards.bayesian import number_raters, rating_scale
from dialgym.rewards.features import Features
from dialgym.rewards.linear import LEAST_RATINGS, Belief, LinearReward
from dialgym.rewards.regression import Problem, regress

_MOST_PARTNERS, _ENOUGH_PAIRS = 8, 20_000


class Preference(LinearReward):
    """The chance that one dialogue beats another is the logistic of their scores' difference.

    Without pairs of its own, it compares dialogues that the same rater rated, so it does not matter
    how each rater uses the scale. It has `Bayesian`'s terms and shrinkage.
    """

    name = "preference"
    _pairs: Ints | None = None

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

    def infer(self, corpus: Corpus, features: Features) -> Belief:
        votes, steps = corpus.votes, corpus.require_steps()
        if self._pairs is None:
            dialogues, (pairs, worth) = votes.dialogues, pairs_within_raters(votes)
        else:
            dialogues, places = np.unique(self._pairs, return_inverse=True)
            pairs, worth = places.reshape(-1, 2), np.ones(len(self._pairs))
        if len(pairs) < LEAST_RATINGS:
            raise DialgymError(
                f"too few pairs to learn from: {len(pairs)}, where the preference reward needs "
                f"{LEAST_RATINGS}; a pair is two dialogues that one rater judged differently"
            )
        design = features.design(steps, dialogues)
        differences = design[pairs[:, 0]]
        differences -= design[pairs[:, 1]]
        won, nobody = np.ones(len(pairs)), np.full(len(pairs), -1)
        posterior = regress(
            Problem(differences, won, True, nobody, worth),
            features.cautious_prior(differences, won),
        )
        if self._pairs is not None:
            return Belief(posterior)
        scores = design @ posterior.mean.astype(np.float32)
        return Belief(posterior, *rating_scale(scores, votes.values))


def pairs_within_raters(votes: Votes) -> tuple[Ints, Floats]:
    """Pairs [n, 2] of one rater's unequal votes, the higher first, and what each is worth.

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
    pairs[gaps < 0] = pairs[gaps < 0, ::-1]
    worth = (1 - 1 / size[vote]) / np.minimum(size[vote] - 1, partners)
    return pairs[gaps != 0], worth[gaps != 0]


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
