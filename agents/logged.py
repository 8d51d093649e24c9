"""An imitation of the system that wrote a corpus, to set beside the policies that are learnt."""

from typing import Any, Self

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows
from dialgym.corpus import UNMAPPED, Corpus, Layout
from dialgym.errors import DialgymError
from dialgym.plugins import Agent, Task
from dialgym.rewards.model import check_kind
from dialgym.stored import Fields, Format

_LEAVES = (2, 8, 32, 128, 512, 2048)
_HELD_OUT = 5  # One dialogue in this many chooses the size of the tree.
_TREE = ("tests", "thresholds", "children", "chances")


class Logged(Agent):
    """Does what the logged system did in like states. It needs no rating and no reward.

    It is a decision tree on the observation and the mask, as most deployed systems are rules. It
    draws its action with the chances in the logs, even when asked to be deterministic: always
    taking the likeliest would imitate a varied system by a different, rigid one.

    Attributes:
        agreement: The chance that it takes the logged action, in dialogues held out of its fit.
    """

    file_format = Format(
        "logged agent",
        1,
        {"layout": Layout, "seed": int, "agreement": float} | dict.fromkeys(_TREE, np.ndarray),
    )
    # For each node: the input that it tests and the threshold; its lower and its higher child
    # [nodes, 2], which are −1 at a leaf; and the share of each action [nodes, actions].
    tests: Ints
    thresholds: Floats
    children: Ints
    chances: Floats

    def __init__(self, seed: int = 0) -> None:
        self.seed, self.agreement, self._rng = seed, np.nan, np.random.default_rng(seed)
        self.layout: Layout | None = None

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        return cls(seed, **settings)

    def train(self, task: Task) -> None:
        self.fit(task.logs())

    def fit(self, corpus: Corpus) -> Self:
        """Learn from a corpus with steps. Turns that match no action are left out."""
        check_kind(corpus, Corpus)
        steps = corpus.require_steps()
        known = steps.actions != UNMAPPED
        rows, actions = steps.state_rows[known], steps.actions[known]
        states, masks = steps.states[rows], steps.masks[rows]
        held_out = group_of_rows(steps.offsets)[known] % _HELD_OUT == 0
        if held_out.all() or not held_out.any():
            raise DialgymError(
                "these logs are too few to imitate, or too few turns match an action"
            )
        truth, trials = np.eye(masks.shape[1])[actions[held_out]], []
        for leaves in _LEAVES:
            self._grow(states[~held_out], masks[~held_out], actions[~held_out], leaves)
            chances = self._chances(states[held_out], masks[held_out])
            brier = np.square(chances - truth).sum()
            trials.append((brier, leaves, float((chances * truth).sum(axis=1).mean())))
        _, leaves, self.agreement = min(trials)
        self._grow(states, masks, actions, leaves)
        self.layout = steps.layout
        return self

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        layout = self._fitted_layout()
        layout.check_observations(observations, "this agent")
        if masks is None:
            masks = np.ones((len(observations), len(layout.actions)), np.bool_)
        passed = self._chances(observations, masks).cumsum(axis=1)
        actions: Ints = (passed > passed[:, -1:] * self._rng.random((len(masks), 1))).argmax(axis=1)
        return actions

    def action_probability(
        self, observation: Array, mask: Bools, action: int, deterministic: bool
    ) -> float:
        return float(self._chances(observation[None], mask[None])[0, action])

    def to_fields(self) -> Fields:
        self._fitted_layout()
        return super().to_fields()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        agent, children = cls(fields["seed"]), fields["children"]
        vars(agent).update(fields)
        if ((children >= 0) & (children <= np.arange(len(children))[:, None])).any():
            raise ValueError("its tree has a loop")
        agent._chances(fields["layout"].blank_observations(), agent.chances[:1] > 0)
        return agent

    def _fitted_layout(self) -> Layout:
        if self.layout is None:
            raise DialgymError("this agent imitates nothing yet: call fit(corpus) first")
        return self.layout

    def _grow(self, states: Array, masks: Bools, actions: Ints, leaves: int) -> None:
        from sklearn.tree import DecisionTreeClassifier

        grown = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=leaves, random_state=0)
        tree = grown.fit(_inputs(states, masks), actions).tree_
        self.tests, self.thresholds = tree.feature.copy(), tree.threshold.copy()
        self.children = np.column_stack([tree.children_left, tree.children_right])
        # Where a leaf's own actions are all masked, the system's commonest stand in, and then any.
        self.chances = np.full((tree.node_count, masks.shape[1]), 1e-12)
        self.chances[:, grown.classes_] += tree.value[:, 0] + 1e-6 * tree.value[0, 0]

    def _chances(self, states: Array, masks: Bools) -> Floats:
        """The chance [rows, actions] of each allowed action."""
        inputs, nodes = _inputs(states, masks), np.zeros(len(states), np.int64)
        while len(rows := np.flatnonzero(self.children[nodes, 0] >= 0)):
            at = nodes[rows]
            higher = inputs[rows, self.tests[at]] > self.thresholds[at]
            nodes[rows] = self.children[at, higher.astype(np.int64)]
        chances = self.chances[nodes] * masks
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _inputs(states: Array, masks: Bools) -> Floats:
    return np.column_stack([states, masks]).astype(np.float32)
