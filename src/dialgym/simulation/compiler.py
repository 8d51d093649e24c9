"""From any discrete network with the agreed variables to three tables that a kernel samples.

A node is drawn once a dialogue, once a turn, or once for each slot in a turn: as often as its most
frequent parent. The nodes of each level are multiplied into one joint table, and those that
nothing else needs are summed out, so a draw costs the same however many nodes a user adds.
"""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import NamedTuple

import numpy as np

from dialgym.arrays import Array, Floats, Ints
from dialgym.errors import DialgymError
from dialgym.simulation import variables
from dialgym.simulation.chance import alias_table
from dialgym.simulation.variables import INPUTS, KIND, OUTPUTS, STATES, TRAITS

MAX_NODES = 50
MAX_KINDS = 100
MAX_TABLE_CELLS = 20_000_000
GOAL, TURN, SLOT = range(3)
_LEVELS = (
    (*variables.GOAL_OUTPUTS, KIND, *TRAITS),
    variables.TURN_INPUTS | variables.TURN_OUTPUTS,
    variables.SLOT_INPUTS | variables.SLOT_OUTPUTS,
)
_HOW_OFTEN = ("once a dialogue", "once a turn", "for each slot")
_READ = (*OUTPUTS, KIND, *TRAITS)  # By the simulator. A trait that is left out has state 0.
_AGREED = STATES | TRAITS

# One joint outcome of a level: its outputs' states, and where it points in the later tables.
OUTCOME = np.dtype(
    [("turn_row", "i4"), ("slot_row", "i4"), *((name, "i1") for name in _READ)], align=True
)


class Node(NamedTuple):
    """A variable, with its probabilities [states, *parents' states]."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Floats


class UserTables(NamedTuple):
    """Each level's alias table [contexts, outcomes], and what its outcomes mean.

    Attributes:
        strides: [levels, inputs] How many rows an input's next state lies on; 0 if unused.
    """

    goal: Ints
    goal_outcomes: Array
    turn: Ints
    turn_outcomes: Array
    slot: Ints
    slot_outcomes: Array
    strides: Ints


def compile_network(network: Sequence[Node]) -> UserTables:
    """Check a network, and turn it into tables."""
    nodes = in_agreed_order(network, _AGREED, OUTPUTS)
    levels = _levels(nodes)
    members = [[n for n in nodes if levels[n] == level and n not in INPUTS] for level in range(3)]
    given = [
        list(dict.fromkeys(p for n in names for p in nodes[n].parents if p not in names))
        for names in members
    ]
    sizes = {name: len(node.states) for name, node in nodes.items()}
    strides = [
        {name: prod(sizes[later] for later in names[i + 1 :]) for i, name in enumerate(names)}
        for names in given
    ]
    tables: list[Array] = []
    for level, names in enumerate(members):
        drawn = [n for n in names if n in _READ or any(n in parents for parents in given)]
        joint = joint_table([nodes[name] for name in names], given[level], drawn, sizes)
        outcomes = np.zeros(joint.shape[1], OUTCOME)
        for name, states in zip(drawn, np.indices([sizes[n] for n in drawn]), strict=True):
            if name in _READ:
                outcomes[name] = states.ravel()
            outcomes["turn_row"] += states.ravel() * strides[TURN].get(name, 0)
            outcomes["slot_row"] += states.ravel() * strides[SLOT].get(name, 0)
        tables += [alias_table(joint), outcomes]
    tables.append(np.array([[level.get(name, 0) for name in INPUTS] for level in strides]))
    return UserTables(*tables)


def joint_table(
    nodes: list[Node], given: list[str], drawn: list[str], sizes: dict[str, int]
) -> Floats:
    """P(drawn | given), as [contexts, outcomes]."""
    cells = prod(sizes[name] for name in given + drawn)
    if cells > MAX_TABLE_CELLS:
        raise DialgymError(
            f"the joint table of {', '.join(drawn)} would have {cells:,} cells; "
            f"the limit is {MAX_TABLE_CELLS:,}"
        )
    axis = {name: number for number, name in enumerate(sizes)}
    factors: list[Array | list[int]] = []
    for node in nodes:
        factors += [node.table, [axis[name] for name in (node.name, *node.parents)]]
    wanted = [axis[name] for name in given + drawn]
    joint = np.einsum(*factors, wanted, optimize=("greedy", MAX_TABLE_CELLS))
    rows = joint.reshape(-1, prod(sizes[name] for name in drawn))
    return np.ascontiguousarray(rows / rows.sum(axis=1, keepdims=True), dtype=np.float64)


def in_agreed_order(
    network: Sequence[Node], states: Mapping[str, tuple[str, ...]], needed: Iterable[str]
) -> dict[str, Node]:
    """Nodes and states in one order, however the network lists them, so that seeds carry over."""
    nodes = {node.name: node for node in sorted(network, key=lambda node: node.name)}
    if len(nodes) > MAX_NODES:
        raise DialgymError(f"the network has {len(nodes)} nodes; the limit is {MAX_NODES}")
    if missing := [name for name in needed if name not in nodes]:
        raise DialgymError(f"the network lacks the nodes {', '.join(missing)}")
    agreed = {name: states.get(name, node.states) for name, node in nodes.items()}
    for node in network:
        _check(node, agreed[node.name])
    order = {name: [nodes[name].states.index(state) for state in agreed[name]] for name in nodes}
    return {
        name: node._replace(
            states=agreed[name],
            table=node.table[np.ix_(*(order[axis] for axis in (name, *node.parents)))],
        )
        for name, node in nodes.items()
    }


def _check(node: Node, agreed: tuple[str, ...]) -> None:
    name = node.name
    if sorted(node.states) != sorted(set(agreed)):
        raise DialgymError(
            f"{name!r} must have the states {', '.join(dict.fromkeys(agreed))}, "
            f"not {', '.join(node.states)}"
        )
    if name == KIND and len(node.states) > MAX_KINDS:
        raise DialgymError(f"{name!r} has {len(node.states)} states; the limit is {MAX_KINDS}")
    if name in INPUTS and node.parents:
        raise DialgymError(f"{name!r} is set by the simulator, so it cannot have parents")
    if not (np.all(node.table >= 0) and np.allclose(node.table.sum(axis=0), 1, atol=0.01)):
        raise DialgymError(f"the probabilities of {name!r} must be 0 or more, and sum to 1")


def parents_first(nodes: dict[str, Node]) -> list[str]:
    try:
        return [*TopologicalSorter({n: node.parents for n, node in nodes.items()}).static_order()]
    except CycleError as error:
        raise DialgymError(f"the network has a cycle: {' -> '.join(error.args[1])}") from None


def _levels(nodes: dict[str, Node]) -> dict[str, int]:
    agreed = {name: level for level, names in enumerate(_LEVELS) for name in names}
    levels: dict[str, int] = {}
    for name in parents_first(nodes):
        levels[name] = agreed.get(name, GOAL)
        for parent in nodes[name].parents:
            if name in agreed and levels[parent] > levels[name]:
                raise DialgymError(
                    f"{name!r} is drawn {_HOW_OFTEN[levels[name]]}, so it cannot depend on "
                    f"{parent!r}, which is set {_HOW_OFTEN[levels[parent]]}"
                )
            levels[name] = max(levels[name], levels[parent])
    return levels
