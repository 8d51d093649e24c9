"""A random sample that may stop at any answer, and that new dialogues may join.

It is priority sampling (Duffield, Lund and Thorup, 2007). A dialogue of weight w draws u from
(0, 1), and the queue runs from the least key u / w upwards. Each answer records a threshold: the
key that is next. With T the highest threshold since a dialogue joined, and all other keys as they
are, it is reached just when its own key is below T. So its chance is

    π = min(1, w · T).

If the rater skips some, the chance of a rating is π · r, for the share r that was not skipped.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Floats
from dialgym.experiments.estimation.means import Means, Sample
from dialgym.experiments.statistics import Estimate


class Pool(NamedTuple):
    """Three numbers for each dialogue that has joined the queue. They never change.

    Attributes:
        guesses: The rating that a model predicted when the dialogue joined.
    """

    guesses: Floats
    weights: Floats
    keys: Floats


class Answer(NamedTuple):
    """A dialogue that the queue showed, and that was rated or skipped.

    Attributes:
        among: How many dialogues had joined when it was shown.
        threshold: The least key of those among them that were still waiting.
    """

    dialogue: int
    among: int
    threshold: float


class PrioritySample:
    """The queue at one moment.

    Args:
        answers: Oldest first.
        ratings: By dialogue. One that was rated outside the queue is not shown again, and its
            rating counts once the queue has passed its key.
    """

    def __init__(self, pool: Pool, answers: Sequence[Answer], ratings: Mapping[int, int]) -> None:
        self.pool, self.answers, self.ratings = pool, answers, ratings
        self.done = {*ratings, *(answer.dialogue for answer in answers)}
        self._waiting = pool.keys.copy()
        self._waiting[[dialogue for dialogue in self.done if dialogue < len(pool.keys)]] = np.inf

    def head(self) -> int | None:
        """The dialogue to show next, if any is waiting."""
        return int(self._waiting.argmin()) if np.isfinite(self._waiting).any() else None

    def answer(self, dialogue: int, among: int) -> Answer:
        """The answer to record. If it is not about the head of the queue, it is not yet reached."""
        others = np.delete(self._waiting[:among], dialogue)
        return Answer(dialogue, among, float(others.min(initial=np.inf)))

    def thresholds(self) -> Floats:
        """T, for the dialogues that had joined by the last answer. Later ones had no chance yet."""
        if self.head() is None:
            return self._waiting
        highest = np.zeros(max((answer.among for answer in self.answers), default=0))
        for _, among, threshold in self.answers:
            highest[among - 1] = max(highest[among - 1], threshold)
        return np.maximum.accumulate(highest[::-1])[::-1]

    def chances(self) -> dict[int, float]:
        """π, for each dialogue that the queue has reached."""
        t = self.thresholds()
        reached = np.flatnonzero(self.pool.keys[: len(t)] < t)
        pi = np.minimum(1, self.pool.weights[reached] * t[reached])
        return dict(zip(reached.tolist(), pi.tolist(), strict=True))

    def chances_of_ratings(self) -> dict[int, float]:
        """π · r, for each of those that has a rating."""
        pi = self.chances()
        rated = [dialogue for dialogue in pi if dialogue in self.ratings]
        return {dialogue: pi[dialogue] * len(rated) / len(pi) for dialogue in rated}

    def estimate(self, scale: tuple[int, int]) -> tuple[Estimate | None, int, int]:
        """The mean rating, the number of ratings behind it, and of dialogues that it speaks of."""
        drawn, size = self.chances_of_ratings(), len(self.thresholds())
        if not drawn:
            return None, 0, size
        dialogues, ratings = np.array([*drawn]), np.array([self.ratings[d] for d in drawn], float)
        guesses = self.pool.guesses[:size]
        sample = Sample(dialogues, ratings, np.array([*drawn.values()]), guesses[dialogues])
        means = Means(guesses, sample, np.arange(size), np.zeros(size, np.int64), scale)
        return means.mean(), len(drawn), size
