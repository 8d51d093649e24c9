"""The chat's SQLite database. Whatever a method has written survives the death of the process."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import msgspec

from dialgym.domain import Act, Hypothesis
from dialgym.errors import DialgymError
from dialgym.files import PathLike, check_version
from dialgym.language.understanding import Reading

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"dgym")
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE conversations (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    request_key TEXT UNIQUE,
    opened REAL NOT NULL,
    greeting TEXT NOT NULL,
    ending TEXT,
    dialogue INTEGER UNIQUE,
    asked INTEGER NOT NULL DEFAULT 0,
    rating INTEGER,
    rater TEXT
);
CREATE TABLE exchanges (
    number INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations,
    json TEXT NOT NULL
);
CREATE INDEX exchanges_by_conversation ON exchanges (conversation);
CREATE TABLE lessons (
    number INTEGER PRIMARY KEY,
    dialogue INTEGER NOT NULL,
    states BLOB,
    actions BLOB,
    rating INTEGER
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""

Ending: TypeAlias = Literal["goodbye", "turn limit", "vanished"]


class Exchange(msgspec.Struct, frozen=True):
    """One message and its reply. `action` is None where the turn limit forced the reply."""

    time: float
    request_key: str | None
    readings: tuple[Reading, ...]
    heard: tuple[Hypothesis, ...]
    action: int | None
    acts: tuple[Act, ...]
    reply: str

    @property
    def text(self) -> str:
        return self.readings[0].text if self.readings else ""


class Summary(NamedTuple):
    """A row of `conversations`. Those that have ended are numbered from 0, as `dialogue`."""

    number: int
    id: str
    request_key: str | None
    opened: float
    greeting: str
    ending: Ending | None = None
    dialogue: int | None = None
    asked: int = 0
    rating: int | None = None
    rater: str | None = None


class Lesson(NamedTuple):
    """Something to learn from: a dialogue's float32 states and int32 actions, or its rating."""

    number: int
    dialogue: int
    states: bytes | None = None
    actions: bytes | None = None
    rating: int | None = None


_EXCHANGE = msgspec.json.Decoder(Exchange)


class Store:
    """Conversations, the lessons drawn from them, and the models. Any thread may call it."""

    def __init__(self, database: sqlite3.Connection, resources: ExitStack) -> None:
        self._database, self._resources = database, resources
        self._lock = threading.RLock()

    @classmethod
    def for_writing(cls, path: PathLike | None) -> Self:
        """Open or create the database as its only writer. Without a path it lives in memory."""
        with _explained(path), ExitStack() as resources:
            if path is not None:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                if not Path(path).exists():
                    Path(path).touch(mode=0o600)  # It will hold what callers typed.
            database = resources.enter_context(_connect(":memory:" if path is None else _uri(path)))
            if not _is_blank(database):
                _check_ours(database, str(path))
            if path is not None:
                _claim(Path(path), resources)
            # A commit then reaches the operating system at once, and the disk a little later.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            if _is_blank(database):
                database.executescript(_SCHEMA)
            return cls(database, resources.pop_all())

    @classmethod
    def for_reading(cls, path: PathLike) -> Self:
        """The database as it is at this moment, even while a server writes to it."""
        Path(path).stat()
        with _explained(path), ExitStack() as resources:
            database = resources.enter_context(_connect(f"{_uri(path)}?mode=ro"))
            database.execute("BEGIN")
            _check_ours(database, str(path))
            return cls(database, resources.pop_all())

    def close(self) -> None:
        with self._lock:
            self._resources.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all that the block writes, or none of it."""
        with self._lock, self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def settings(self) -> dict[str, Any]:
        return dict(self._query("SELECT name, value FROM settings"))

    def update_settings(self, settings: Mapping[str, str | int | bytes]) -> None:
        with self.transaction():
            self._database.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    def add_conversation(
        self, conversation: str, request_key: str | None, opened: float, greeting: str
    ) -> Summary:
        fields = conversation, request_key, opened, greeting
        insert = "INSERT INTO conversations (id, request_key, opened, greeting) VALUES (?, ?, ?, ?)"
        return Summary(self._write(insert, *fields), *fields)

    def remove_conversation(self, number: int) -> None:
        self._write("DELETE FROM conversations WHERE number = ?", number)

    def add_exchange(self, conversation: int, exchange: Exchange) -> None:
        text = msgspec.json.encode(exchange).decode()
        self._write("INSERT INTO exchanges VALUES (NULL, ?, ?)", conversation, text)

    def end(
        self, number: int, ending: Ending, asked: bool, states: bytes, actions: bytes
    ) -> Lesson:
        dialogue = self.dialogue_count()
        update = "UPDATE conversations SET ending = ?, dialogue = ?, asked = ? WHERE number = ?"
        self._write(update, ending, dialogue, asked, number)
        return self._add_lesson(dialogue, states, actions, None)

    def rate(self, dialogue: int, rating: bool, rater: str) -> Lesson:
        update = "UPDATE conversations SET rating = ?, rater = ? WHERE dialogue = ?"
        self._write(update, rating, rater, dialogue)
        return self._add_lesson(dialogue, None, None, rating)

    def find(self, column: Literal["id", "request_key"], value: str) -> Summary | None:
        return next(iter(self._summaries(f"WHERE {column} = ?", value)), None)

    def conversations(self) -> list[Summary]:
        return self._summaries("ORDER BY number")

    def open_conversations(self) -> list[Summary]:
        return self._summaries("WHERE dialogue IS NULL ORDER BY number")

    def dialogues(self, before: int, count: int, unrated: bool) -> list[Summary]:
        """The latest dialogues numbered below `before`, newest first."""
        condition = (
            "WHERE dialogue < ? AND (rating IS NULL OR NOT ?) ORDER BY dialogue DESC LIMIT ?"
        )
        return self._summaries(condition, before, unrated, count)

    def dialogue_count(self) -> int:
        return int(self._query("SELECT coalesce(max(dialogue) + 1, 0) FROM conversations")[0][0])

    def tallies(self, count: int, width: int) -> list[tuple[int, int, int, int]]:
        """Dialogues, ratings asked, ratings given and callers vanished, `width` dialogues a row."""
        return self._query(
            "SELECT count(*), sum(asked), count(rating), sum(ending = 'vanished') "
            "FROM conversations WHERE dialogue < ?1 GROUP BY dialogue / ?2 ORDER BY dialogue / ?2",
            count,
            width,
        )

    def exchanges(self, conversation: int) -> list[Exchange]:
        select = "SELECT json FROM exchanges WHERE conversation = ? ORDER BY number"
        return [_EXCHANGE.decode(text) for (text,) in self._query(select, conversation)]

    def lessons(self, after: int) -> list[Lesson]:
        select = "SELECT * FROM lessons WHERE number > ? ORDER BY number"
        return [Lesson(*row) for row in self._query(select, after)]

    def _add_lesson(self, *fields: Any) -> Lesson:
        return Lesson(
            self._write("INSERT INTO lessons VALUES (NULL, ?, ?, ?, ?)", *fields), *fields
        )

    def _summaries(self, clauses: str, *values: object) -> list[Summary]:
        rows = self._query(f"SELECT * FROM conversations {clauses}", *values)
        return [Summary(*row) for row in rows]

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(statement, values).fetchall()

    def _write(self, statement: str, *values: object) -> int:
        with self._lock:
            return self._database.execute(statement, values).lastrowid or 0


def is_database(path: PathLike) -> bool:
    """Whether a file starts as SQLite databases do."""
    with Path(path).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _uri(path: PathLike) -> str:
    return Path(path).resolve().as_uri()


def _connect(uri: str, timeout: float = 5.0) -> closing[sqlite3.Connection]:
    options: dict[str, Any] = {"isolation_level": None, "check_same_thread": False, "uri": True}
    return closing(sqlite3.connect(uri, timeout=timeout, **options))


def _is_blank(database: sqlite3.Connection) -> bool:
    return not database.execute("SELECT 1 FROM sqlite_schema").fetchone()


def _check_ours(database: sqlite3.Connection, path: str) -> None:
    marks: Sequence[int] = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if marks[0] != _APPLICATION_ID:
        raise DialgymError(f"{path}: this database was not made by dialgym serve or dialgym chat")
    check_version(path, "chat database", marks[1], SCHEMA_VERSION)


def _claim(path: Path, resources: ExitStack) -> None:
    """Lock a file beside the database, through SQLite: that is portable, and dies with us."""
    lock = resources.enter_context(_connect(f"{_uri(path)}-lock", timeout=0))
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        raise DialgymError(f"{path}: another dialgym serve or dialgym chat is using it") from None


@contextmanager
def _explained(path: PathLike | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise DialgymError(f"{path}: {error}") from None
