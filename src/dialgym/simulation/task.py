"""What a task is to the simulator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dialgym.simulation import channel
from dialgym.simulation.mind import MIND
from dialgym.tracking.view import View

#: Every task's counts begin with these two.
TURNS, SUCCESS = range(2)
#: A task of several parts keeps one of these for each, in its mind's `verdicts`.
UNWANTED, FAILED, DONE = range(3)


class Complaint(NamedTuple):
    """Something that a rater may mind most.

    Attributes:
        share: Of all raters.
        costs: The least and the most that one count costs them. Between these it is log-uniform.
        bend: One in three of them has the first of these terms replaced by the second, which is
            not linear, at this multiple of its weight.
    """

    share: float
    costs: tuple[float, float]
    bend: tuple[str, str, float]


@dataclass(frozen=True)
class DialogueTask:
    """A task's actions and observations, its ending and its score.

    The turn is compiled for each task on its own, with the task's `inlined` functions built in.

    Attributes:
        draw_goal: (mind, wishes, user, catalogue) Makes a new caller.
        reply: (rule, mind, wishes, user, catalogue, state, system, said) Writes the answer to the
            system turn just noted, and returns its length, or -1 if there is none. It ends the
            call by setting `mind.gone`.
        counts: What a score can weigh.
        running: Those of the counts that grow turn by turn. The rest are known at the end.
        count_turn: (state, mind, counts) Adds the last turn to the running counts.
        count_ending: (slots, mind, wishes, catalogue, counts) Sets the rest.
        score: The weights of the score where no taste is given.
        paid_by_turn: Those of its terms that are paid as they arise.
        usual_costs: The range of each cost that every numbered taste draws anew.
        complaints: What else such a taste may mind.
        held_out_costs: The range of what one held-out count costs, in a taste that minds it.
        mind: The type of a caller's hidden state.
        transmit: Takes what `reply` wrote through the channel.
    """

    view: View
    draw_goal: Callable[..., object]
    reply: Callable[..., int]
    counts: tuple[str, ...]
    running: tuple[str, ...]
    count_turn: Callable[..., None]
    count_ending: Callable[..., None]
    score: Mapping[str, float] = field(hash=False)
    paid_by_turn: tuple[str, ...]
    usual_costs: Mapping[str, tuple[float, float]] = field(hash=False)
    complaints: Mapping[str, Complaint] = field(hash=False)
    held_out_costs: tuple[float, float]
    mind: np.dtype[np.void] = MIND
    transmit: Callable[..., int] = channel.transmit
