"""Judges: what each on-line reward makes of a finished dialogue, in a single or vector env."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.errors import DialgymError
from dialgym.rewards.model import check_gamma
from dialgym.rewards.online.active import ActiveLearner, Corrections
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.rewards.online.recurrent import SuccessRNN
from dialgym.rewards.raters import Rater, SimulatedRater, succeeded
from dialgym.simulation.turn import SUCCESS_REWARD


class Verdict(NamedTuple):
    """A judge's findings, which the ending's `info` holds under these names."""

    dialogue: int  # Its number, in order of ending.
    bonus: float  # Added to the last turn's reward.
    probability: float  # Of success, as judged.
    queried: bool  # Whether the rater was asked about it.
    queries: int  # How often the rater has been asked so far.
    discard: bool  # An agent that can should not learn from it.


class Judge(ABC):
    """Gives a verdict on each dialogue that ends, and keeps count of its questions."""

    def __init__(self, rater: Rater | str, seed: int | None) -> None:
        self.rater = SimulatedRater(rater, seed) if isinstance(rater, str) else rater
        if not callable(self.rater):
            raise DialgymError(f"a rater is a name or a function of info, not {rater!r}")
        self.dialogues = self.queries = 0

    @abstractmethod
    def weigh(self, states: Array, actions: Ints, info: Mapping[str, Any]) -> tuple[float, float]:
        """The bonus, and the probability of success: NaN if the dialogue could not be judged."""

    def __call__(self, states: Array, actions: Ints, info: Mapping[str, Any]) -> Verdict:
        asked = self.queries
        bonus, probability = self.weigh(states, actions, info)
        self.dialogues += 1
        queried, discard = self.queries > asked, math.isnan(probability)
        return Verdict(self.dialogues - 1, bonus, probability, queried, self.queries, discard)

    def corrections(self) -> Corrections | None:
        """What is owed on earlier dialogues since the last call, if it has changed its mind."""
        return None

    def ask(self, states: Array, actions: Ints, info: Mapping[str, Any]) -> float | None:
        self.queries += 1
        return self.rater({**info, "states": states, "actions": actions})


class RatingJudge(Judge):
    """Pays for the rating itself; if `agreed`, only where the simulator's verdict is the same."""

    def __init__(self, rater: Rater | str, seed: int | None, agreed: bool) -> None:
        super().__init__(rater, seed)
        self.agreed = agreed
        self._kept, self._successes = 0, 0.0

    def weigh(self, states: Array, actions: Ints, info: Mapping[str, Any]) -> tuple[float, float]:
        rating = self.ask(states, actions, info)
        if rating not in (None, 0, 1):
            raise DialgymError(f"a rating must be True, False or None, not {rating!r}")
        if rating is None or (self.agreed and rating != succeeded(info)):
            # The usual bonus teaches least to an agent that cannot discard.
            return SUCCESS_REWARD * (self._successes + 0.5) / (self._kept + 1), math.nan
        self._kept += 1
        self._successes += float(rating)
        return SUCCESS_REWARD * float(rating), float(rating)


class RNNJudge(Judge):
    """Pays for the success that a trained network sees, and asks nobody."""

    def __init__(self, layout: Layout, network: SuccessRNN) -> None:
        super().__init__(_decline, None)
        network.fitted_layout.check_fits(layout, "this success RNN")
        self.network = network

    def weigh(self, states: Array, actions: Ints, info: Mapping[str, Any]) -> tuple[float, float]:
        probability = self.network.probability(states, actions)
        return SUCCESS_REWARD * (probability > 0.5), probability


class ActiveJudge(Judge):
    """Pays what a learner believes, and asks when it wants a rating."""

    def __init__(
        self, layout: Layout, rater: Rater | str, learner: ActiveLearner | None, seed: int | None
    ) -> None:
        super().__init__(rater, seed)
        self.learner = learner or frugal_learner(layout)

    def __call__(self, states: Array, actions: Ints, info: Mapping[str, Any]) -> Verdict:
        self.dialogues = self.learner.dialogues  # It may have judged elsewhere, too.
        return super().__call__(states, actions, info)

    def weigh(self, states: Array, actions: Ints, info: Mapping[str, Any]) -> tuple[float, float]:
        learner = self.learner
        number = learner.add(states, actions)
        if learner.wants_rating(number) and (rating := self.ask(states, actions, info)) is not None:
            learner.rate(number, rating)
        return learner.pay(number), learner.probability(number)

    def corrections(self) -> Corrections | None:
        return self.learner.corrections()


def _decline(info: Mapping[str, Any]) -> None:
    return None


class Shaper:
    """Follows some dialogues with a `SuccessRNN`, and pays each turn's change of potential."""

    def __init__(self, layout: Layout, network: SuccessRNN, gamma: float, count: int) -> None:
        network.fitted_layout.check_fits(layout, "this success RNN")
        self.network, self.gamma = network, check_gamma(gamma)
        self._memory = np.zeros((count, 2, network.settings["hidden"]))
        self._turns = np.zeros(count, np.int64)
        self._potentials: Floats = np.zeros(count)

    def __call__(self, actions: Ints, reached: Array, terminated: Bools) -> Floats:
        self._turns += 1
        after = self.network.advance(self._memory, actions, reached, self._turns) * ~terminated
        before, self._potentials = self._potentials, after
        return self.gamma * after - before

    def forget(self, rows: Bools | slice) -> None:
        self._memory[rows] = self._turns[rows] = self._potentials[rows] = 0
