"""Finished runs, kept in SQLite as they end, so that no interruption loses or tears one."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dialgym.errors import DialgymError
from dialgym.files import check_version

STORE_FILE = "runs.sqlite"

_VERSION = 1


class ResultStore:
    """Encoded results, by the digest of all that decided them."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, key: bytes) -> bytes | None:
        found = self._connection.execute("SELECT result FROM runs WHERE key = ?", [key]).fetchone()
        return None if found is None else bytes(found[0])

    def put(self, results: Iterable[tuple[bytes, bytes]]) -> None:
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?)", results)


@contextmanager
def open_store(folder: Path | None) -> Iterator[ResultStore]:
    """The store in a folder, which is made if need be; for None, one that keeps nothing."""
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    file = ":memory:" if folder is None else folder / STORE_FILE
    try:
        with closing(sqlite3.connect(file, timeout=1)) as connection:
            # Held by one process, a write-ahead log works on network disks too. With it, a commit
            # need not wait for the disk to be safe from corruption.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            check_version(file, "store of runs", found or _VERSION, _VERSION)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS runs (key BLOB PRIMARY KEY, result BLOB NOT NULL);"
                f"PRAGMA user_version = {_VERSION};"
            )
            yield ResultStore(connection)
    except sqlite3.DatabaseError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        cause = "another comparison is running in this folder" if busy else error
        raise DialgymError(f"{file}: {cause}") from None
