"""The files that runs name, copied under names that are made from their content."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import structs

from dialgym.errors import DialgymError
from dialgym.experiments.run.spec import Run, reward_file
from dialgym.saved import copy_input, named_inputs

_SETTINGS = ("env_settings", "agent_settings", "reward_settings")
_COPY = "dialgym-input-"


class Snapshot:
    """Copies of the files that runs name, each under a name made from its content.

    A run's identity then follows its inputs' content, a file edited during a grid changes nothing,
    and workers that share no disk can be sent the folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._copies: dict[tuple[str, str], str] = {}

    def portable(self, run: Run) -> Run:
        """The run with each path replaced by its copy's place in the folder."""
        changes: dict[str, Any] = {}
        for group in _SETTINGS:
            settings = getattr(run, group)
            if paths := named_inputs(settings):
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
            message = message.replace(copy, path)
        return message

    def _copy(self, setting: str, path: Path) -> str:
        if (setting, str(path)) not in self._copies:
            draft = self.folder / "draft"
            place = copy_input(setting, path, draft).relative_to(draft)
            name = _COPY + digest_of_files(draft, draft.iterdir())
            shutil.rmtree(self.folder / name, ignore_errors=True)
            draft.rename(self.folder / name)
            self._copies[setting, str(path)] = (name / place).as_posix()
        return self._copies[setting, str(path)]


def located(run: Run, folder: Path) -> Run:
    """A portable run, with its inputs found in a snapshot's folder."""

    def find(value: Any) -> Any:
        copied = isinstance(value, str) and value.startswith(_COPY)
        return str(folder / value) if copied else value

    groups = {g: {key: find(value) for key, value in getattr(run, g).items()} for g in _SETTINGS}
    return structs.replace(run, corpus=find(run.corpus), reward=find(run.reward), **groups)


def digest_of_files(root: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        with file.open("rb") as content:
            digest.update(file.relative_to(root).as_posix().encode())
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:20]
