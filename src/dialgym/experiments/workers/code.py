"""Digests of the code that a run depends on, since code changes more often than its version."""

import ast
import hashlib
import io
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from dialgym.errors import DialgymError
from dialgym.experiments.workers.inputs import digest_of_files
from dialgym.registry import (
    AGENTS,
    GIVEN,
    REWARDS,
    agent_class,
    installed,
    names_a_module,
    reward_plugin,
)

_OURS = ("dialgym", "dialgym.agents", "dialgym.wrappers")
# Nothing in these can change a run's numbers. A wheel has the last two inside dialgym's folder,
# and a checkout does not.
_NOT_OF_THE_CORE = {"chat", "cli", "language", "templates", "agents", "wrappers"}


class Code(NamedTuple):
    """What some runs execute.

    Attributes:
        sources: A digest of each package or module that it comes from.
        objects: A digest of each plugin that was given as an object, and of the probe.
        pickles: Those plugins by name, for workers that cannot import them.
    """

    sources: dict[str, str]
    objects: dict[str, str]
    pickles: dict[str, bytes]


def code_of(env: str, agent: str, reward: str, probe: object = None) -> Code:
    """The code of such a run, as it is at this moment."""
    modules, given = {env.rpartition(":")[0] or "dialgym"}, {}
    for name, group, find in (agent, AGENTS, agent_class), (reward, REWARDS, reward_plugin):
        if name in installed(group):
            modules.add(installed(group)[name].module)
        elif name in GIVEN or name.startswith("__main__:"):
            given[name] = find(name)
        elif group == AGENTS or names_a_module(name):
            find(name)  # A wrong name fails here, and not in every run.
            modules.add(name.partition(":")[0])
    objects = {}
    for name, found in (given | ({} if probe is None else {"the probe": probe})).items():
        objects[name], referred = _fingerprint(name, found)
        modules |= referred
    packages = _with_imports({module.partition(".")[0] for module in modules} - {"dialgym"})
    sources = {name: first_digest(name) for name in _OURS}
    sources |= {name: _digest(name) for name in sorted(packages)}
    return Code(sources, objects, {name: cloudpickle.dumps(found) for name, found in given.items()})


@cache
def first_digest(package: str) -> str:
    """A package's digest when it was first asked for: a process keeps what it has imported."""
    return _digest(package)


def edited_since_import(packages: Iterable[str]) -> bool:
    """Whether this process may hold other code of these packages than their files do."""
    now = logging.makeLogRecord({})
    started = now.created - now.relativeCreated / 1000  # Importing dialgym imports logging.
    held = (name for name in packages if name in sys.modules and name not in _OURS)
    return any(file.stat().st_mtime > started for name in held for file in _files(name)[1])


def _digest(package: str) -> str:
    root, files = _files(package)
    return digest_of_files(root, files) if files else "missing"


def _files(package: str) -> tuple[Path, list[Path]]:
    """The folder that a package's or module's files count from, and those files."""
    spec = sys.modules[package].__spec__ if package in sys.modules else find_spec(package)
    if spec and spec.submodule_search_locations:
        root = Path(next(iter(spec.submodule_search_locations)))
        skipped = {"__pycache__", *(_NOT_OF_THE_CORE if package == "dialgym" else ())}
        files = (file for file in root.rglob("*") if file.is_file())
        return root, [file for file in files if skipped.isdisjoint(file.relative_to(root).parts)]
    if spec and spec.has_location and Path(str(spec.origin)).is_file():
        return Path(str(spec.origin)).parent, [Path(str(spec.origin))]
    return Path(), []


def _is_the_users(package: str) -> bool:
    """Whether it lies among the user's own files, and is neither Python's nor installed."""
    if package in ("dialgym", "__main__") or package in sys.stdlib_module_names:
        return False
    with suppress(ValueError):  # A module that was made in memory.
        if spec := find_spec(package):
            place = Path(spec.origin or next(iter(spec.submodule_search_locations or [""])))
            return {"site-packages", "dist-packages"}.isdisjoint(place.parts)
    return False


def _with_imports(packages: set[str]) -> set[str]:
    """The packages, and those of the user's own that they import, however indirectly."""
    found, unread = set(packages), list(filter(_is_the_users, packages))
    while unread:
        imported = {name for file in _files(unread.pop())[1] for name in _imports(file)}
        new = list(filter(_is_the_users, imported - found))
        found.update(new)
        unread += new
    return found


def _imports(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # What cannot be read cannot be run either.
        for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else "")):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


class _Fingerprinter(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a notebook's code and all that it uses, without what differs between two sessions.

    Attributes:
        modules: Those that the pickle only refers to by name.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):
            return self.dispatch_table[CodeType](obj.replace(co_filename="", co_firstlineno=1))
        reduced = super().reducer_override(obj)
        if isinstance(obj, ModuleType):
            self.modules.add(obj.__name__)
        elif isinstance(obj, type | FunctionType) and reduced is NotImplemented:
            self.modules.add(obj.__module__)
        elif isinstance(obj, type) and len(reduced) > 2:
            make, (*definition, _random_id, _), *state = reduced
            return make, tuple(definition), *state
        return reduced


def _fingerprint(name: str, obj: object) -> tuple[str, set[str]]:
    """An object's digest, and the user's own modules that it refers to."""
    pickler = _Fingerprinter(pickled := io.BytesIO())
    try:
        pickler.dump(obj)
    except (PicklingError, TypeError) as error:
        raise DialgymError(
            f"{name} must be pickled, for workers and to tell when it changes, but: {error}"
        ) from None
    own = {module for module in pickler.modules if _is_the_users(module.partition(".")[0])}
    # An installed library counts by the files that are referred to: all of it may be gigabytes.
    for module in sorted(pickler.modules - own):
        if file := getattr(sys.modules.get(module), "__file__", None):
            pickled.write(Path(file).read_bytes())
    return hashlib.sha256(pickled.getvalue()).hexdigest()[:20], own
