"""What the chat keeps: conversations, the lessons drawn from them, and its models."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.chat.database import Database
from dialgym.domain import Act, Hypothesis
from dialgym.files import PathLike
from dialgym.language.understanding import Reading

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


class ConversationRow(NamedTuple):
    """A row of `conversations`. Those that have ended are numbered from 0, as `dialogue`.

    `id` and `request_key` are the caller's secrets: either opens the conversation.
    """

    number: int
    id: str
    request_key: str | None
    opened: float
    greeting: str
    ending: Ending | None = None
    dialogue: int | None = None
    asked: int = 0
    rating: Literal[0, 1] | None = None
    rater: str | None = None


class Lesson(NamedTuple):
    """Something to learn from: a dialogue's float32 states and int32 actions, or its rating."""

    number: int
    dialogue: int
    states: bytes | None = None
    actions: bytes | None = None
    rating: Literal[0, 1] | None = None

    def steps(self) -> tuple[Floats, Ints] | None:
        """Its T + 1 states and T actions, unless it is a rating."""
        if self.states is None or self.actions is None:
            return None
        actions = np.frombuffer(self.actions, "<i4")
        return np.frombuffer(self.states, "<f4").reshape(len(actions) + 1, -1), actions


class Settings(msgspec.Struct, frozen=True):
    """The table `settings`: what the chat started from, and the last checkpoint of its models.

    Attributes:
        origin: "simulation", "nothing", or the checksum of a saved run.
        domain: As TOML.
        view: A `PolicyView`, as JSON.
        learns: 1 if the lessons are in the policy's own terms.
        taught: The number of the last lesson that `agent` and `reward` have learnt.
        reward_1: The reward's last checkpoint under version 1, if the database is that old.
    """

    origin: str
    domain: str
    view: str
    agent_name: str
    agent: bytes
    learns: int
    taught: int = 0
    reward: bytes | None = None
    reward_1: bytes | None = None


_EXCHANGE = msgspec.json.Decoder(Exchange)


class ChatStore(Database):
    """The chat's queries."""

    def is_new(self) -> bool:
        return not self._query(
            "SELECT 1 FROM settings UNION ALL SELECT 1 FROM conversations LIMIT 1"
        )

    def settings(self) -> Settings:
        with self.decoding():
            return msgspec.convert(dict(self._query("SELECT name, value FROM settings")), Settings)

    def update_settings(self, **settings: str | int | bytes) -> None:
        with self.transaction():
            for name, value in settings.items():
                self._write("REPLACE INTO settings VALUES (?, ?)", name, value)

    def add_conversation(
        self, conversation: str, request_key: str | None, opened: float, greeting: str
    ) -> None:
        insert = "INSERT INTO conversations (id, request_key, opened, greeting) VALUES (?, ?, ?, ?)"
        self._write(insert, conversation, request_key, opened, greeting)

    def remove_conversation(self, conversation: str) -> None:
        self._write("DELETE FROM conversations WHERE id = ?", conversation)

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

    def find(self, column: Literal["id", "request_key"], value: str) -> ConversationRow | None:
        return next(iter(self._rows(f"WHERE {column} = ?", value)), None)

    def conversations(self) -> list[ConversationRow]:
        return self._rows("ORDER BY number")

    def open_conversations(self) -> list[ConversationRow]:
        return self._rows("WHERE dialogue IS NULL ORDER BY number")

    def dialogues(self, before: int, count: int, unrated: bool) -> list[ConversationRow]:
        """The latest dialogues numbered below `before`, newest first."""
        condition = (
            "WHERE dialogue < ? AND (rating IS NULL OR NOT ?) ORDER BY dialogue DESC LIMIT ?"
        )
        return self._rows(condition, before, unrated, count)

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
        select = "SELECT CAST(json AS BLOB) FROM exchanges WHERE conversation = ? ORDER BY number"
        with self.decoding():
            return [_EXCHANGE.decode(text) for (text,) in self._query(select, conversation)]

    def lessons(self, after: int) -> list[Lesson]:
        select = "SELECT * FROM lessons WHERE number > ? ORDER BY number"
        with self.decoding():
            return msgspec.convert(self._query(select, after), list[Lesson])

    def _add_lesson(self, *fields: Any) -> Lesson:
        return Lesson(
            self._write("INSERT INTO lessons VALUES (NULL, ?, ?, ?, ?)", *fields), *fields
        )

    def _rows(self, clauses: str, *values: object) -> list[ConversationRow]:
        rows = self._query(f"SELECT * FROM conversations {clauses}", *values)
        with self.decoding():
            return msgspec.convert(rows, list[ConversationRow])


def is_database(path: PathLike) -> bool:
    """Whether a file starts as SQLite databases do."""
    with Path(path).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
