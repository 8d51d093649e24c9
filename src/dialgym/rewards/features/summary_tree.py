"""A learnt summary state space: a small tree over the observation, grown from rewards."""

from typing import Self

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.corpus import Corpus, Layout, Steps
from dialgym.corpus.layout import numbered
from dialgym.errors import DialgymError, check_count
from dialgym.rewards.features.bases import Basis
from dialgym.rewards.inference.values import UNTRIED, Samples, cell_values
from dialgym.rewards.model import GAMMA, RewardModel
from dialgym.stored import Fields, Format
from dialgym.threads import one_thread

LEAF = -1

_BINS, _MOST_DIALOGUES = 16, 20_000
# Each side of a split needs this many transitions, and the split this much evidence: the fall in
# squared error, in units of the error's variance.
_LEAST_TRANSITIONS, _LEAST_EVIDENCE = 50, 30.0
# Errors are weighed by their own cell's variance, plus this share of that of all.
_SHARED_VARIANCE = 0.05


class SummaryTree(Basis):
    """A partition of Box observations into a few states within which actions are worth the same.

    Starting from one state, it solves for the actions' values, splits the state whose values a
    threshold on one feature explains best, and repeats (as in McCallum's U-Tree). `print` it to
    read the states. Given unfitted to LSPI, it is fitted to LSPI's own corpus and rewards.

    Args:
        states: The most states that it may have.
    """

    file_format = Format(
        "summary tree",
        fields={"size": int, "states": int, "features": list[str]}
        | dict.fromkeys(["tests", "thresholds", "below"], np.ndarray),
    )

    def __init__(self, states: int = 32) -> None:
        check_count("states", states, most=256)
        self.states = states
        # For each node: the feature that it tests, or LEAF; and its lower child, which the higher
        # one follows, or a leaf's state.
        self.tests: Ints = np.array([LEAF])
        self.thresholds: Floats = np.zeros(1)
        self.below: Ints = np.zeros(1, np.int64)
        self.features: list[str] = []
        self.size = 1

    @one_thread()
    def fit(self, corpus: Corpus, reward: RewardModel) -> Self:
        """Grow the tree from a corpus, and a reward that is fitted to its ratings."""
        self._grow(reward.relabel(corpus).require_steps(), reward.gamma)
        return self

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        tree = super().from_fields(fields)
        splits = np.flatnonzero(tree.tests != LEAF)
        if (tree.below[splits] <= splits).any():  # A walk down it would never end.
            raise ValueError("its nodes form no tree")
        tree.names()
        return tree

    def adapted(self, steps: Steps) -> "SummaryTree":
        if self.features:
            self.summarise(steps.layout)
            return self
        tree = SummaryTree(self.states)
        tree._grow(steps, GAMMA)
        return tree

    def summarise(self, layout: Layout) -> Layout:
        """The layout of an env seen through this tree, or an error if it does not fit that env."""
        if not self.features:
            raise DialgymError("this summary is not fitted: call fit(corpus, reward) first")
        if layout.discrete or len(layout.features) != len(self.features):
            raise DialgymError(
                f"this summary was made for {len(self.features)} features, but is used on {layout}"
            )
        unnamed = numbered(*layout.shape).actions
        made = Layout(unnamed, tuple(self.features))
        made.check_fits(Layout(unnamed, layout.features), "this summary")
        return Layout(layout.actions, tuple(self.names()), discrete=True)

    def __call__(self, observations: Array) -> Ints:
        nodes, rows = np.zeros(len(observations), np.int64), np.arange(len(observations))
        while len(rows := rows[self.tests[nodes[rows]] != LEAF]):
            at = nodes[rows]
            higher = observations[rows, self.tests[at]] > self.thresholds[at]
            nodes[rows] = self.below[at] + higher
        return self.below[nodes]

    def names(self) -> list[str]:
        """Each state as the conditions that define it."""
        names = [""] * self.size
        waiting: list[tuple[int, dict[int, tuple[float, float]]]] = [(0, {})]
        for node, ranges in waiting:
            feature, threshold = self.tests[node], self.thresholds[node]
            if feature == LEAF:
                conditions = (_range(self.features[f], *ranges[f]) for f in sorted(ranges))
                names[self.below[node]] = ", ".join(conditions) or "anywhere"
                continue
            low, high = ranges.get(feature, (-np.inf, np.inf))
            waiting.append((self.below[node], ranges | {feature: (low, threshold)}))
            waiting.append((self.below[node] + 1, ranges | {feature: (threshold, high)}))
        return names

    def __str__(self) -> str:
        return "\n".join(f"{state:3}  {name}" for state, name in enumerate(self.names()))

    def _grow(self, steps: Steps, gamma: float) -> None:
        if steps.layout.discrete:
            raise DialgymError("a summary is learnt from vectors, but these states are Discrete")
        grower = _Grower(steps.take(np.arange(min(len(steps.terminated), _MOST_DIALOGUES))), gamma)
        tests, thresholds, below, leaves = [LEAF], [0.0], [0], [0]
        while len(leaves) < self.states and (split := grower.split()):
            state, feature, threshold = split
            node, leaves[state] = leaves[state], len(tests)
            tests[node], thresholds[node], below[node] = feature, threshold, len(tests)
            leaves.append(len(tests) + 1)
            tests, thresholds, below = [*tests, LEAF, LEAF], [*thresholds, 0, 0], [*below, 0, 0]
        self.tests, self.thresholds, self.below = map(np.array, (tests, thresholds, below))
        # States are numbered from left to right, so that neighbours in the tree print together.
        self.size, waiting = 0, [0]
        while waiting:
            node = waiting.pop()
            if tests[node] == LEAF:
                self.below[node], self.size = self.size, self.size + 1
            else:
                waiting += [below[node] + 1, below[node]]
        self.features = list(steps.layout.features)


def _range(name: str, low: float, high: float) -> str:
    if high == np.inf:
        return f"{name} > {low:g}"
    return f"{name} <= {high:g}" if low == -np.inf else f"{low:g} < {name} <= {high:g}"


class _Grower:
    """The corpus's observations in cells, which it splits one at a time."""

    def __init__(self, steps: Steps, gamma: float) -> None:
        if steps.rewards is None:
            raise DialgymError("a summary is learnt from rewards: call fit(corpus, reward) first")
        self.steps, self.rewards, self.gamma = steps, steps.rewards, gamma
        self.samples = Samples.of(steps, steps.rewards)
        self.cuts = [_cuts(column) for column in steps.states[self.samples.rows].T]
        columns = zip(self.cuts, steps.states.T, strict=True)
        self.bins = np.stack([np.searchsorted(*pair).astype(np.uint8) for pair in columns])
        self.cells, self.size = np.zeros(len(steps.states), np.int64), 1

    def split(self) -> tuple[int, int, float] | None:
        """Make the best split, whose higher side becomes a new cell: (cell, feature, threshold)."""
        rows, actions, rewards, going_on = self.samples
        values = cell_values(self.cells, self.size, self.steps, self.rewards, self.gamma)
        onward = np.where(self.steps.masks, values[self.cells], UNTRIED).max(axis=1)
        onward = np.maximum(onward, values[values > UNTRIED].min())
        pairs = self.cells[rows] * values.shape[1] + actions
        errors = rewards + self.gamma * going_on * onward[rows + 1]
        counts = np.maximum(np.bincount(pairs), 1)
        errors -= (np.bincount(pairs, errors) / counts)[pairs]
        spreads = np.sqrt(
            np.bincount(pairs, errors**2) / counts + _SHARED_VARIANCE * errors.var() + 1e-12
        )
        errors /= spreads[pairs]
        gains = np.stack([_gains(pairs, errors, bins[rows], values.shape) for bins in self.bins])
        feature, cell, cut = map(int, np.unravel_index(gains.argmax(), gains.shape))
        if gains.max() <= _LEAST_EVIDENCE:
            return None
        self.cells[(self.cells == cell) & (self.bins[feature] > cut)] = self.size
        self.size += 1
        return cell, feature, float(self.cuts[feature][cut])


def _gains(pairs: Ints, errors: Floats, bins: Ints, shape: tuple[int, ...]) -> Floats:
    """How much each cut of each cell would lower the squared error [cells, cuts].

    For standardised errors δ, that is Σ_a (Σ_{below} δ)² (1/n_below + 1/n_above).
    """
    keys, size = pairs * _BINS + bins, shape[0] * shape[1] * _BINS
    counts, sums = (
        np.bincount(keys, weights, size).reshape(*shape, _BINS).cumsum(axis=2)
        for weights in (None, errors)
    )
    above = counts[..., -1:] - counts
    gains = (sums**2 * (1 / np.maximum(counts, 1) + 1 / np.maximum(above, 1))).sum(axis=1)
    enough = np.minimum(counts.sum(axis=1), above.sum(axis=1)) >= _LEAST_TRANSITIONS
    return np.asarray(gains * enough)


def _cuts(values: Floats) -> Floats:
    """Round thresholds: between a feature's few values, or at the quantiles of its many."""
    levels = np.unique(values).astype(np.float64)
    if len(levels) <= _BINS:
        cuts = (levels[1:] + levels[:-1]) / 2
    else:
        cuts = np.quantile(levels, np.arange(1, _BINS) / _BINS)
    decimals = 2 - int(np.floor(np.log10(np.ptp(levels) or 1.0)))
    return np.unique(cuts.round(decimals))
