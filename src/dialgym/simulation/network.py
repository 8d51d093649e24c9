"""User networks: the shipped one, saved ones and live ones, and what `user=` accepts.

pgmpy takes seconds to import, so making an environment reads a network's XMLBIF file directly.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast
from xml.etree import ElementTree

import numpy as np

from dialgym.errors import DialgymError, MissingExtraError
from dialgym.files import PathLike, check_version, new_file
from dialgym.simulation.compiler import Node, UserTables, compile_network
from dialgym.simulation.population import CallersLike, made_unfriendly, populated
from dialgym.simulation.variables import KIND

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

USER_FILE = "user.xml"
MAX_FILE_BYTES = 100_000_000
_VERSION = 1
BUILT_IN_USERS = ("standard", "unfriendly")

UserLike: TypeAlias = "PathLike | DiscreteBayesianNetwork | list[Node]"


def load_user(
    user: UserLike = "standard", callers: CallersLike | None = None
) -> "DiscreteBayesianNetwork":
    """A user as a pgmpy network: "standard", "unfriendly", an XMLBIF file or a fitted folder.

    With `callers="all"`, it is the population that `Restaurants-v1` makes of that user.
    """
    return to_pgmpy(nodes_of(user, callers))


def save_user(network: UserLike, path: PathLike, overwrite: bool = False) -> None:
    """Check a network, and write it as XMLBIF."""
    nodes = nodes_of(network)
    compile_network(nodes)
    with new_file(path, overwrite) as draft:
        draft.write_bytes(_format(nodes))


def compile_user(
    user: UserLike, callers: CallersLike | None = None
) -> tuple[UserTables, tuple[str, ...]]:
    """The tables of whatever `user=` accepts, and its kinds of caller. Only read the tables."""
    if isinstance(user, str | Path) and isinstance(callers, str | None):
        return _compile_file(user, _locate(user).read_bytes(), callers)
    return _compile(user, callers)


@lru_cache(maxsize=8)
def _compile_file(
    user: str | Path, content: bytes, callers: str | None
) -> tuple[UserTables, tuple[str, ...]]:
    """The content is only the cache's key."""
    return _compile(user, callers)


def _compile(user: UserLike, callers: CallersLike | None) -> tuple[UserTables, tuple[str, ...]]:
    nodes = nodes_of(user, callers)
    with naming(user):
        return compile_network(nodes), next((n.states for n in nodes if n.name == KIND), ())


def nodes_of(user: UserLike, callers: CallersLike | None = None) -> list[Node]:
    """The nodes of whatever `user=` and `callers=` accept."""
    with naming(user):
        if isinstance(user, str | Path):
            nodes = _parse(_locate(user).read_bytes())
        else:
            is_nodes = isinstance(user, list) and all(isinstance(node, Node) for node in user)
            nodes = cast(list[Node], user) if is_nodes else _from_pgmpy(user)
    nodes = made_unfriendly(nodes) if user == "unfriendly" else nodes
    return nodes if callers is None else populated(nodes, callers)


def to_pgmpy(nodes: Sequence[Node]) -> "DiscreteBayesianNetwork":
    try:
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork
    except ModuleNotFoundError:
        raise MissingExtraError(
            "a pgmpy network needs pgmpy, whose releases do not yet allow Python 3.15: "
            "run pip install --ignore-requires-python pgmpy"
        ) from None

    states = {node.name: list(node.states) for node in nodes}
    network = DiscreteBayesianNetwork()
    network.add_nodes_from(states)
    network.add_edges_from((parent, node.name) for node in nodes for parent in node.parents)
    for name, _, parents, table in nodes:
        names = {variable: states[variable] for variable in (name, *parents)}
        columns = table.reshape(len(table), -1)
        network.add_cpds(TabularCPD(name, len(table), columns, parents, table.shape[1:], names))
    return network


@contextmanager
def naming(user: UserLike) -> Iterator[None]:
    """Put the name of the user's file, if there is one, before any error."""
    place = f"{_locate(user)}: " if isinstance(user, str | Path) else ""
    try:
        yield
    except DialgymError as error:
        raise DialgymError(f"{place}{error}") from None


def _locate(user: str | Path) -> Path:
    if user in BUILT_IN_USERS:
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


def _format(nodes: Sequence[Node]) -> bytes:
    """XMLBIF. pgmpy's own writer rewrites punctuation, which can give two states one name."""
    root = ElementTree.Element("BIF", VERSION="0.3")
    network = ElementTree.SubElement(root, "NETWORK")

    def add(parent: ElementTree.Element, tag: str, *texts: str) -> None:
        for text in texts:
            if text != text.strip() or not (text and text.isprintable()):
                raise DialgymError(f"XMLBIF cannot hold the name {text!r}: rename it")
            ElementTree.SubElement(parent, tag).text = text

    add(network, "NAME", f"dialgym user {_VERSION}")
    nodes = sorted(nodes, key=lambda node: node.name)
    for node in nodes:
        variable = ElementTree.SubElement(network, "VARIABLE", TYPE="nature")
        add(variable, "NAME", node.name)
        add(variable, "OUTCOME", *node.states)
    for node in nodes:
        definition = ElementTree.SubElement(network, "DEFINITION")
        add(definition, "FOR", node.name)
        add(definition, "GIVEN", *node.parents)
        add(definition, "TABLE", " ".join(map(str, np.moveaxis(node.table, 0, -1).flat)))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _parse(content: bytes) -> list[Node]:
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
    return nodes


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
