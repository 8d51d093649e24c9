"""What a run depends on besides its settings: the files they name, and the code that runs it."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec import structs

from dialgym.errors import DialgymError, check_choice
from dialgym.experiments.run.spec import Run
from dialgym.plugins import AGENTS, REWARDS, installed
from dialgym.saved import REWARD_FILE, copy_input, named_files

_LIBRARIES = (
    *("dialgym", "gymnasium", "numba", "numpy", "pgmpy", "scikit-learn", "scipy"),
    *("torch", "stable-baselines3", "sb3-contrib"),
)
_SETTINGS = ("env_settings", "agent_settings", "reward_settings")
_COPY = "dialgym-input-"
# Nothing in these can change a run's numbers.
_BYSTANDERS = {"__pycache__", "chat", "cli", "language", "templates"}


def reward_file(reward: str) -> Path | None:
    """The fitted model that a run's `reward` names; None for a plugin's name."""
    if reward in installed(REWARDS):
        return None
    path = Path(reward)
    if not path.exists():
        check_choice("reward", reward, [*installed(REWARDS), "or the path of a fitted one"])
    return path / REWARD_FILE if path.is_dir() else path


class Snapshot:
    """Copies of the files that runs name, each under a name made from its content.

    A run's identity then follows its inputs' content, a file edited during a grid changes nothing,
    and workers that share no disk can be sent the folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._copies: dict[tuple[str, Path], str] = {}

    def portable(self, run: Run) -> Run:
        """The run with each path replaced by its copy's place in the folder."""
        changes: dict[str, Any] = {}
        for group in _SETTINGS:
            settings = getattr(run, group)
            if paths := named_files(settings):
                changes[group] = settings | {key: self._copy(key, paths[key]) for key in paths}
        if run.corpus is not None:
            if not Path(run.corpus).is_file():
                raise DialgymError(f"{run.corpus}: there is no such corpus file")
            changes["corpus"] = self._copy("corpus", Path(run.corpus))
        if fitted := reward_file(run.reward):
            changes["reward"] = self._copy("reward", fitted)
        return structs.replace(run, **changes) if changes else run

    def with_own_paths(self, message: str) -> str:
        """A worker's message, naming the user's files and not their copies."""
        for (_, path), copy in self._copies.items():
            message = message.replace(copy, str(path))
        return message

    def _copy(self, setting: str, path: Path) -> str:
        if (setting, path) not in self._copies:
            draft = self.folder / "draft"
            place = copy_input(setting, path, draft).relative_to(draft)
            name = _COPY + _digest(draft, draft.iterdir())
            shutil.rmtree(self.folder / name, ignore_errors=True)
            draft.rename(self.folder / name)
            self._copies[setting, path] = (name / place).as_posix()
        return self._copies[setting, path]


def located(run: Run, folder: Path) -> Run:
    """A portable run, with its inputs found in a snapshot's folder."""

    def find(value: Any) -> Any:
        copied = isinstance(value, str) and value.startswith(_COPY)
        return str(folder / value) if copied else value

    groups = {g: {key: find(value) for key, value in getattr(run, g).items()} for g in _SETTINGS}
    return structs.replace(run, corpus=find(run.corpus), reward=find(run.reward), **groups)


def _digest(root: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        with file.open("rb") as content:
            digest.update(file.relative_to(root).as_posix().encode())
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:20]


@cache
def library_versions() -> dict[str, str]:
    """The installed ones among the libraries that can change a run's numbers."""
    versions = {}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions


@cache
def code_of(env: str, agent: str, reward: str) -> dict[str, str]:
    """A digest of each package that such a run's code comes from.

    Version numbers would not do: nobody raises theirs between two tries of an idea.
    """
    check_choice("agent", agent, installed(AGENTS))
    plugins = [installed(AGENTS)[agent], installed(REWARDS).get(reward)]
    modules = [point.module for point in plugins if point] + [env.rpartition(":")[0] or "dialgym"]
    packages = {module.partition(".")[0] for module in modules}
    ours = ("dialgym", "dialgym.agents", "dialgym.wrappers")
    return {name: _source_digest(name) for name in sorted({*ours, *packages})}


def probe_digest(probe: Callable[..., Any]) -> str:
    """Different for another function or other bound values, and after an edit to its package."""
    import cloudpickle

    home = (getattr(probe, "func", probe).__module__ or "__main__").partition(".")[0]
    # What cannot be imported by name, such as a script's function, is pickled with its code.
    return hashlib.sha256(cloudpickle.dumps(probe)).hexdigest() + _source_digest(home)


@cache
def _source_digest(package: str) -> str:
    spec = sys.modules[package].__spec__ if package in sys.modules else find_spec(package)
    if spec is None or spec.origin is None or not Path(spec.origin).is_file():
        return "unknown"
    root = Path(spec.origin).parent
    if spec.submodule_search_locations is None:
        return _digest(root, [Path(spec.origin)])
    # A wheel has agents and wrappers inside dialgym's folder, and a checkout does not.
    skipped = _BYSTANDERS | {"agents", "wrappers"} if package == "dialgym" else {"__pycache__"}
    files = (file for file in root.rglob("*") if skipped.isdisjoint(file.relative_to(root).parts))
    return _digest(root, filter(Path.is_file, files))
