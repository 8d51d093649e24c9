"""Credit for what a table of states hides (after Arjona-Medina et al. 2019, return decomposition).

TownInfo's counts do not show how a slot was confirmed. So the last reward depends on earlier
actions by a way that no state records, and planning on the table alone picks the cheapest way to
confirm, however often it is wrong. With k(t) a transition's kind (cell, action, next cell):

    e_t = r_t − mean(r | k(t))       what its own kind leaves unexplained
    Σ_t γ^t·e_t ≈ Σ_t γ^t·c_t        one ridge regression, with a row for each dialogue
    c_t = u[k(t)] + v[action, whether the cell changed]

and the planner is paid mean(r | k(t)) + c_t. Where states hide nothing, c is 0 but for noise.
"""

import numpy as np
from scipy import sparse

from dialgym.arrays import Array, Floats, Ints, group_of_rows, place_in_group
from dialgym.corpus import Steps

_KIND_RIDGE = 30.0  # On u. That on v is 1.
_LEAST_EVIDENCE = 3.0  # In standard errors. Noise could otherwise pay for going round in circles.


def credited(cells: Ints, steps: Steps, rewards: Floats, gamma: float) -> Floats:
    """The rewards [transitions] to plan with, given the cell of each state.

    They stay as they are unless credit fitted to half of the dialogues predicts the other half.
    """
    rows, actions = steps.state_rows, steps.actions.astype(np.int64) + 1  # UNMAPPED is one more.
    before, after, width = cells[rows], cells[rows + 1] + 1, steps.masks.shape[1] + 1
    after[steps.offsets[1:][steps.terminated] - 1] = 0
    _, k = np.unique((before * width + actions) * (after.max() + 1) + after, return_inverse=True)
    counts = np.bincount(k)
    means = (np.bincount(k, rewards) / counts)[k]
    if np.ptp(rewards - means) <= 1e-6 * np.ptp(rewards) or steps.lengths.max() == 1:
        return rewards

    columns = np.column_stack([k, len(counts) + 2 * actions + (after != before + 1)]).ravel()
    entries = np.tile([_KIND_RIDGE**-0.5, 1.0], len(k))
    terms = sparse.csr_array((entries, columns, 2 * np.arange(len(k) + 1)))  # [transitions, u + v]
    discounts = gamma ** place_in_group(steps.offsets).astype(np.float64)
    summing = sparse.csr_array((discounts, (group_of_rows(steps.offsets), np.arange(len(k)))))
    x, y = summing @ terms, np.asarray(summing @ (rewards - means).astype(np.float64))

    agreement = np.concatenate(
        [x[half::2] @ _ridge(x[1 - half :: 2], y[1 - half :: 2]) * y[half::2] for half in (0, 1)]
    )
    if not agreement.sum() > _LEAST_EVIDENCE * np.sqrt(agreement @ agreement):
        return rewards
    return np.asarray(means + terms @ _ridge(x, y))


def _ridge(x: sparse.csr_array, y: Array) -> Array:
    from scipy.sparse.linalg import lsqr

    return np.asarray(lsqr(x, y, damp=1.0, atol=1e-5, btol=1e-5)[0])
