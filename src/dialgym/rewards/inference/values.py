"""The best action values that a corpus's own transitions support, over cells of states."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows, offsets_of
from dialgym.corpus import UNMAPPED, Steps

#: The value of an action that the corpus never shows. It is finite, so that it beats a masked one.
UNTRIED = -1e300

_MOST_DENSE_STATES = 150


class Samples(NamedTuple):
    """The transitions whose action is known. They lead from state `rows` to `rows + 1`."""

    rows: Ints
    actions: Ints
    rewards: Floats
    going_on: Bools

    @classmethod
    def of(cls, steps: Steps, rewards: Floats) -> "Samples":
        samples = cls(steps.state_rows, steps.actions.astype(np.int64), rewards, ~steps.ended)
        known = steps.actions != UNMAPPED
        return samples if known.all() else cls(*(column[known] for column in samples))


def cell_values(
    cells: Ints, size: int, steps: Steps, rewards: Floats, gamma: float, iterations: int = 30
) -> Floats:
    """Q [size, actions] by policy iteration, given the cell of each state and each reward.

    This is LSPI on one-hot features, where LSTD-Q evaluates a policy in the corpus's empirical
    model. So the samples are counted once, and each round solves for a few states only.
    """
    samples, width = Samples.of(steps, rewards), steps.masks.shape[1]
    pairs = cells[samples.rows] * width + samples.actions
    counts = np.bincount(pairs, minlength=size * width)
    # The tiny excess keeps a policy that never ends solvable when γ is 1.
    shares = 1 / (counts * (1 + 1e-10) + (counts == 0))
    means = np.bincount(pairs, samples.rewards, size * width) * shares
    means[counts == 0] = UNTRIED

    # A state here is a cell with a mask, since one cell may hold several masks.
    pairs, reached = pairs[samples.going_on], samples.rows[samples.going_on] + 1
    states = cells[reached]
    for eight_actions in np.packbits(steps.masks[reached], axis=1).T:
        keys, states = np.unique(256 * states + eight_actions, return_inverse=True)
    examples = np.empty(len(keys), np.int64)
    examples[states] = reached
    cell, allowed = cells[examples], steps.masks[examples]
    moves = _moves(pairs, states, gamma * shares, len(keys))
    stuck = ~(allowed & (counts.reshape(size, width)[cell] > 0)).any(axis=1)
    floor = _lowest_value(steps, rewards, gamma) if stuck.any() else 0.0

    table: Floats = means.reshape(size, width)
    chosen = np.full(len(keys), -1)
    for _ in range(iterations):
        previous, chosen = chosen, cell * width + greedy(table[cell], allowed)
        if (chosen == previous).all():
            break
        # States that choose the same pair have the same value. An untried one is a dead end.
        picks, pick_of = np.unique(chosen, return_inverse=True)
        values = _evaluate(moves[picks], pick_of, np.where(counts[picks], means[picks], floor))[
            pick_of
        ]
        table = (means + moves @ values).reshape(size, width)
    return table


def greedy(values: Floats, masks: Bools | None) -> Ints:
    """Each row's allowed action of the highest value."""
    actions: Ints = (values if masks is None else np.where(masks, values, -np.inf)).argmax(axis=1)
    return actions


def rows_by_label(labels: Ints) -> list[tuple[int, Ints]]:
    """Each label that occurs, in rising order, with the rows that have it."""
    order, offsets = np.argsort(labels, kind="stable"), offsets_of(np.bincount(labels))
    return [(int(i), order[offsets[i] : offsets[i + 1]]) for i in np.flatnonzero(np.diff(offsets))]


def _moves(pairs: Ints, states: Ints, shares: Floats, count: int) -> Array | sparse.csr_array:
    """The discounted chance [pairs, states] of going on to each state."""
    if count > _MOST_DENSE_STATES:
        return sparse.csr_array((shares[pairs], (pairs, states)), (len(shares), count))
    visits = np.bincount(pairs * count + states, minlength=len(shares) * count)
    return visits.reshape(len(shares), count) * shares[:, None]


def _evaluate(moves: Array | sparse.csr_array, pick_of: Ints, rewards: Floats) -> Floats:
    """The values that solve V = rewards + moves · V[pick_of]."""
    count, states = len(rewards), len(pick_of)
    if isinstance(moves, np.ndarray):
        return np.linalg.solve(np.eye(count) - moves @ np.eye(count)[pick_of], rewards)
    from scipy.sparse.linalg import spsolve

    merging = sparse.csr_array((np.ones(states), pick_of, np.arange(states + 1)), (states, count))
    return np.asarray(spsolve(sparse.eye_array(count, format="csr") - moves @ merging, rewards))


def _lowest_value(steps: Steps, rewards: Floats, gamma: float) -> float:
    """The lowest discounted return that followed any state: the value of a dead end."""
    values, left = rewards.astype(np.float64), steps.offsets[1:][group_of_rows(steps.offsets)]
    left -= np.arange(1, len(steps) + 1)
    for distance, rows in rows_by_label(left):
        if distance:
            values[rows] += gamma * values[rows + 1]
    return float(values.min())
