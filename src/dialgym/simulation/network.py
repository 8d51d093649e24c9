"""User networks: the shipped one, saved ones and live ones, and what `user=` accepts.

pgmpy takes seconds to import, so making an environment reads a network's XMLBIF file directly.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from xml.etree import ElementTree

import numpy as np

from dialgym.errors import DialgymError
from dialgym.files import PathLike, check_version, new_file
from dialgym.simulation.compiler import Node, UserTables, compile_network

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

USER_FILE = "user.xml"
MAX_FILE_BYTES = 100_000_000
_VERSION = 1
_BUILT_IN = ("standard", "unfriendly")

Made = TypeVar("Made")
UserLike: TypeAlias = "PathLike | DiscreteBayesianNetwork"


def load_user(user: UserLike = "standard") -> "DiscreteBayesianNetwork":
    """A user as a pgmpy network: "standard", "unfriendly", an XMLBIF file or a fitted folder."""
    return to_pgmpy(nodes_of(user))


def save_user(network: "DiscreteBayesianNetwork", path: PathLike, overwrite: bool = False) -> None:
    """Check a network, and write it as XMLBIF."""
    from pgmpy.readwrite import XMLBIFWriter

    nodes = nodes_of(network)
    compile_network(nodes)
    stored = to_pgmpy(nodes)
    stored.name = f"dialgym user {_VERSION}"
    with new_file(path, overwrite) as draft:
        draft.write_text(f"{XMLBIFWriter(stored)}\n", encoding="utf-8")


def compile_user(user: UserLike) -> UserTables:
    """The tables of whatever `user=` accepts. They are shared: only read them."""
    if not isinstance(user, str | Path):
        return compile_network(nodes_of(user))
    return _read(user, _compile_file)


def nodes_of(user: UserLike) -> list[Node]:
    """The nodes of whatever `user=` accepts."""
    if not isinstance(user, str | Path):
        return _from_pgmpy(user)
    return _read(user, _parse)


def to_pgmpy(nodes: Sequence[Node]) -> "DiscreteBayesianNetwork":
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    states = {node.name: list(node.states) for node in nodes}
    network = DiscreteBayesianNetwork()
    network.add_nodes_from(states)
    network.add_edges_from((parent, node.name) for node in nodes for parent in node.parents)
    for name, _, parents, table in nodes:
        names = {variable: states[variable] for variable in (name, *parents)}
        columns = table.reshape(len(table), -1)
        network.add_cpds(TabularCPD(name, len(table), columns, parents, table.shape[1:], names))
    return network


def _read(user: str | Path, make: Callable[[bytes, bool], Made]) -> Made:
    """`make(content, unfriendly)`, with the file's name before any error."""
    file = _locate(user)
    try:
        return make(file.read_bytes(), user == "unfriendly")
    except DialgymError as error:
        raise DialgymError(f"{file}: {error}") from None


def _locate(user: str | Path) -> Path:
    if user in _BUILT_IN:
        return Path(str(files("dialgym.simulation") / "data" / USER_FILE))
    file = Path(user, USER_FILE) if Path(user).is_dir() else Path(user)
    if not file.is_file():
        raise DialgymError(
            f"there is no user at {file}: give 'standard', 'unfriendly', the folder that fit-user "
            "wrote, an XMLBIF file or a pgmpy network"
        )
    if file.stat().st_size > MAX_FILE_BYTES:
        raise DialgymError(f"{file} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return file


@lru_cache(maxsize=8)
def _compile_file(content: bytes, unfriendly: bool) -> UserTables:
    return compile_network(_parse(content, unfriendly))


def _parse(content: bytes, unfriendly: bool) -> list[Node]:
    try:
        network = ElementTree.fromstring(content).find("NETWORK")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DialgymError(
            f"this is not XMLBIF ({error}); load other formats with pgmpy, and pass the network"
        ) from None
    if network is None:
        raise DialgymError("this is not XMLBIF: it has no NETWORK")
    if marked := re.fullmatch(r"dialgym user (\d+)", network.findtext("NAME", "")):
        check_version("its NAME", "user", int(marked[1]), _VERSION)

    def texts(element: ElementTree.Element, tag: str) -> tuple[str, ...]:
        return tuple((child.text or "").strip() for child in element.findall(tag))

    states = {v.findtext("NAME", "").strip(): texts(v, "OUTCOME") for v in network.iter("VARIABLE")}
    definitions = {d.findtext("FOR", "").strip(): d for d in network.iter("DEFINITION")}
    nodes = []
    for name in states:
        try:
            parents = texts(definitions[name], "GIVEN")
            table = np.array(definitions[name].findtext("TABLE", "").split(), dtype=np.float64)
            table = table.reshape([len(states[variable]) for variable in (*parents, name)])
        except (KeyError, ValueError):
            raise DialgymError(f"{name!r} has no table that fits its states and parents") from None
        nodes.append(Node(name, states[name], parents, np.moveaxis(table, -1, 0)))
    return [_made_unfriendly(node, states) for node in nodes] if unfriendly else nodes


def _made_unfriendly(node: Node, states: dict[str, tuple[str, ...]]) -> Node:
    """A user who says one thing at a time, and volunteers nothing beside it."""
    contexts = {
        "mention": {"so_far": ["something"], "role": ["untouched", "invited"]},
        "two_questions": {},
    }.get(node.name)
    if contexts is not None:
        picks = [
            [states[parent].index(state) for state in contexts.get(parent, states[parent])]
            for parent in node.parents
        ]
        for state, probability in (("no", 1), ("yes", 0)):
            node.table[np.ix_([node.states.index(state)], *picks)] = probability
    return node


def _from_pgmpy(network: Any) -> list[Node]:
    if not hasattr(network, "get_cpds"):
        raise DialgymError(f"user must be a name, a path or a pgmpy network, not {network!r}")
    cpds = {cpd.variable: cpd for cpd in network.get_cpds()}
    for name in network.nodes:
        if name not in cpds or not hasattr(cpds[name], "state_names"):
            raise DialgymError(f"the node {name!r} has no TabularCPD")
    nodes = []
    for name, cpd in cpds.items():
        parents = cpd.variables[1:]
        if set(parents) != set(network.get_parents(name)):
            raise DialgymError(
                f"the table of {name!r} is given {sorted(map(str, parents))}, but its edges come "
                f"from {sorted(map(str, network.get_parents(name)))}"
            )
        # A table may list a parent's states in an order of its own.
        order = [list(range(cpd.variable_card))]
        for parent in parents:
            listed, own = list(cpd.state_names[parent]), cpds[parent].state_names[parent]
            if set(listed) != set(own):
                raise DialgymError(f"the table of {name!r} gives {parent!r} the states {listed}")
            order.append([listed.index(state) for state in own])
        table = np.asarray(cpd.values, dtype=np.float64)[np.ix_(*order)]
        states = tuple(map(str, cpd.state_names[name]))
        nodes.append(Node(str(name), states, tuple(map(str, parents)), table))
    return nodes
