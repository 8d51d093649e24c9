"""An experiment's folder: its stored runs, its report, and the record of how it was made."""

import platform
import shutil
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.cells import settings_of
from dialgym.experiments.reports.report import PAGE, Report
from dialgym.experiments.run.spec import Result
from dialgym.experiments.run.versions import library_versions
from dialgym.experiments.workers.store import STORE_FILE
from dialgym.files import check_free_folder, new_folder

_RECORD = "settings.json"


def check_resumable(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds something other than an earlier grid."""
    if not (folder / STORE_FILE).is_file():
        check_free_folder(folder, overwrite)


def publish(
    report: Report, runner: Runner, settings: Mapping[str, Any], keep_earlier: bool
) -> None:
    """Write a report into its runner's folder, with every run's numbers and what made them.

    Args:
        keep_earlier: Move the last report into `earlier/`, unless its tables are the same.
    """
    folder, code = runner.folder, runner.code
    assert folder is not None
    folder.mkdir(parents=True, exist_ok=True)
    versions = {"python": platform.python_version()} | library_versions()
    report.data("runs", map(_run_row, runner.results))
    facts = (
        {name: msgspec.json.encode(value).decode() for name, value in settings.items()}
        | versions
        | {f"source of {package}": digest for package, digest in code.items()}
    )
    rows = [{"name": name, "value": value} for name, value in facts.items()]
    caption = f"What is needed to repeat these runs. It is also in {_RECORD}."
    report.table("", rows, caption, title="Settings and versions", folded=True)
    with new_folder(folder, overwrite=True) as draft:
        report.write(draft, for_papers=True)
        files = sorted(file.name for file in draft.iterdir())
        record = {"version": 1, "settings": settings, "versions": versions, "code": code}
        (draft / _RECORD).write_bytes(
            msgspec.json.format(msgspec.json.encode(record | {"files": files})) + b"\n"
        )
        earlier = list(_earlier_files(folder))
        tables = [file for file in earlier if file.suffix == ".csv"]
        if keep_earlier and earlier and not all(_same(draft / old.name, old) for old in tables):
            shelf = next(p for n in count(1) if not (p := folder / "earlier" / str(n)).exists())
            shelf.mkdir(parents=True)
            for file in earlier:
                shutil.copy2(file, shelf)
    for file in earlier:
        if file.name not in (*files, _RECORD):
            file.unlink()


def _earlier_files(folder: Path) -> Iterator[Path]:
    try:
        names = {*msgspec.json.decode((folder / _RECORD).read_bytes())["files"], _RECORD}
    except (FileNotFoundError, msgspec.DecodeError, KeyError, TypeError):
        names = {PAGE, "runs.csv", _RECORD}
    return (file for file in folder.iterdir() if file.name in names and file.is_file())


def _same(one: Path, other: Path) -> bool:
    return one.is_file() and one.read_bytes() == other.read_bytes()


def _run_row(result: Result) -> dict[str, Any]:
    scalars = {k: v for k, v in result.outcomes.items() if not isinstance(v, list | dict)}
    return settings_of(result.run) | {"seed": result.run.seed} | scalars | {"error": result.error}
