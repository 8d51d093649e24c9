"""What the chat keeps: conversations, votes, the lessons drawn from them, and its models."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.chat.database import Database
from dialgym.chat.priority_sample import Answer, Pool, PrioritySample
from dialgym.chat.scales import SCALES, YES_NO, RatingScale
from dialgym.domain import Act, Hypothesis
from dialgym.errors import DialgymError
from dialgym.files import PathLike
from dialgym.language.understanding import Reading

Ending: TypeAlias = Literal["goodbye", "turn limit", "vanished"]

CALLER, OPERATOR = "caller", "operator"


class Exchange(msgspec.Struct, frozen=True):
    """One message and its reply.

    Attributes:
        action: None for a reply that is no step to learn from, such as that at the turn limit.
        probability: With which the system chose its action, if that is known.
        overridden: Whether a rule chose in place of the policy. None if that was not recorded.
    """

    time: float
    request_key: str | None
    readings: tuple[Reading, ...]
    heard: tuple[Hypothesis, ...]
    action: int | None
    acts: tuple[Act, ...]
    reply: str
    probability: float | None = None
    overridden: bool | None = None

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
    declined: int = 0


class VoteRow(NamedTuple):
    """A row of `votes`, which has one for each rater of a dialogue."""

    dialogue: int
    rater: str
    rating: int
    chance: float | None


class Lesson(NamedTuple):
    """Something to learn from: a dialogue's steps, or all its ratings after a change to them.

    States are float32, actions are int32, and each rating is one byte.
    """

    number: int
    dialogue: int
    states: bytes | None = None
    actions: bytes | None = None
    ratings: bytes | None = None

    def steps(self) -> tuple[Floats, Ints] | None:
        """Its T + 1 states and T actions, unless it holds ratings."""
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

    def scale(self) -> RatingScale:
        found = self._query("SELECT value FROM settings WHERE name = 'scale'")
        if found and found[0][0] not in SCALES:
            raise self._damage("its rating scale is unknown")
        return SCALES[found[0][0]] if found else YES_NO

    def set_scale(self, scale: RatingScale) -> None:
        kept = self.scale()
        if scale != kept and self._query("SELECT 1 FROM lessons WHERE ratings NOT NULL LIMIT 1"):
            raise DialgymError(
                f"{self.path} has {kept.name} ratings, which cannot be mixed with {scale.name} "
                "ones: leave out --scale, or name a new database"
            )
        self.update_settings(scale=scale.name)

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
        self, number: int, dialogue: int, ending: Ending, asked: bool, steps: tuple[Floats, Ints]
    ) -> Lesson:
        update = "UPDATE conversations SET ending = ?, dialogue = ?, asked = ? WHERE number = ?"
        self._write(update, ending, dialogue, asked, number)
        return self._add_lesson(dialogue, *(array.tobytes() for array in steps), None)

    def vote(self, vote: VoteRow) -> Lesson:
        """A rater who has voted already changes the rating, and keeps the chance."""
        upsert = "INSERT INTO votes VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET rating = ?3"
        self._write(upsert, *vote)
        return self._add_ratings(vote.dialogue)

    def withdraw(self, dialogue: int, rater: str) -> Lesson | None:
        """There is a lesson only if there was a vote."""
        if rater == CALLER:
            self._write("UPDATE conversations SET declined = 1 WHERE dialogue = ?", dialogue)
        elif rater == OPERATOR:
            self._write("DELETE FROM answers WHERE dialogue = ?", dialogue)
        delete = "DELETE FROM votes WHERE dialogue = ? AND rater = ? RETURNING 1"
        return self._add_ratings(dialogue) if self._query(delete, dialogue, rater) else None

    def votes(self) -> list[VoteRow]:
        """For each dialogue, the operator's comes last."""
        return self._votes("ORDER BY dialogue, rater = ?, rater", OPERATOR)

    def ratings(self, dialogue: int | None) -> dict[str, int]:
        """By rater, with the operator's last."""
        votes = self._votes("WHERE dialogue = ? ORDER BY rater = ?, rater", dialogue, OPERATOR)
        return {vote.rater: vote.rating for vote in votes}

    def rating_totals(self) -> tuple[int, int]:
        """The number of votes, and the sum of their ratings."""
        count, total = self._query("SELECT count(*), total(rating) FROM votes")[0]
        return count, int(total)

    def pool(self) -> Pool:
        rows = self._query("SELECT guess, weight, key FROM queue ORDER BY dialogue")
        with self.decoding():
            return Pool(*np.array(rows, np.float64).reshape(-1, 3).T)

    def extend_pool(self, first: int, new: Pool) -> None:
        rows = [(first + place, *row) for place, row in enumerate(np.transpose(new).tolist())]
        with self.transaction():
            self._connection.executemany("INSERT INTO queue VALUES (?, ?, ?, ?)", rows)

    def add_answer(self, answer: Answer) -> None:
        self._write("INSERT INTO answers VALUES (NULL, ?, ?, ?) ON CONFLICT DO NOTHING", *answer)

    def sample(self, pool: Pool) -> PrioritySample:
        """The operator's queue, given its `pool`, which is slow to read."""
        rows = self._query("SELECT dialogue, among, threshold FROM answers ORDER BY number")
        ratings = {vote.dialogue: vote.rating for vote in self._votes("WHERE rater = ?", OPERATOR)}
        with self.decoding():
            answers = msgspec.convert(rows, list[Answer])
        if not all(0 <= dialogue < among <= len(pool.keys) for dialogue, among, _ in answers):
            raise self._damage("the queue lacks a dialogue that it has an answer about")
        return PrioritySample(pool, answers, ratings)

    def find(self, column: Literal["id", "request_key"], value: str) -> ConversationRow | None:
        return next(iter(self._rows(f"WHERE {column} = ?", value)), None)

    def finished(self, dialogue: int) -> ConversationRow:
        return self._rows("WHERE dialogue = ?", dialogue)[0]

    def conversations(self) -> list[ConversationRow]:
        return self._rows("ORDER BY number")

    def open_conversations(self) -> list[ConversationRow]:
        return self._rows("WHERE dialogue IS NULL ORDER BY number")

    def dialogues(self, before: int, count: int, unrated: bool) -> list[ConversationRow]:
        """The latest dialogues numbered below `before`, newest first."""
        condition = (
            "WHERE dialogue < ? AND NOT (? AND dialogue IN (SELECT dialogue FROM votes)) "
            "ORDER BY dialogue DESC LIMIT ?"
        )
        return self._rows(condition, before, unrated, count)

    def dialogue_count(self) -> int:
        return int(self._query("SELECT coalesce(max(dialogue) + 1, 0) FROM conversations")[0][0])

    def tallies(self, count: int, width: int) -> list[tuple[int, int, int, int]]:
        """Dialogues, ratings asked, ratings given and callers vanished, `width` dialogues a row."""
        return self._query(
            "SELECT count(*), sum(asked), coalesce(sum(given), 0), sum(ending = 'vanished') "
            "FROM conversations LEFT JOIN "
            "(SELECT dialogue, count(*) AS given FROM votes GROUP BY dialogue) USING (dialogue) "
            "WHERE dialogue < ?1 GROUP BY dialogue / ?2 ORDER BY dialogue / ?2",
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

    def _add_ratings(self, dialogue: int) -> Lesson:
        return self._add_lesson(dialogue, None, None, bytes(self.ratings(dialogue).values()))

    def _votes(self, clauses: str, *values: object) -> list[VoteRow]:
        rows = self._query(f"SELECT * FROM votes {clauses}", *values)
        with self.decoding():
            return msgspec.convert(rows, list[VoteRow])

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
