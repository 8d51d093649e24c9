"""Tastes: what a hidden rater makes of a dialogue's counts.

    score = sum over counts n of  a n + b n^2 + c [n > 0]

For the count "turns", the weights a, b and c are named "turns", "turns_squared" and "any_turns".
"""

import math
from collections.abc import Mapping
from numbers import Real
from typing import TypeAlias

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.compiled import inlined
from dialgym.errors import DialgymError, check_choice, check_count
from dialgym.simulation.held_out import HELD_OUT
from dialgym.simulation.task import DialogueTask

TasteLike: TypeAlias = int | Mapping[str, float] | None

#: Tastes below this number are for testing, and the rest for tuning.
FIRST_TUNING_TASTE = 1000
_GOLDEN = 0x9E3779B9
_SHAPES = ("{}", "{}_squared", "any_{}")
# The rows of a table of prices. The last is the part of the first that is paid turn by turn.
LINEAR, SQUARED, ANY, BY_TURN = range(4)


def weights_of(task: DialogueTask, taste: TasteLike) -> dict[str, float]:
    """The weights of whatever `taste=` accepts. Terms that are left out weigh nothing."""
    if taste is None:
        return dict(task.score)
    if isinstance(taste, Mapping):
        for name, weight in taste.items():
            if name not in _terms(task):
                check_choice("term of a taste", name, task.counts)
            if not (isinstance(weight, Real) and math.isfinite(weight)):
                raise DialgymError(f"the weight of {name!r} must be a number, not {weight!r}")
        return {name: float(weight) for name, weight in taste.items()}
    check_count("a taste that is not a mapping of weights", taste, least=0)
    return _draw_taste(task, int(taste))


def is_novel(number: int) -> bool:
    """Whether this taste minds the one thing that no tuning taste does."""
    return number < FIRST_TUNING_TASTE and number % 3 == 2


def mean_taste(task: DialogueTask, count: int = 200) -> dict[str, float]:
    """The mean weights of the first tuning tastes.

    A score is linear in its weights, and no caller acts on them. So a policy's score under this
    taste is its mean score over those tastes.
    """
    tastes = [weights_of(task, FIRST_TUNING_TASTE + number) for number in range(count)]
    terms = sorted({term for taste in tastes for term in taste})
    return {term: float(np.mean([taste.get(term, 0) for taste in tastes])) for term in terms}


def _draw_taste(task: DialogueTask, number: int) -> dict[str, float]:
    """A rater has one chief complaint, and minds one in three of the others a quarter as much."""
    random = np.random.Generator(np.random.PCG64(number))
    # Steps of the golden ratio give any run of numbers its fair share of each chief complaint.
    bounds = np.cumsum([complaint.share for complaint in task.complaints.values()])
    chief = [*task.complaints][np.searchsorted(bounds[:-1], number * _GOLDEN % 2**32 / 2**32)]
    costs = dict(task.usual_costs)
    for name, (_, (least, most), _) in task.complaints.items():
        if name == chief or random.random() < 1 / 3:
            costs[name] = (least, most) if name == chief else (least / 4, most / 4)
    if is_novel(number):
        costs[HELD_OUT] = task.held_out_costs
    weights = dict(task.score)
    for name, (least, most) in costs.items():
        weights[name] = -least * (most / least) ** random.random()
    if random.random() < 1 / 3:
        linear, bent, factor = task.complaints[chief].bend
        weights[bent] = factor * weights.pop(linear)
    return {name: float(f"{weight:.3g}") for name, weight in weights.items()}


def prices_of(task: DialogueTask, taste: TasteLike) -> Floats:
    """A taste as the table [4, counts] that `score` reads. The held-out count is the last."""
    terms = _terms(task)
    prices = np.zeros((BY_TURN + 1, len(task.counts) + 1))
    for name, weight in weights_of(task, taste).items():
        prices[terms[name]] = weight
    for name in task.paid_by_turn if taste is None else task.running:
        prices[BY_TURN, task.counts.index(name)] = prices[terms[name]]
    return prices


def _terms(task: DialogueTask) -> dict[str, tuple[int, int]]:
    return {
        shape.format(name): (row, column)
        for row, shape in enumerate(_SHAPES)
        for column, name in enumerate((*task.counts, HELD_OUT))
    }


@inlined
def score(prices: Floats, counts: Ints) -> float:
    total = 0.0
    # The turns are added last, which is how TownInfo's recorded scores were rounded.
    for k in range(len(counts) - 1, -1, -1):
        n = counts[k]
        total += prices[LINEAR, k] * n + prices[SQUARED, k] * n * n + prices[ANY, k] * (n > 0)
    return total


@inlined
def paid_by_turn(prices: Floats, counts: Ints, size: int) -> float:
    """The part of the score that the turns so far have been paid, from the first `size` counts."""
    total = 0.0
    for k in range(size):
        total += prices[BY_TURN, k] * counts[k]
    return total
