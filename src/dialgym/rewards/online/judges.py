"""Judges, which say what a finished dialogue was worth, and the payer of their verdicts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, TypeAlias, TypedDict

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.compiled import bind, kernel
from dialgym.corpus import Layout
from dialgym.errors import DialgymError
from dialgym.rewards.model import BY_ROLE
from dialgym.rewards.online.active import ActiveLearner, Corrections
from dialgym.rewards.online.recurrent import SuccessRNN
from dialgym.rewards.payer import Payer, Step
from dialgym.rewards.raters import Rater, SimulatedRater, succeeded
from dialgym.simulation.turn import SUCCESS_REWARD, TURN_REWARD

#: Gives the ending's `info`. Few dialogues are asked about, so it is only made on demand.
Ending: TypeAlias = Callable[[], Mapping[str, Any]]

_FIRST_ROOM = 32  # In states for each dialogue. It doubles whenever one needs more.


class Verdict(TypedDict):
    """A judge's findings, which the ending's `info` holds under these names."""

    dialogue: int  # Its number, in order of ending.
    bonus: float  # Added to the last turn's reward.
    probability: float  # Of success, as judged.
    queried: bool  # Whether the rater was asked about it.
    queries: int  # How often the rater has been asked so far.
    discard: bool  # An agent that can should not learn from it.


class Judge(ABC):
    """Gives a verdict on each dialogue that ends, and keeps count of its questions.

    Attributes:
        layout: That which it was fitted to, if any.
    """

    layout: Layout | None = None

    def __init__(self, rater: Rater | str | None = None, seed: int | None = None) -> None:
        self.rater = SimulatedRater(rater, seed) if isinstance(rater, str) else rater
        if not (rater is None or callable(self.rater)):
            raise DialgymError(f"a rater is a name or a function of info, not {rater!r}")
        self.dialogues = self.queries = 0

    @abstractmethod
    def weigh(self, states: Array, actions: Ints, ending: Ending) -> tuple[float, float]:
        """The bonus, and the probability of success: NaN if the dialogue could not be judged.

        The T + 1 states and T actions are written over after the call.
        """

    def verdict(self, states: Array, actions: Ints, ending: Ending) -> Verdict:
        asked = self.queries
        bonus, probability = self.weigh(states, actions, ending)
        self.dialogues += 1
        return {
            "dialogue": self.dialogues - 1,
            "bonus": bonus,
            "probability": probability,
            "queried": self.queries > asked,
            "queries": self.queries,
            "discard": math.isnan(probability),
        }

    def corrections(self) -> Corrections | None:
        """What is owed on earlier dialogues since the last call, if it has changed its mind."""
        return None

    def ask(self, states: Array, actions: Ints, ending: Ending) -> float | None:
        if self.rater is None:
            return None
        self.queries += 1
        return self.rater({**ending(), "states": states.copy(), "actions": actions.copy()})


class RatingJudge(Judge):
    """Pays for the rating itself; if `agreed`, only where the simulator's verdict is the same."""

    def __init__(self, rater: Rater | str, seed: int | None, agreed: bool) -> None:
        super().__init__(rater, seed)
        self.agreed = agreed
        self._kept, self._successes = 0, 0.0

    def weigh(self, states: Array, actions: Ints, ending: Ending) -> tuple[float, float]:
        rating = self.ask(states, actions, ending)
        if rating not in (None, 0, 1):
            raise DialgymError(f"a rating must be True, False or None, not {rating!r}")
        if rating is None or (self.agreed and rating != succeeded(ending())):
            # The usual bonus teaches least to an agent that cannot discard.
            return SUCCESS_REWARD * (self._successes + 0.5) / (self._kept + 1), math.nan
        self._kept += 1
        self._successes += float(rating)
        return SUCCESS_REWARD * float(rating), float(rating)


class RNNJudge(Judge):
    """Pays for the success that a trained network sees, and asks nobody."""

    def __init__(self, network: SuccessRNN) -> None:
        super().__init__()
        self.network, self.layout = network, network.fitted_layout

    def weigh(self, states: Array, actions: Ints, ending: Ending) -> tuple[float, float]:
        probability = self.network.probability(states, actions)
        return SUCCESS_REWARD * (probability > 0.5), probability


class ActiveJudge(Judge):
    """Pays what a learner believes, and asks the rater, if any, when the learner wants to."""

    def __init__(
        self, learner: ActiveLearner, rater: Rater | str | None = None, seed: int | None = None
    ) -> None:
        super().__init__(rater, seed)
        self.learner, self.layout = learner, learner.layout

    def weigh(self, states: Array, actions: Ints, ending: Ending) -> tuple[float, float]:
        learner = self.learner
        self.dialogues = learner.dialogues  # It may have judged elsewhere, too.
        number = learner.add(states, actions)
        rating = self.ask(states, actions, ending) if learner.wants_rating(number) else None
        if rating is not None:
            learner.rate(number, rating)
        return learner.pay(number), learner.probability(number)

    def corrections(self) -> Corrections | None:
        return self.learner.corrections()


class JudgedPayer(Payer):
    """Pays −1 a turn, and a judge's bonus when a dialogue terminates.

    The ending's `info` gets the `Verdict`. A dialogue that is only truncated is not judged.
    """

    def __init__(self, judge: Judge) -> None:
        self.judge, self.layout = judge, judge.layout

    def corrections(self) -> Corrections | None:
        """What is owed on earlier dialogues since the last call, for an agent that can refit."""
        return self.judge.corrections()

    def open(self, step: Step) -> None:
        if self.layout and step.layout:
            self.layout.check_fits(step.layout, "this judge", BY_ROLE)
        self._states = np.repeat(step.before[:, None], _FIRST_ROOM, axis=1)
        self._actions = np.zeros((len(step), _FIRST_ROOM), np.int64)
        self._step, self._turn_rewards = step, np.full(len(step), TURN_REWARD)
        vars(self).pop("_note", None)

    @cached_property
    def _note(self) -> Callable[[], bool]:
        step, room = self._step, self._actions.shape[1]
        before, after = (seen.reshape(len(step), -1) for seen in (step.before, step.after))
        states = self._states.reshape(len(step), room, -1)
        return bind(_note_turn, states, self._actions, before, step.actions, after, step.times)

    def pay(self, step: Step) -> Floats:
        while not self._note():
            kept = self._states, self._actions
            self._states, self._actions = (np.hstack([half, half]) for half in kept)
            del self._note
        if not step.done_rows:
            return self._turn_rewards
        rewards, states, actions = self._turn_rewards.copy(), self._states, self._actions
        for row in step.done_rows:
            if step.ended[row]:
                turns, ending = step.times.item(row) + 1, partial(step.info, row)
                verdict = self.judge.verdict(states[row, : turns + 1], actions[row, :turns], ending)
                step.facts[row], rewards[row] = verdict, TURN_REWARD + verdict["bonus"]
        return rewards


@kernel
def _note_turn(
    states: Array, taken: Ints, before: Array, actions: Ints, after: Array, times: Ints
) -> bool:
    """Add a turn to the states [n, room, features] and the actions taken [n, room], if it fits."""
    for row in range(len(times)):
        time = times[row]
        if time + 1 >= taken.shape[1]:
            return False
        for k in range(after.shape[1] if time == 0 else 0):
            states[row, 0, k] = before[row, k]
        for k in range(after.shape[1]):
            states[row, time + 1, k] = after[row, k]
        taken[row, time] = actions[row]
    return True
