"""What a linear reward pays for a turn, with its weights laid out densely for compiled code.

    r_t = progress_t + min(cost_t, −least) − [t = 0]·opening − [t is the last]·charge(s_t)

Progress and cost are weighted sums of the turn's features. The charge is for an abrupt ending.
"""

from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.compiled import inlined, kernel, summing
from dialgym.errors import DialgymError
from dialgym.rewards.features.outcomes import AT_END, OUTCOME, head_value
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import (
    ANY,
    SIGNAL_FORMS,
    Form,
    length_term,
    reached_term,
    signal_of,
    signal_terms,
)
from dialgym.rewards.payment import Kernel

# The charge grows from nothing to full between these two shortfalls in an ending's log odds.
_SOONEST, _LATEST = 1.0, 3.0
_ENDING = len(SIGNAL_FORMS)


class Guards(NamedTuple):
    """What keeps stalling and quitting from paying.

    Attributes:
        least_cost: What a turn costs at least.
        opening: The mean progress of a first state, which is taken off the first turn.
        usual_odds: An ending is abrupt as far as its log odds fall short of these.
        quitting_cost: The full charge for that.
    """

    least_cost: float
    opening: float
    usual_odds: float
    quitting_cost: float


def tariff(
    features: StepFeatures, weights: Floats, ending_weights: Floats, guards: Guards
) -> Kernel:
    """The kernel for weights [features], and those of the `SEEN` terms in an ending's log odds."""
    outcomes, terms = features.outcomes, features.terms
    prices, weights = np.split(weights, [len(outcomes.names)])
    actions, signals = outcomes.biases.shape[1], len(features.layout.features)
    # [A + 1, J] Each term's weight under each action, and under an unknown one.
    under = weights * ((terms.actions == ANY) | (terms.actions == np.arange(actions)[:, None]))
    by_signal = np.zeros((actions, _ENDING + 1, signals), np.float32)
    for place, form in enumerate(SIGNAL_FORMS):
        own = terms.forms == form
        np.add.at(by_signal[:, place].T, terms.signals[own], under[:, own].T)
    by_signal[:, _ENDING, terms.signals[terms.forms == Form.SEEN]] = ending_weights
    by_action = under[:, np.isin(terms.forms, (Form.TURNS, Form.ACTIONS))].sum(axis=1)
    steps = np.column_stack([terms.signals, terms.thresholds, weights])[terms.forms == Form.REACHED]
    numbers = np.array([weights[terms.forms == Form.LENGTH].sum(), *guards, *by_action, *prices])
    return Kernel(_pay, (*outcomes[1:4], by_signal, steps, numbers))


@kernel
def _pay(
    kinds: Ints,
    biases: Floats,
    slopes: Floats,
    by_signal: Floats,
    steps: Floats,
    numbers: Floats,
    before: Array,
    actions: Ints,
    after: Array,
    times: Ints,
    ended: Bools,
    rewards: Floats,
) -> None:
    # Each array slows the call, so the short ones travel together.
    length, least, opening, usual_odds = numbers[0], numbers[1], numbers[2], numbers[3]
    quitting, by_action, prices = numbers[4], numbers[5:], numbers[5 + len(by_signal) :]
    discrete = after.shape[1] < by_signal.shape[2]
    for row in range(len(rewards)):
        old, new, time = before[row], after[row], times[row]
        if discrete and (min(old[0], new[0]) < 0 or max(old[0], new[0]) >= by_signal.shape[2]):
            raise DialgymError("the env gave a state that is outside its own observation space")
        action = actions[row] if 0 <= actions[row] < len(by_signal) else len(by_signal) - 1
        progress, cost, odds = _weigh_signals(by_signal[action], old, new, time, discrete)
        cost += by_action[action] + length * length_term(time)
        for signal, threshold, weight in zip(steps[:, 0], steps[:, 1], steps[:, 2]):  # noqa: B905
            was, now = signal_of(old, int(signal), discrete), signal_of(new, int(signal), discrete)
            progress += weight * reached_term(was, now, threshold, time)
        for head in range(len(kinds)):
            value = head_value(kinds, biases, slopes, head, old, action, new, time, ended[row])
            if kinds[head, AT_END]:
                progress += prices[kinds[head, OUTCOME]] * value
            else:
                cost += prices[kinds[head, OUTCOME]] * value
        abruptness = min(max((usual_odds - odds - _SOONEST) / (_LATEST - _SOONEST), 0.0), 1.0)
        charge = quitting * abruptness * ended[row] + opening * (time == 0)
        rewards[row] = progress + min(cost, -least) - charge


@inlined
def _weigh_signals(
    weights: Floats, before: Array, after: Array, time: int, discrete: bool
) -> tuple[float, float, float]:
    """The progress, the cost and an ending's log odds that come from the signals [forms + 1, F]."""
    if not discrete:
        return _weigh_vectors(weights, before, after, time)
    left, reached, one = int(before[0]), int(after[0]), np.float32(1)
    progress, cost = _weigh_one(weights, left, one, np.float32(left == reached), time)
    more, dearer = _weigh_one(weights, reached, np.float32(0), np.float32(left != reached), time)
    return float(progress + more), float(cost + dearer), float(weights[_ENDING, left])


@summing
def _weigh_vectors(
    weights: Floats, before: Array, after: Array, time: int
) -> tuple[float, float, float]:
    progress = cost = odds = np.float32(0)
    for k in range(len(after)):
        gained, spent = _weigh_one(weights, k, np.float32(before[k]), np.float32(after[k]), time)
        progress, cost = progress + gained, cost + spent
        odds += weights[_ENDING, k] * np.float32(before[k])
    return float(progress), float(cost), float(odds)


@inlined
def _weigh_one(
    weights: Floats, k: int, old: np.float32, new: np.float32, time: int
) -> tuple[np.float32, np.float32]:
    final, seen, rise, fall, early = signal_terms(old, new, time)
    cost = (
        weights[1, k] * seen + weights[2, k] * rise + weights[3, k] * fall + weights[4, k] * early
    )
    return weights[0, k] * final, cost
