"""Writing results safely: never over earlier ones unasked, never half-way, never as code."""

import csv
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import numpy as np

from dialgym.arrays import Array
from dialgym.errors import DialgymError

PathLike: TypeAlias = str | os.PathLike[str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_HEADER = "__header__"


def check_free(path: PathLike, overwrite: bool = False) -> None:
    """Refuse a path that holds something already. Call it before long work, to fail early."""
    target = Path(path)
    taken = any(target.iterdir()) if target.is_dir() else target.exists()
    if taken and not overwrite:
        raise DialgymError(
            f"{target} already exists: choose another path, or pass --overwrite (overwrite=True)"
        )


@contextmanager
def _staged(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        yield Path(scratch, target.name)


@contextmanager
def new_file(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path, whose file takes the place of `path` if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise DialgymError(f"{target} is a folder: name a file")
    check_free(target, overwrite)
    with _staged(target) as draft:
        yield draft
        check_free(target, overwrite)
        draft.replace(target)


@contextmanager
def new_folder(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, whose entries move into `path` if the block succeeds.

    Overwriting replaces entries of the same name, and leaves the folder's other files alone.
    """
    target = Path(path).resolve()
    if target.is_file():
        raise DialgymError(f"{path} is a file: name a folder")
    check_free(path, overwrite)
    with _staged(target) as draft:
        draft.mkdir()
        yield draft
        check_free(path, overwrite)
        if not target.exists():
            draft.rename(target)
            return
        for entry in draft.iterdir():
            if entry.is_dir():
                shutil.rmtree(target / entry.name, ignore_errors=True)
            entry.replace(target / entry.name)


def write_csv(path: PathLike, rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows so that a spreadsheet shows their text as text, and never runs it."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    table = list(rows)
    columns = list(dict.fromkeys(column for row in table for column in row))
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert, columns))
        writer.writerows([inert(row.get(column)) for column in columns] for row in table)


def check_version(path: PathLike, kind: str, found: object, version: int) -> None:
    """Refuse a stored thing whose format this release does not know."""
    if found != version:
        raise DialgymError(
            f"{path}: this {kind} has format version {found!r}, but this dialgym reads version "
            f"{version}; if the file is newer, upgrade dialgym"
        )


def save_arrays(
    path: PathLike,
    kind: str,
    version: int,
    settings: Mapping[str, Any],
    arrays: Mapping[str, Array],
    overwrite: bool = False,
) -> None:
    """Store a model as an .npz archive with a JSON header, which loads without running code."""
    header = msgspec.json.encode({"kind": kind, "version": version, "settings": settings})
    with new_file(path, overwrite) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **{_HEADER: np.frombuffer(header, np.uint8)}, **arrays)


def load_arrays(path: PathLike, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Array]]:
    """Read back the settings and arrays that `save_arrays` stored."""
    try:
        with Path(path).open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        header = msgspec.json.decode(arrays.pop(_HEADER).tobytes())
        found, found_version, settings = header["kind"], header["version"], header["settings"]
    except OSError as error:
        raise DialgymError(f"{path}: {error.strerror}") from None
    except (zipfile.BadZipFile, ValueError, KeyError, TypeError, msgspec.DecodeError):
        raise DialgymError(f"{path}: this is not a dialgym {kind}, or it is damaged") from None
    if found != kind:
        raise DialgymError(f"{path}: this is a {found}, not a {kind}")
    check_version(path, kind, found_version, version)
    return settings, arrays
