"""Vectors that were computed before, in an SQLite file for each encoder."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import chain

import numpy as np

from dialgym.arrays import Floats
from dialgym.errors import DialgymError
from dialgym.files import cache_folder

#: Past this, the oldest vectors are dropped.
MOST_VECTORS = 1_000_000

_VERSION = 1  # Raise it whenever the same weights and text would give another vector.
_KEYS_AT_ONCE = 900


def cached(encoder: str, texts: Sequence[str], embed: Callable[[list[str]], Floats]) -> Floats:
    """The vectors of different texts, of which only the new ones go to `embed`.

    The file holds a hash of each text, and only its owner can read it.
    """
    path = cache_folder() / f"vectors-{_VERSION}-{encoder}.sqlite"
    keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        with closing(sqlite3.connect(path, timeout=60)) as database:
            found = _read(database, keys)
            if new := {
                key: text for key, text in zip(keys, texts, strict=True) if key not in found
            }:
                vectors = embed([*new.values()]).astype("<f2")
                found |= zip(new, (vector.tobytes() for vector in vectors), strict=True)
                _write(database, [(key, found[key]) for key in new])
    except (sqlite3.Error, OSError) as error:
        raise DialgymError(
            f"{path}: the cache of vectors cannot be used ({error}): delete it, or set "
            "XDG_CACHE_HOME to another folder"
        ) from None
    halves = np.frombuffer(b"".join(map(found.__getitem__, keys)), "<f2")
    return halves.reshape(len(keys), -1).astype(np.float32)


def _read(database: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, bytes]:
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
    query = "SELECT key, vector FROM vectors WHERE key IN ({})"
    parts = (keys[start : start + _KEYS_AT_ONCE] for start in range(0, len(keys), _KEYS_AT_ONCE))
    rows = (database.execute(query.format(",".join("?" * len(part))), part) for part in parts)
    return dict(chain.from_iterable(rows))


def _write(database: sqlite3.Connection, rows: list[tuple[bytes, bytes]]) -> None:
    with database:
        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        oldest = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?"
        database.execute(oldest, [MOST_VECTORS])
