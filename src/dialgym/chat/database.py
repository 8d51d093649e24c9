"""The chat's SQLite file: how it is opened, checked, migrated, written and copied."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

import filelock
import msgspec

from dialgym.chat import schema
from dialgym.errors import DialgymError
from dialgym.files import PathLike, check_version, new_file

_TRUE_SYNCS = "PRAGMA fullfsync = ON"  # Without it, macOS only pretends to sync.


class StorageError(DialgymError):
    """The database is damaged, or its disk has failed or is full."""


class Database:
    """One connection, which any thread may use. What it writes survives the death of the process.

    A commit goes to SQLite's log, FILE-wal. `flush` moves the log into the file, as a writer also
    does when it leaves.
    """

    def __init__(self, path: PathLike | None, mode: str) -> None:
        self.path, self._lock = path, threading.RLock()
        uri = ":memory:" if path is None else f"{Path(path).resolve().as_uri()}?mode={mode}"
        with self._explained():
            self._connection = sqlite3.connect(
                uri, isolation_level=None, check_same_thread=False, uri=True
            )

    @classmethod
    @contextmanager
    def for_writing(cls, path: PathLike | None) -> Iterator[Self]:
        """Open or create the database as its only writer. Without a path it lives in memory."""
        if path is not None and not Path(path).exists():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).touch(mode=0o600)  # It will hold what callers typed.
        with closing(cls(path, "rw")) as database, ExitStack() as resources:
            if not database._is_blank():
                database._check()
            if path is not None:
                resources.enter_context(claimed(path, "dialgym serve or dialgym chat"))
            # A commit then reaches the operating system at once, and the disk at the next flush.
            database._run("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            # A commit that found the log long would stop to move it. Leave that to `flush`.
            database._run(f"{_TRUE_SYNCS}; PRAGMA wal_autocheckpoint = 16000")
            if database._is_blank():
                database._become_current(schema.TABLES)
            elif steps := database._migrations():
                database._become_current(steps)
            resources.callback(database._empty_log)
            yield database

    @classmethod
    @contextmanager
    def for_reading(cls, path: PathLike) -> Iterator[Self]:
        """The database as it is at this moment, even while a server writes to it.

        One of an earlier version is migrated in memory, and its file stays as it is.
        """
        with cls._as_it_is(path) as database:
            if not (steps := database._migrations()):
                yield database
                return
            with closing(cls(None, "rw")) as copy:
                database._copy_to(copy, path)
                copy._become_current(steps)
                yield copy

    @classmethod
    @contextmanager
    def _as_it_is(cls, path: PathLike) -> Iterator[Self]:
        Path(path).stat()
        with closing(cls(path, "ro")) as database:
            database._query("BEGIN")
            database._check()
            yield database

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def flush(self) -> None:
        """Move the log into the file and onto the disk, as far as readers allow."""
        self._query("PRAGMA wal_checkpoint(PASSIVE)")

    def flush_aside(self) -> None:
        """The same on another connection, so that other threads can go on writing meanwhile."""
        with closing(Database(self.path, "rw")) as other:
            other._run(_TRUE_SYNCS)
            other.flush()

    @contextmanager
    def transaction(self, durable: bool = False) -> Iterator[None]:
        """Write all that the block writes, or none of it. `durable` also waits for the disk."""
        with self._lock, self._explained(), ExitStack() as afterwards:
            if durable:
                self._query("PRAGMA synchronous = FULL")
                afterwards.callback(self._query, "PRAGMA synchronous = NORMAL")
            with self._connection:
                self._query("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Put it down to damage if the block cannot make sense of what was read."""
        try:
            yield
        except StorageError:
            raise
        except (ValueError, msgspec.MsgspecError) as error:
            raise self._damage(error) from None

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    def _write(self, statement: str, *values: object) -> int:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).lastrowid or 0

    def _run(self, script: str) -> None:
        with self._lock, self._explained():
            self._connection.executescript(script)

    def _is_blank(self) -> bool:
        return not self._query("SELECT 1 FROM sqlite_schema")

    def _migrations(self) -> str:
        ((version,),) = self._query("PRAGMA user_version")
        return "".join(schema.MIGRATIONS[old] for old in range(version, schema.VERSION))

    def _become_current(self, script: str) -> None:
        self._run(f"BEGIN; {script} PRAGMA user_version = {schema.VERSION}; COMMIT;")

    def _copy_to(self, copy: "Database", path: PathLike) -> None:
        copy.path = path  # Errors name the file that was asked for.
        with copy._explained():
            self._connection.backup(copy._connection)

    def _check(self) -> None:
        ((maker, version),) = self._query(
            "SELECT * FROM pragma_application_id, pragma_user_version"
        )
        if maker != schema.APPLICATION_ID:
            raise DialgymError(
                f"{self.path}: this database was not made by dialgym serve or dialgym chat"
            )
        if version not in schema.MIGRATIONS:
            check_version(str(self.path), "chat database", version, schema.VERSION)
        # SQLite by itself would go on writing to a damaged file, and skip rows that an index lost.
        ((verdict,),) = self._query("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise self._damage(verdict.splitlines()[-1])

    def _empty_log(self) -> None:
        try:
            ((_, logged, moved),) = self._query("PRAGMA wal_checkpoint(FULL)")
            if moved < logged:
                raise StorageError(f"{self.path}: another program is reading it")
        except StorageError as error:
            raise StorageError(
                f"{error}. Nothing is lost, but its latest part is still in {self.path}-wal: "
                "keep the two files together until the next start"
            ) from None

    def _damage(self, cause: object) -> StorageError:
        return StorageError(
            f"{self.path}: this chat database is damaged ({cause}): go back to a backup of it"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
            raise StorageError(f"{self.path}: {error}") from None
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise self._damage(error) from None


def back_up(database: PathLike, path: PathLike, overwrite: bool = False) -> None:
    """Copy a chat database, models and all, into one whole file. A server may be running."""
    target = Path(path).resolve()
    if target == Path(database).resolve():
        raise DialgymError(f"{path} is the database to copy: choose another path")
    if Path(f"{target}-wal").exists():
        raise DialgymError(f"{path}-wal would be taken for part of the copy: choose another path")
    with (
        Database._as_it_is(database) as source,
        new_file(path, overwrite) as draft,
        closing(Database(draft, "rwc")) as copy,
    ):
        shutil.copymode(database, draft)
        source._copy_to(copy, path)
        copy._run("PRAGMA journal_mode = DELETE")  # It can then be read on a read-only disk.


@contextmanager
def claimed(path: PathLike, rivals: str) -> Iterator[None]:
    """Be a file's only writer, or say that another of these commands is."""
    lock = filelock.FileLock(f"{Path(path).resolve()}-lock", timeout=0, thread_local=False)
    try:
        held = lock.acquire()
    except filelock.Timeout:
        raise DialgymError(f"{path}: another {rivals} is using it") from None
    with held:
        yield
