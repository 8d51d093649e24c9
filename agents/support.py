"""Which actions a corpus can vouch for in a state (after Fujimoto et al. 2019, discrete BCQ).

A linear value function rates actions in states where the logs never took them, and policy
iteration seeks out its errors. So a model of the logging policy rules those actions out.
"""

from typing import NamedTuple

import numpy as np

from dialgym.arrays import Bools, Floats, Ints

_MOST_SAMPLES = 12_000
_ITERATIONS = 40


class Support(NamedTuple):
    """A softmax regression of the logged actions, and the least lift at which each is allowed.

    An action's lift is its chance over that under a uniform choice. Each is held to a share of
    its own usual lift, so that random exploration supports even an action that it draws seldom.
    """

    habits: Floats
    least: Floats

    @classmethod
    def fit(cls, features: Floats, masks: Bools, actions: Ints, share: float) -> "Support":
        """From features [n, k] with a constant among them, and the actions taken there."""
        from scipy.optimize import minimize

        width = masks.shape[1]
        rows = np.flatnonzero(masks.sum(axis=1) > 1)  # A forced action shows no habit.
        if not (share and len(rows)):
            return cls(np.zeros((features.shape[1], width)), np.zeros(width))
        rows = np.random.default_rng(0).permutation(rows)[:_MOST_SAMPLES]
        seen, taken = features[rows].astype(np.float32), actions[rows, None] == np.arange(width)
        offered = masks[rows] | taken

        def loss(flat: Floats) -> tuple[float, Floats]:
            chances = _chances(seen @ flat.reshape(-1, width).astype(np.float32), offered)
            surprise = -np.log(chances[taken] + 1e-30).sum(dtype=np.float64)
            return surprise + flat @ flat / 2, (seen.T @ (chances - taken)).ravel() + flat

        start = np.zeros(seen.shape[1] * width)
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
        habits = found.x.reshape(-1, width)
        lifts, counts = _lifts(seen @ habits, offered), taken.sum(axis=0)
        usual = np.where(counts, (lifts * taken).sum(axis=0) / np.maximum(counts, 1), np.inf)
        return cls(habits, share * usual)

    def narrow(self, features: Floats, masks: Bools) -> Bools:
        """The allowed actions that have support. The likeliest always has."""
        lifts = _lifts(features @ self.habits, masks)
        supported: Bools = masks & (lifts >= np.minimum(self.least, lifts.max(axis=1)[:, None]))
        return supported


def _chances(scores: Floats, masks: Bools) -> Floats:
    scores = np.where(masks, scores, np.float32(-1e30))
    chances: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def _lifts(scores: Floats, masks: Bools) -> Floats:
    lifts: Floats = _chances(scores, masks) * masks.sum(axis=1, keepdims=True)
    return lifts
