"""Fit the user network to logged callers, and score it on others."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.simulation.compiler import Node
from dialgym.simulation.network import to_pgmpy
from dialgym.simulation.observations import (
    GOAL_COLUMNS,
    SLOT_COLUMNS,
    TURN_COLUMNS,
    UNKNOWN,
    Observations,
    observe_callers,
)
from dialgym.simulation.script import informable_slots, script_of
from dialgym.simulation.variables import (
    GOAL_OUTPUTS,
    SLOT_INPUTS,
    SLOT_OUTPUTS,
    STATES,
    Grounding,
    Role,
    UserAct,
    Venue,
)
from dialgym.tracking.tracker import Move

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

Columns: TypeAlias = Mapping[str, Ints]

PRIOR_COUNTS = 8.0  # How many observations a coarser context's estimate is worth to a finer one.
_DECIMALS = 6

_FAMILIES = {
    Move.CONFIRM_AND_ASK: Move.ASK,
    Move.SELECT: Move.ASK,
    Move.OTHER: Move.GREET,
    Move.ANSWER: Move.OFFER,
    Move.ASK_MORE: Move.OFFER,
}
_ROLE_FAMILIES = {Role.INVITED: Role.UNTOUCHED, Role.CONFIRMED_WRONGLY: Role.STATED_WRONGLY}
# Coarser views of a variable, to back off to.
_VIEWS: dict[str, tuple[str, Callable[[int], int]]] = {
    "family": ("system_act", lambda move: _FAMILIES.get(Move(move), move)),
    "offered": ("venue", lambda venue: venue != Venue.NONE),
    "role_family": ("role", lambda role: _ROLE_FAMILIES.get(Role(role), role)),
    "told": ("grounding", lambda grounding: grounding != Grounding.UNTOLD),
    "cares": ("wish", bool),
    "informs": ("act", lambda act: act == UserAct.INFORM),
}

# Each node's contexts, from the coarsest: every step splits the one before by these variables.
_BACK_OFF = {
    "act": [
        "offered",
        "family",
        "conflict",
        "venue questions",
        "system_act",
        "undecided",
        "repeats",
    ],
    "two_questions": ["act", "questions"],
    "hang_up": ["act", "offered", "repeats"],
    "mention": ["act", "so_far cares", "role_family", "told", "role wish grounding"],
    "change": ["mention told", "wish", "act", "role"],
}


def observe_corpus(corpus: Corpus, slots: Sequence[str] | None = None) -> Observations:
    turns = corpus.require_turns()
    slots = slots or informable_slots(turns)
    return observe_callers(script_of(turns, slots), len(slots))


def fit_user(corpus: Corpus, slots: Sequence[str] | None = None) -> "DiscreteBayesianNetwork":
    """A user network fitted to a corpus.

    Args:
        corpus: Where it has no true acts, the best hypotheses stand in; where it has no goals,
            each is gathered from what its caller said.
        slots: The slots that callers search by, if not those that the corpus shows.
    """
    return to_pgmpy(fit_nodes(observe_corpus(corpus, slots)))


def fit_nodes(seen: Observations) -> list[Node]:
    goals, turns, slots = columns_of(seen)
    nodes = []
    for name in STATES:
        on_slots = name in SLOT_INPUTS or name in SLOT_OUTPUTS
        columns = goals if name in GOAL_OUTPUTS else slots if on_slots else turns
        nodes.append(_fit_node(name, _BACK_OFF.get(name, []), columns))
    return nodes


def columns_of(seen: Observations) -> tuple[Columns, Columns, Columns]:
    """Each variable's states by dialogue, by turn, and by turn and slot."""
    turns = dict(zip(TURN_COLUMNS, seen.turns.T, strict=True))
    slots = dict(zip(SLOT_COLUMNS, np.moveaxis(seen.slots, -1, 0), strict=True))
    shared = {name: np.broadcast_to(turns[name][:, None], seen.slots.shape[:2]) for name in turns}
    return dict(zip(GOAL_COLUMNS, seen.goals.T, strict=True)), turns, shared | slots


def _fit_node(name: str, back_off: list[str], columns: Columns) -> Node:
    """Dirichlet smoothing, with the estimate for each coarser context as the next one's prior."""
    steps = [step.split() for step in back_off]
    parents = tuple(dict.fromkeys(_VIEWS.get(v, (v,))[0] for step in steps for v in step))
    shape = [len(STATES[variable]) for variable in (*parents, name)]
    known = columns[name] != UNKNOWN
    cells = np.ravel_multi_index([columns[variable][known] for variable in (*parents, name)], shape)
    counts = np.bincount(cells, minlength=prod(shape)).reshape(-1, shape[-1])
    grid = dict(
        zip(parents, np.indices(shape[:-1]).reshape(len(parents), len(counts)), strict=True)
    )

    estimate = np.tile(
        (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * shape[-1]), (len(counts), 1)
    )
    context = np.zeros(len(counts), dtype=np.int64)
    for step in steps:
        for variable in step:
            source, view = _VIEWS.get(variable, (variable, int))
            states = np.array([view(state) for state in range(len(STATES[source]))])
            context = context * len(states) + states[grid[source]]
        context = np.unique(context, return_inverse=True)[1]
        pooled = np.zeros_like(estimate)
        np.add.at(pooled, context, counts)
        estimate = pooled[context] + PRIOR_COUNTS * estimate
        estimate /= estimate.sum(axis=1, keepdims=True)
    estimate = _by_definition(name, grid, estimate)
    return Node(name, STATES[name], parents, np.moveaxis(estimate.reshape(shape), -1, 0))


def _by_definition(name: str, grid: Columns, estimate: Floats) -> Floats:
    """Rule out what cannot happen, and round the rest for a file that people can read."""
    estimate = np.maximum(estimate.round(_DECIMALS), 10.0**-_DECIMALS)
    if name == "mention":
        estimate[grid["act"] == UserAct.SILENCE] = 1, 0
    elif name == "change":
        estimate[(grid["mention"] == 0) | (grid["grounding"] == Grounding.UNTOLD)] = 1, 0
    likeliest = np.arange(len(estimate)), estimate.argmax(axis=1)
    estimate[likeliest] = (estimate[likeliest] + 1 - estimate.sum(axis=1)).round(_DECIMALS)
    return estimate


def probabilities(node: Node, columns: Columns) -> Floats:
    """A fitted node's distribution [..., states] in each observed context."""
    table: Floats = np.moveaxis(node.table, 0, -1)[tuple(columns[name] for name in node.parents)]
    return table


def log_likelihoods(nodes: Sequence[Node], seen: Observations) -> Floats:
    """For each turn, the log-probability of its main act and of which slots it mentions."""
    _, turns, slots = columns_of(seen)
    tables = {node.name: node for node in nodes}

    def chance(name: str, columns: Columns) -> Floats:
        picks = columns[name][..., None]
        return np.take_along_axis(probabilities(tables[name], columns), picks, axis=-1)[..., 0]

    total: Floats = np.log(chance("act", turns)) + np.log(chance("mention", slots)).sum(axis=1)
    return total


def bigram_log_likelihoods(training: Observations, seen: Observations) -> Floats:
    """The same for a baseline that sees the system's act and its slot, with half a count added."""
    (_, turns, slots), (_, new_turns, new_slots) = columns_of(training), columns_of(seen)
    old = np.column_stack([turns["system_act"], turns["focus"], turns["act"], slots["mention"]])
    new = np.column_stack(
        [new_turns["system_act"], new_turns["focus"], new_turns["act"], new_slots["mention"]]
    )

    def times_seen(width: int) -> Ints:
        rows = np.concatenate([old, new])[:, :width]
        kinds = np.unique(rows, axis=0, return_inverse=True)[1]
        return np.bincount(kinds[: len(old)], minlength=kinds.max() + 1)[kinds[len(old) :]]

    events = len(UserAct) * 2.0 ** seen.slots.shape[1]
    chances: Floats = (times_seen(old.shape[1]) + 0.5) / (times_seen(2) + 0.5 * events)
    return np.log(chances)
