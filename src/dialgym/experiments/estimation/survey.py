"""A corpus as a population: which dialogues to draw from it, and what to expect of the rest."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus, Votes
from dialgym.errors import DialgymError, check_count
from dialgym.experiments.estimation.sampling import draw, weights
from dialgym.rewards.calibration import Calibration
from dialgym.rewards.features.dialogue import fixed_sample, main_directions
from dialgym.rewards.features.transcripts import TranscriptFeatures
from dialgym.rewards.offline.linear import LEAST_RATINGS
from dialgym.rewards.offline.reader import Reader

_DIRECTIONS, _SAMPLED, _NEIGHBOURS = 12, 5000, 6


class Forecast(NamedTuple):
    """For each dialogue, a rating predicted without its own, and how far it may be off."""

    predicted: Floats
    doubts: Floats


class Draw(NamedTuple):
    """Dialogues to rate with their chances, and the earlier votes with their new chances."""

    picks: Ints
    chances: Floats
    votes: Votes


class Survey:
    """Reads a corpus's transcripts once, for any number of draws and estimates.

    The methods take the same corpus again, with whichever ratings it has by then.

    Attributes:
        places: [dialogues, directions] Alike dialogues lie near one another.
        strangeness: How unsure each dialogue's rating is before any has been given.
    """

    def __init__(self, corpus: Corpus, features: TranscriptFeatures | None) -> None:
        self.features, count = features, len(corpus)
        self.places: Floats = np.zeros((count, 0))
        self.strangeness: Floats = np.ones(count)
        if features is not None:
            self._design = features.rows(corpus, np.arange(count))
            weighed = self._design * np.sqrt(features.prior.variances, dtype=np.float32)
            directions = main_directions(weighed[fixed_sample(count, _SAMPLED)], _DIRECTIONS)
            self.places, self.strangeness = weighed @ directions, np.linalg.norm(weighed, axis=1)

    def forecast(self, corpus: Corpus) -> Forecast:
        """With too few ratings to learn from, it predicts the same for all."""
        ratings = corpus.ratings[corpus.rated]
        if self.features is None or len(ratings) < LEAST_RATINGS or not np.ptp(ratings):
            return Forecast(np.zeros(len(corpus)), self.strangeness)
        rated = corpus.take(corpus.rated)
        rated = replace(rated, turns=replace(rated.require_turns(), ratings=None))
        reader, _, held_out = Reader.learn(self.features, rated.visible())
        scores = np.asarray(self._design @ reader.weights.astype(np.float32) + reader.level, float)
        scores[corpus.rated] = held_out
        doubts = self.strangeness * Calibration.of(held_out, ratings).doubts(scores)
        # The estimate finds its own slope, and a curve fitted to so few would only add noise.
        return Forecast(scores.clip(ratings.min(), ratings.max()), doubts)

    def draw(self, corpus: Corpus, count: int, groups: Ints, rng: np.random.Generator) -> Draw:
        """Draw unrated dialogues: evenly from each group and kind, and more of the doubtful."""
        check_count("the number of dialogues to draw", count)
        if count > (unrated := np.count_nonzero(~corpus.rated)):
            raise DialgymError(f"cannot draw {count:,} dialogues: only {unrated:,} are unrated")
        order = self._order[np.argsort(groups[self._order], kind="stable")]
        order = order[~corpus.rated[order]]
        sizes = weights(self.forecast(corpus).doubts)
        places, chances = draw((sizes / np.bincount(groups, sizes)[groups])[order], count, rng)
        votes, share = _in_two_rounds(corpus, count)
        return Draw(order[places], np.minimum(chances / share, 1), votes)

    @cached_property
    def _order(self) -> Ints:
        everything = np.arange(len(self.places))
        return _alike_together(self.places, everything) if self.places.size else everything


def represented(corpus: Corpus) -> Floats:
    """For how many dialogues each stands: 1 / its chance, or 0 if it is in no recorded sample."""
    votes, counts = corpus.votes, np.zeros(len(corpus))
    drawn = votes.chances > 0
    counts[votes.dialogues[drawn]] = 1 / votes.chances[drawn]
    return counts


def stands_for_all(counts: Floats) -> bool:
    """Whether a sample's `represented` counts add up to the corpus's size, within chance."""
    total, deviation = counts.sum(), np.sqrt(counts @ np.maximum(counts - 1, 0))
    return bool(abs(np.log(total / len(counts))) <= 3 * deviation / total + 0.01)


def _in_two_rounds(corpus: Corpus, count: int) -> tuple[Votes, float]:
    """The chances that make an earlier sample and a new one count as one (Des Raj, 1956).

    Each gives an unbiased mean: the new one, by taking all that is rated already as certain. They
    are mixed so that, with equal chances, all count alike. It also gives the new one's share.
    """
    counts, share = represented(corpus), 1.0
    earlier, size = np.count_nonzero(counts > 1), np.count_nonzero(counts != 1)
    if 0 < earlier < size and stands_for_all(counts):
        share = 1 - max(size / (earlier + count) - 1, 0) / (size / earlier - 1)
    chances = 1 / np.maximum(1 + (1 - share) * (counts - 1), 1)
    # A volunteer's vote beside a drawn one stays out of the sample.
    votes = corpus.votes
    left_out = (counts[votes.dialogues] > 0) & ~(votes.chances > 0)
    return replace(votes, chances=np.where(left_out, 0.0, chances[votes.dialogues])), share


def _alike_together(places: Floats, dialogues: Ints) -> Ints:
    """Halve the dialogues along their main direction, and each half in the same way."""
    if len(dialogues) <= _NEIGHBOURS:
        return dialogues
    along = places[dialogues] @ main_directions(places[dialogues], 1)[:, 0]
    halves = np.array_split(dialogues[np.argsort(along, kind="stable")], 2)
    return np.concatenate([_alike_together(places, half) for half in halves])
