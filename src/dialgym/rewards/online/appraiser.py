"""A fit of `frugal`, boiled down to what judges a dialogue in one compiled call."""

import math
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Floats
from dialgym.compiled import kernel, summing
from dialgym.errors import DialgymError
from dialgym.rewards.features.dialogue import Scaling
from dialgym.rewards.features.outcomes import SUCCESS
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.inference.ratings import Appraisal, Belief
from dialgym.simulation.turn import SUCCESS_REWARD, TURN_REWARD

# What is read off a dialogue's vector. The squares of the rest add up to the latent's variance.
_CHANCE, _ENDING, _COSTS, _TURNS, _FAILING, _LATENT, _DOUBTS = range(7)
# What a failure costs at least, and a success is worth, in the mean costs of so many successes.
_LEAST_FAILURE, _LEAST_SUCCESS, _SUCCESSES = 2.0, 3.0, 50
_LEAST_COST = 0.002  # Of a turn, as a share of the spread of scores.


class Appraiser(NamedTuple):
    """Readings that are linear in a dialogue's vector [D].

    Attributes:
        readers: [readings, D + 1] The weights of each, and then its constant.
        steps: The intercepts of ordinal ratings, from the top step down; none for numbers.
    """

    readers: Floats
    steps: Floats

    @classmethod
    def unrated(cls, features: StepFeatures | None, size: int, verdict: float) -> "Appraiser":
        """Before ratings can tell dialogues apart: the outcomes' usual weights, if there are any.

        Args:
            verdict: How good the ratings so far were, from 0 to 1. Below ½ it discounts success,
                or a policy that fails while looking good would never be corrected.
        """
        readers = np.zeros((_DOUBTS + 1, size + 1))
        readers[[_CHANCE, _DOUBTS], -1] = verdict, 1.0
        if features and len(features.outcomes.names):
            weights, trust = features.usual, min(2 * verdict, 1)
            weights[features.outcomes.place(SUCCESS)] *= trust
            _read_score(readers, features, weights, np.zeros(size))
            readers[_CHANCE] *= trust
        return cls(readers, np.zeros(0))

    @classmethod
    def fitted(
        cls,
        features: StepFeatures | None,
        scaling: Scaling,
        belief: Belief,
        ratings: Floats,
        rated: Floats,
    ) -> "Appraiser":
        """From a belief about scaled features, the ratings' range, and the rated vectors [n, D]."""
        (posterior, unit, level, ordinal, _), (centres, scales) = belief, scaling
        size, known = len(scales), len(features.outcomes.names) if features else 0
        # Where there are outcomes, a rating is worth having for what it says of their weights.
        watched, weights = known or size, posterior.mean[:size] / scales
        readers = np.zeros((_DOUBTS + watched, size + 1))
        readers[_LATENT] = *weights, -weights @ centres
        root = np.linalg.qr(posterior.root[:watched].T, mode="r") / scales[:watched]
        readers[_DOUBTS:, :watched], readers[_DOUBTS:, -1] = root, -root @ rated.mean(0)[:watched]
        if features and known:
            to_score = features.outcomes.spread / posterior.unit
            _read_score(readers, features, weights * to_score, centres)
        else:
            readers[_CHANCE] = readers[_LATENT] * unit / np.ptp(ratings)
            readers[_CHANCE, -1] += (level - ratings.min()) / np.ptp(ratings)
        if ordinal:
            return cls(readers, posterior.mean[size:])
        readers[_LATENT:] /= math.sqrt(posterior.noise)
        return cls(readers, np.zeros(0))

    def guarding(self, features: StepFeatures | None, history: Floats) -> "Appraiser":
        """So that giving up cannot pay, judging by these dialogues' vectors [n, D].

        A policy that has met few successes would learn to fail cheaply, by driving callers away.
        So a failure costs a multiple of what the latest successes did, and a success is worth a
        multiple of it. Until there is a success, the dearest dialogue stands in for one.
        """
        if features is None or (success := features.outcomes.place(SUCCESS)) is None:
            return self
        readers = self.readers.copy()
        costs = history @ readers[_COSTS, :-1]
        served = costs[history[:, success] > 0.5][-_SUCCESSES:]
        usual = min(served.mean() if len(served) else costs.min(), 0.0)
        readers[_FAILING, -1] = _LEAST_FAILURE * usual
        least = -_LEAST_SUCCESS * usual / SUCCESS_REWARD
        readers[_ENDING, success] = max(readers[_ENDING, success], least)
        return self._replace(readers=readers)

    def __call__(self, points: Floats, success_reward: float) -> Floats:
        if points.shape[1] + 1 != self.readers.shape[1] or len(self.readers) < _DOUBTS:
            raise DialgymError("this learner's earlier dialogues had another layout or embedding")
        appraisals = np.empty((len(points), len(Appraisal._fields)))
        _appraise(self.readers, self.steps, float(success_reward), points, appraisals)
        return appraisals


def _read_score(readers: Floats, features: StepFeatures, weights: Floats, centres: Floats) -> None:
    """Fill in the readers that pay these weights [D], which are in the units of the score."""
    outcomes, spread = features.outcomes, features.outcomes.spread.item()
    success, remainder = outcomes.place(SUCCESS), np.arange(len(weights)) >= len(outcomes.names)
    # What the ratings show beyond the outcomes corrects the estimate of success.
    correction = weights * remainder / np.maximum(weights[success], spread)
    readers[_CHANCE] = *correction, -correction @ centres
    readers[_CHANCE, success] = 1.0
    readers[_ENDING, :-1] = weights * features.progress / SUCCESS_REWARD
    readers[_COSTS, :-1] = weights * ~features.progress
    readers[_COSTS, features.turns] += _LEAST_COST * spread
    readers[_TURNS, features.turns] = -TURN_REWARD - _LEAST_COST * spread


@kernel
def _appraise(
    readers: Floats, steps: Floats, success_reward: float, points: Floats, appraisals: Floats
) -> None:
    """With p the chance of success, c ≤ 0 the costs and f what a failure costs at least,

        return = ending + c + (1 − p)·min(f − c, 0)

    A rating tells ½·log₂(1 + I·v) bits about a latent of variance v.

    Its Fisher information I is 1 for a number, as the latent is in units of the noise. For an
    ordinal rating it is Σ_d P(step d is reached)·p_d·(1 − p_d), where p_d is the chance to stop.
    """
    for row in range(len(points)):
        x, variance = points[row], 0.0
        for k in range(_DOUBTS, len(readers)):
            variance += _read(readers[k], x) ** 2
        mean, moderation = _read(readers[_LATENT], x), 1 / math.sqrt(1 + math.pi * variance / 8)
        information, reached, place = 1.0 * (len(steps) == 0), 1.0, 1.0
        for intercept in steps:
            # The chance is averaged over the latent's doubt, by MacKay's approximation.
            stop = 1 / (1 + math.exp(-(mean + intercept) * moderation))
            information, reached = information + reached * stop * (1 - stop), reached * (1 - stop)
            place -= reached / len(steps)
        chance, turns = min(max(_read(readers[_CHANCE], x), 0.0), 1.0), _read(readers[_TURNS], x)
        if turns:  # These have been charged already. None may earn anything, or stalling would pay.
            costs = min(_read(readers[_COSTS], x), 0.0)
            costs += (1 - chance) * min(readers[_FAILING, -1] - costs, 0.0)
            bonus = success_reward * _read(readers[_ENDING], x) + costs + turns
        else:  # There are no outcomes, and the rating's expected place stands in for success.
            chance = place if len(steps) else chance
            bonus = success_reward * chance
        bits = math.log2(1 + information * variance) / 2
        for column, value in enumerate((chance, bonus, mean, variance, bits)):
            appraisals[row, column] = value


@summing
def _read(reader: Floats, point: Floats) -> float:
    total = reader[len(point)]
    for k in range(len(point)):
        total += reader[k] * point[k]
    return float(total)
