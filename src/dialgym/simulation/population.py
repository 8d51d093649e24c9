"""Several kinds of caller in one network, made from any one user."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np

from dialgym.arrays import Floats
from dialgym.errors import DialgymError, check_choice
from dialgym.simulation.compiler import Node
from dialgym.simulation.variables import FAREWELL, KIND, PATIENCE, TRAITS

#: "all", one kind's name, or each kind's share.
CallersLike: TypeAlias = str | Mapping[str, float]
# In the contexts where each named parent has one of these states, a node takes the given state.
_Habit: TypeAlias = tuple[str, Mapping[str, Sequence[str]], str]

_ONE_THING_AT_A_TIME: tuple[_Habit, ...] = (
    ("mention", {"so_far": ["something"], "role": ["untouched", "invited"]}, "no"),
    ("two_questions", {}, "no"),
)


class _Kind(NamedTuple):
    share: float
    farewells: Mapping[str, float]  # The chance of each way of leaving.
    patience: range  # Each of these is as likely.
    habits: tuple[_Habit, ...] = ()


# From DSTC2: the share of terse callers, and that a polite caller says goodbye whatever happened.
# The other shares, and patience, are chosen.
# The other kinds leave as the polite and the silent do together, so leaving says nothing of them.
_EITHER_WAY = {"waits": 2 / 15, "brief": 8 / 15, "silent": 1 / 3}
_PATIENT = range(4, 10)
KINDS = {
    "polite": _Kind(0.28, {"waits": 1 / 5, "brief": 4 / 5}, _PATIENT),
    "silent": _Kind(0.14, {"silent": 1}, _PATIENT),
    "impatient": _Kind(0.28, _EITHER_WAY, range(2, 4)),
    "terse": _Kind(0.3, _EITHER_WAY, _PATIENT, _ONE_THING_AT_A_TIME),
    "touchy": _Kind(0, {"waits": 1}, _PATIENT, (("act", {"system_act": ["confirm"]}, "bye"),)),
}


def made_unfriendly(network: Sequence[Node]) -> list[Node]:
    """A user who says one thing at a time, and volunteers nothing beside it."""
    return [node._replace(table=_with(_ONE_THING_AT_A_TIME, node, network)) for node in network]


def populated(network: Sequence[Node], callers: CallersLike = "all") -> list[Node]:
    """The network with these callers. One that has kinds of its own keeps them."""
    if all(node.name != KIND for node in network):
        network = _with_kinds(network)
    return [_shared(node, callers) if node.name == KIND else node for node in network]


def _with_kinds(network: Sequence[Node]) -> list[Node]:
    kinds = KINDS.values()
    traits: dict[str, list[Mapping[str, float]]] = {
        FAREWELL: [kind.farewells for kind in kinds],
        PATIENCE: [{str(n): 1 / len(kind.patience) for n in kind.patience} for kind in kinds],
    }
    nodes = {KIND: Node(KIND, tuple(KINDS), (), np.array([kind.share for kind in kinds]))}
    for name, chances in traits.items():
        table = np.array([[chance.get(state, 0) for chance in chances] for state in TRAITS[name]])
        nodes[name] = Node(name, TRAITS[name], (KIND,), table)
    varied = {name for kind in kinds for name, _, _ in kind.habits}
    for node in network:
        nodes[node.name] = node
        if node.name in varied:
            table = np.stack([_with(kind.habits, node, network) for kind in kinds], axis=-1)
            nodes[node.name] = node._replace(parents=(*node.parents, KIND), table=table)
    return [*nodes.values()]


def _with(habits: Sequence[_Habit], node: Node, network: Sequence[Node]) -> Floats:
    """A node's table for a caller who has these habits."""
    states, table = {other.name: other.states for other in network}, node.table.copy()
    for name, context, always in habits:
        if name == node.name and set(context) <= set(node.parents):
            picks = [np.isin(states[p], context.get(p, states[p])) for p in node.parents]
            chosen = np.isin(node.states, always)
            table[np.ix_(chosen, *picks)], table[np.ix_(~chosen, *picks)] = 1, 0
    return table


def _shared(kind: Node, callers: CallersLike) -> Node:
    if callers == "all":
        return kind
    shares = callers if isinstance(callers, Mapping) else {str(callers): 1.0}
    for name, share in shares.items():
        check_choice("kind of caller", name, kind.states)
        if not (isinstance(share, Real) and 0 <= float(share) < math.inf):
            raise DialgymError(f"the share of {name} callers must be 0 or more, not {share!r}")
    table = np.array([shares.get(name, 0) for name in kind.states], dtype=np.float64)
    if not table.any():
        raise DialgymError("some kind of caller must have a share above 0")
    return kind._replace(parents=(), table=table / table.sum())
