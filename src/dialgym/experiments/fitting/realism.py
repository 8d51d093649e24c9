"""Real dialogues beside simulated ones, and a drawing of the user network."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dialgym.arrays import Array, Bools, Ints
from dialgym.corpus import UNMAPPED, Corpus, Layout, Steps
from dialgym.domain import DomainLike
from dialgym.envs.collection import collect
from dialgym.envs.restaurants import RestaurantsEnv
from dialgym.errors import DialgymError
from dialgym.experiments.reports.plots import COLOURS, legend, on_phone, panels, percent, wrapped
from dialgym.plugins import Agent
from dialgym.rewards.inference.values import greedy
from dialgym.simulation.channel import Channel
from dialgym.simulation.compiler import Node
from dialgym.simulation.fitting import columns_of, observe_corpus
from dialgym.simulation.network import UserLike
from dialgym.simulation.observations import Observations
from dialgym.simulation.variables import GOAL_OUTPUTS, INPUTS, SLOT_INPUTS, SLOT_OUTPUTS, STATES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIALOGUES = 5000  # Simulated, and at most imitated.

#: What the caller does in each kind of act, of the network and of the channel.
ACT_WORDS = {
    "inform": "states a wish",
    "affirm": "says yes",
    "negate": "says no",
    "request": "asks a question",
    "alternative": "wants another venue",
    "reqalts": "wants another venue",
    "bye": "says goodbye",
    "silence": "says nothing useful",
}
NODE_WORDS = {
    "wish_count": "how many wishes the caller has",
    "question_count": "how many questions they will ask",
    "impossible_wish": "whether they start with a wish that no venue meets",
    "system_act": "what the system has just done",
    "conflict": "whether it has just got a wish wrong",
    "venue": "whether the offered venue fits their wishes",
    "questions": "whether they have questions left, or unanswered",
    "undecided": "whether they may still change a wish",
    "repeats": "how often the system has repeated itself",
    "act": "the kind of reply that they give",
    "two_questions": "whether they ask two questions at once",
    "hang_up": "whether they hang up",
    "role": "what the system has just said about the slot",
    "wish": "whether they have a wish for it",
    "grounding": "whether they think that the system knows that wish",
    "so_far": "whether the reply has named another slot already",
    "mention": "whether the reply names the slot",
    "change": "whether they change their wish for it",
}


class Side(NamedTuple):
    """Each dialogue's number of system turns, and each user act's share of turns."""

    lengths: Ints
    acts: dict[str, float]


def real_and_simulated(
    logged: Corpus,
    seen: Observations,
    user: UserLike,
    channel: Channel | None,
    domain: DomainLike,
    seed: int,
) -> tuple[Side, Side]:
    """Tracked logs, and dialogues between the fitted user and an imitation of the logged system."""
    env = RestaurantsEnv(user=user, channel=channel or "perfect", domain=domain)
    sample = logged.take(slice(None, None, len(logged) // _DIALOGUES + 1)).require_steps()
    simulated = collect(env, _DIALOGUES, seed, _Imitation(sample, env.layout, seed))
    return _side(logged, seen), _side(simulated, observe_corpus(simulated, env.layout.slots))


def _side(corpus: Corpus, seen: Observations) -> Side:
    counts = np.bincount(columns_of(seen)[1]["act"], minlength=len(STATES["act"]))
    shares = dict(zip(STATES["act"], (counts / counts.sum()).tolist(), strict=True))
    return Side(corpus.require_steps().lengths, shares)


class _Imitation(Agent):
    """Draws a kind of action as the logged system would, and takes it on the least believed slot.

    It reads only the features that are about no one slot, so it runs in any domain.
    """

    def __init__(self, logged: Steps, layout: Layout, seed: int) -> None:
        from sklearn.tree import DecisionTreeClassifier

        mapped = logged.actions != UNMAPPED
        if not mapped.any():
            raise DialgymError(
                "no system turn in the logs, after the greeting, is one of Restaurants' actions, "
                "so they do not show how callers reply to any: longer dialogues are needed"
            )
        shared = [name for slot, name in layout.feature_roles if slot is None]
        self._shared = [layout.feature(name) for name in shared]
        self._kinds, self._random = _kinds(layout), np.random.default_rng(seed)
        self._on_slots = np.flatnonzero([slot is not None for slot, _ in layout.action_roles])
        self._beliefs = [layout.feature("belief", slot) for slot, _ in layout.action_roles if slot]
        states, actions = logged.states[logged.state_rows[mapped]], logged.actions[mapped]
        kinds = _kinds(logged.layout)[actions]
        self._tree = DecisionTreeClassifier(min_samples_leaf=20, random_state=0)
        self._tree.fit(states[:, [logged.layout.feature(name) for name in shared]], kinds)

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        chances = np.full((len(observations), self._kinds.max() + 1), 1e-6)
        chances[:, self._tree.classes_] += self._tree.predict_proba(observations[:, self._shared])
        scores = (np.log(chances) + self._random.gumbel(size=chances.shape))[:, self._kinds]
        scores[:, self._on_slots] -= 1e-6 * observations[:, self._beliefs]
        return greedy(scores, masks)


def _kinds(layout: Layout) -> Ints:
    """Number the actions by their role, which leaves out the slot."""
    return np.unique([role for _, role in layout.action_roles], return_inverse=True)[1]


def draw_side_by_side(sides: Mapping[str, Side], figure: "Figure") -> None:
    lengths, acts = panels(figure, 2, 2)
    longest = int(max(np.quantile(side.lengths, 0.99) for side in sides.values()))
    for place, (name, side) in enumerate(sides.items()):
        shares = np.bincount(side.lengths, minlength=longest + 1) / len(side.lengths)
        lengths.plot(np.arange(1, longest + 1), shares[1 : longest + 1], "o-", label=name)
        acts.barh(np.arange(len(side.acts)) + 0.4 * place - 0.2, list(side.acts.values()), 0.4)
    lengths.set(xlabel="system turns", ylabel="share of dialogues")
    lengths.locator_params("x", integer=True)
    percent(lengths.yaxis)
    acts.set_xlabel("share of turns")
    acts.set_yticks(
        range(len(STATES["act"])), [wrapped(ACT_WORDS[act], 1) for act in STATES["act"]]
    )
    acts.invert_yaxis()
    percent(acts.xaxis)
    legend(figure, dict(zip(sides, lengths.lines, strict=True)))


def draw_network(nodes: Sequence[Node], figure: "Figure") -> None:
    """Inputs on the left and what is drawn on their right, in a band for each level."""
    figure.set_figheight(5)
    axes = figure.subplots()
    axes.set(xlim=(0, 10), ylim=(13.9, -1))
    axes.axis("off")
    on_slots = SLOT_INPUTS | SLOT_OUTPUTS
    places = {name: (1.7 + 3.3 * k, 0.6) for k, name in enumerate(GOAL_OUTPUTS)}
    places |= {name: (1.7, 2.9 + k + 1.2 * (name in on_slots)) for k, name in enumerate(INPUTS)}
    places |= {"act": (5.4, 4.6), "two_questions": (8.4, 3), "hang_up": (8.4, 7.4)}
    places |= {"mention": (5.4, 10.4), "change": (8.4, 12.4)}
    bands = {"once a dialogue": (-1, 1.4), "each turn": (1.6, 8.6), "each slot": (8.8, 13.9)}
    for label, (top, bottom) in bands.items():
        axes.axhspan(top, bottom, color="#f3f3f3", linewidth=0)
        axes.text(0.15, top + 0.15, label, va="top", color="#555555", style="italic")
    boxes: dict[str, Any] = {}
    for name, place in places.items():
        face, ink = ("white", "black") if name in INPUTS else (COLOURS[0], "white")
        box = {"boxstyle": "round,pad=0.35", "facecolor": face, "edgecolor": COLOURS[0]}
        words = name.replace("_", "\n" if on_phone(figure) and name not in INPUTS else " ")
        boxes[name] = axes.text(
            *place, words, ha="center", va="center", color=ink, bbox=box, zorder=3
        )
    for node in nodes:
        for parent in node.parents:
            ends = {
                "patchA": boxes[parent].get_bbox_patch(),
                "patchB": boxes[node.name].get_bbox_patch(),
            }
            arrow = {"arrowstyle": "-|>", "color": "#777777", "linewidth": 0.8, **ends}
            axes.annotate("", places[node.name], places[parent], arrowprops=arrow, zorder=4)
