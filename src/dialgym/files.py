"""Writing results safely: never over earlier ones unasked, never half-way, never as code."""

import csv
import errno
import io
import os
import re
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from dialgym.errors import DialgymError

PathLike: TypeAlias = str | os.PathLike[str]

_DRAFT = ".dialgym-draft-"
# A spreadsheet that splits at another separator than the comma does not see our quotes, so for it
# a cell may begin after that separator, or after a line break.
_FORMULA = re.compile(r"""(^|[;|\t\r\n])(?=[ "]*[=+@-])""")


def check_free(path: PathLike, overwrite: bool = False) -> None:
    """Refuse a path that is taken, or cannot be written. Call it before long work."""
    target = Path(path)
    nearest = next(place for place in (target, *target.parents) if place.exists())
    if nearest != target and not nearest.is_dir():
        raise DialgymError(f"{target} cannot be made: {nearest} is a file")
    if not overwrite and _is_taken(target):
        raise DialgymError(
            f"{target} already exists: choose another path, or pass --overwrite (overwrite=True)"
        )
    with _scratch(nearest if nearest.is_dir() else nearest.parent, target):
        pass


def check_free_file(path: PathLike, overwrite: bool = False) -> None:
    """`check_free`, for a path that is to be a file."""
    if Path(path).is_dir():
        raise DialgymError(f"{path} is a folder: name a file")
    if Path(path).exists() and not Path(path).is_file():
        raise DialgymError(f"{path} is a device or a pipe: name a file")
    check_free(path, overwrite)


def check_free_folder(path: PathLike, overwrite: bool = False) -> None:
    """`check_free`, for a path that is to be a folder."""
    if Path(path).is_file():
        raise DialgymError(f"{path} is a file: name a folder")
    check_free(path, overwrite)


def _is_taken(target: Path) -> bool:
    if not target.is_dir():
        return target.exists()
    # A fresh volume has a lost+found.
    return any(not entry.name.startswith((_DRAFT, "lost+found")) for entry in target.iterdir())


@contextmanager
def _tidy_on_sigterm() -> Iterator[None]:
    """Have SIGTERM end the process through an exception, so that `with` blocks clean up.

    A program's own handler stays, and only the main thread can set one.
    """
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _scratch(folder: Path, target: Path) -> Iterator[Path]:
    """A path with the target's name, in a hidden folder that goes when the block ends."""
    with _tidy_on_sigterm(), _hidden_folder(folder, target) as scratch:
        try:
            yield Path(scratch, target.name)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise DialgymError(f"{target} was not written: {os.strerror(error.errno)}") from None


def _hidden_folder(folder: Path, target: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder)
    except OSError as error:
        raise DialgymError(f"{target} cannot be written in {folder}: {error.strerror}") from None


@contextmanager
def new_file(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path, whose file takes the place of `path` if the block succeeds."""
    target = Path(path)
    check_free_file(target, overwrite)
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(target.parent, target) as draft:
        yield draft
        check_free(target, overwrite)
        draft.replace(target)


@contextmanager
def new_folder(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, whose entries move into `path` if the block succeeds.

    Overwriting replaces entries of the same name, and leaves the folder's other files alone.
    """
    target = Path(path).resolve()
    check_free_folder(path, overwrite)
    target.parent.mkdir(parents=True, exist_ok=True)
    # A folder that exists may be a volume of its own, or the only place that can be written.
    with _scratch(target if target.exists() else target.parent, target) as draft:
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


@contextmanager
def as_private_as(*sources: PathLike) -> Iterator[None]:
    """Keep whatever the block writes from the group, or from others, if any source is so kept."""
    mask = before = os.umask(0o077)
    try:
        for mode in (Path(source).stat().st_mode for source in sources):
            mask |= 0 if mode & stat.S_IRGRP else stat.S_IRWXG
            mask |= 0 if mode & stat.S_IROTH else stat.S_IRWXO
        os.umask(mask)
        yield
    finally:
        os.umask(before)


def write_csv(
    path: PathLike, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Write rows so that a spreadsheet shows their text as text, and never runs it."""

    def inert(cell: object) -> object:
        return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell

    if not columns:
        rows = list(rows)
        columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(inert, columns))
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    # Without a byte-order mark, Excel takes accents for letters of the local code page.
    encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"
    Path(path).write_text(text.getvalue(), encoding, "replace", newline="")


def check_version(path: PathLike, kind: str, found: object, version: int) -> None:
    """Refuse a stored thing whose format this release does not know."""
    if found != version:
        raise DialgymError(
            f"{path}: this {kind} has format version {found!r}, but this dialgym reads version "
            f"{version}; if the file is newer, upgrade dialgym"
        )


def cache_folder() -> Path:
    """For what can be worked out again: dialgym/ in $XDG_CACHE_HOME, or else in ~/.cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dialgym")
