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

from dialgym.arrays import Floats, Ints
from dialgym.experiments.estimation.means import Means, Sample
from dialgym.experiments.statistics import Estimate

_ENOUGH_RATINGS = 10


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
        """π · r, for each of those that has a rating. One that was never shown was not skipped."""
        pi, shown = self.chances(), {answer.dialogue for answer in self.answers}
        rated = pi.keys() & self.ratings.keys()
        answered = len(rated & shown)
        r = answered / max(answered + len(pi) - len(rated), 1)
        return {d: pi[d] * (r if d in shown else 1) for d in sorted(rated)}

    def estimate(self, scale: tuple[int, int]) -> tuple[Estimate | None, int, int]:
        """The mean rating, the number of ratings behind it, and of dialogues that it speaks of."""
        if not (drawn := self.chances_of_ratings()):
            return None, 0, 0
        dialogues, chances = np.array([*drawn]), np.array([*drawn.values()])
        size = self._well_sampled(dialogues, 1 / chances)
        dialogues, chances = dialogues[dialogues < size], chances[dialogues < size]
        ratings, guesses = np.array([self.ratings[d] for d in dialogues], float), self.pool.guesses
        sample = Sample(dialogues, ratings, chances, guesses[dialogues])
        means = Means(guesses[:size], sample, np.arange(size), np.zeros(size, np.int64), scale)
        return means.mean(), len(dialogues), size

    def _well_sampled(self, dialogues: Ints, counts: Floats) -> int:
        """How many of the first dialogues to speak of: not a crowd of new ones with two ratings.

        Ratings that count c = 1 / π times are worth (Σ c)² / Σ c² equal ones (Kish, 1965).
        """
        sizes = np.unique([len(self.thresholds()), *(answer.among for answer in self.answers)])
        sizes = sizes[sizes > dialogues[0]]
        worth = (counts.cumsum() ** 2 / (counts**2).cumsum())[np.searchsorted(dialogues, sizes) - 1]
        return int(sizes[worth >= min(_ENOUGH_RATINGS, worth.max())][-1])
