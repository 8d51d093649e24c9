"""What a task is to the simulator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from dialgym.tracking.view import View

#: Every task's counts begin with these two.
TURNS, SUCCESS = range(2)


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
        draw_taste: Draws the weights of one taste from the task's family.
        held_out_costs: The range of what one held-out count costs, in a taste that minds it.
    """

    view: View
    draw_goal: Callable[..., None]
    reply: Callable[..., int]
    counts: tuple[str, ...]
    running: tuple[str, ...]
    count_turn: Callable[..., None]
    count_ending: Callable[..., None]
    score: Mapping[str, float] = field(hash=False)
    paid_by_turn: tuple[str, ...]
    draw_taste: Callable[[np.random.Generator], dict[str, float]]
    held_out_costs: tuple[float, float]
