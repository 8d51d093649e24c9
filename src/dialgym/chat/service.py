"""The chat itself, with no transport: the terminal and the server both call this."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from typing import NamedTuple, Self

from dialgym.arrays import Array, Bools
from dialgym.chat.conversation import FAREWELL, GREETING, Conversation
from dialgym.chat.generation import Generate, Generation
from dialgym.chat.learning import Learning
from dialgym.chat.limits import (
    MAX_CHARACTERS,
    MAX_KEY_LENGTH,
    MAX_READINGS,
    MIN_OPENING_KEY_LENGTH,
    Limits,
    RefusalError,
)
from dialgym.chat.origin import check_origin, prepare
from dialgym.chat.store import Ending, Exchange, Store, Summary
from dialgym.domain import Act, DomainLike, Hypothesis
from dialgym.envs.settings import layout_of
from dialgym.errors import check_choice
from dialgym.files import PathLike
from dialgym.language.understanding import Reading, Understand, Understanding
from dialgym.plugins import agent_class


class Opening(NamedTuple):
    """A new conversation's secret id, and the system's greeting."""

    id: str
    reply: str


class Reply(NamedTuple):
    """The answer to a message. Only a conversation that is `done` asks for a rating."""

    reply: str
    done: bool
    ask_rating: bool
    acts: tuple[Act, ...]


class ChatService:
    """Holds conversations, stores them, and learns a reward and a policy from them.

    Call it from one thread at a time, and close it; it is a context manager.

    Args:
        database: A SQLite file, created if need be. Without one nothing is kept.
        domain: By default the database's own, else the run's, else the built-in town.
        run: A folder from `dialgym train`, whose policy a new database starts from. By default a
            policy is trained in simulation.
        from_scratch: Start from a policy that knows nothing, and explores.
        understand, generate: Replace `Understanding(domain)` and `Generation(domain)`.
    """

    def __init__(
        self,
        database: PathLike | None = None,
        domain: DomainLike = None,
        *,
        run: PathLike | None = None,
        from_scratch: bool = False,
        understand: Understand | None = None,
        generate: Generate | None = None,
        limits: Limits | None = None,
        seed: int = 0,
    ) -> None:
        self.limits = limits or Limits()
        domain = check_origin(domain, run, from_scratch)
        with ExitStack() as resources:
            self.store = Store.for_writing(database)
            resources.callback(self.store.close)
            self._setting = prepare(self.store, domain, run, from_scratch, seed)
            self.domain = self._setting.domain
            self._understand = understand or Understanding(self.domain)
            self._generate = generate or Generation(self.domain)
            layout = layout_of(self._setting.search_manager().summary)
            self._handcrafted = agent_class("handcrafted").create(layout, seed)
            self.learning = Learning(self.store, layout)
            resources.callback(self.learning.close)
            self._open = {row.id: self._resume(row) for row in self.store.open_conversations()}
            for conversation in list(self._open.values()):
                if not conversation.fits_domain:
                    self.hang_up(conversation.summary.id)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish learning, and release the database. Open conversations stay open in it."""
        self._resources.close()

    @property
    def open_count(self) -> int:
        return len(self._open)

    def open(self, key: str | None = None) -> Opening:
        """Start a conversation. The same `key` again gives the same one."""
        if key is not None:
            _check_key(key, MIN_OPENING_KEY_LENGTH)
            if earlier := self.store.find("request_key", key):
                return Opening(earlier.id, earlier.greeting)
        if len(self._open) >= self.limits.max_open:
            reason = f"all {self.limits.max_open:,} lines are busy: try again in a few minutes"
            raise RefusalError(HTTPStatus.TOO_MANY_REQUESTS, reason)
        greeting = self._generate(GREETING)
        summary = self.store.add_conversation(secrets.token_hex(16), key, time.time(), greeting)
        self._open[summary.id] = Conversation(summary, self._setting)
        return Opening(summary.id, greeting)

    def say(self, id: str, message: str | Sequence[Reading], key: str | None = None) -> Reply:
        """Answer a text, or a recogniser's N-best list. The same `key` again counts once."""
        readings = _checked_readings(message)
        if key is not None:
            _check_key(key, 1)
        conversation = self._open.get(id)
        if conversation is None:
            return self._repeat_closed(self.summary(id), readings, key)
        if (place := _place_of(key, readings, conversation.exchanges)) is not None:
            return _reply(conversation.exchanges[place])
        with self._changing(conversation):
            exchange = self._answer(conversation, readings, key)
            conversation.record(exchange)
            if exchange.acts != FAREWELL:
                self.store.add_exchange(conversation.summary.number, exchange)
                return _reply(exchange)
            ending: Ending = "turn limit" if exchange.action is None else "goodbye"
            return _reply(exchange, self._end(conversation, ending, exchange))

    def rate(self, id: str, success: bool, rater: str = "caller") -> None:
        """Take the one rating of a finished conversation, asked for or not, however late."""
        check_choice("verdict", success, (True, False))
        summary = self.summary(id)
        if summary.dialogue is None:
            raise RefusalError(HTTPStatus.CONFLICT, "this conversation has not ended yet")
        if summary.rating is None:
            with self.store.transaction():
                lesson = self.store.rate(summary.dialogue, bool(success), rater)
            self.learning.teach(lesson)
        elif summary.rating != success:
            raise RefusalError(HTTPStatus.CONFLICT, "this conversation has a rating already")

    def hang_up(self, id: str) -> None:
        """End a conversation whose caller has gone. One in which nothing was said is dropped."""
        conversation = self._open.get(id)
        if conversation is None:
            return
        with self._changing(conversation):
            if conversation.exchanges:
                self._end(conversation, "vanished")
            else:
                self.store.remove_conversation(conversation.summary.number)
                del self._open[id]

    def idle(self) -> list[str]:
        """The open conversations whose callers have been silent past the limit."""
        cutoff = time.time() - self.limits.idle_seconds
        return [id for id, conversation in self._open.items() if conversation.last_active < cutoff]

    def summary(self, id: str) -> Summary:
        found = self.store.find("id", id)
        if found is None:
            raise RefusalError(HTTPStatus.NOT_FOUND, "there is no such conversation")
        return found

    def exchanges(self, id: str) -> list[Exchange]:
        """Each message so far, with what was understood and replied."""
        return self.store.exchanges(self.summary(id).number)

    def belief(self, id: str) -> dict[str, dict[str, float]]:
        """What the tracker of an open conversation believes of each slot."""
        return self._open[id].belief() if id in self._open else {}

    def _answer(
        self, conversation: Conversation, readings: tuple[Reading, ...], key: str | None
    ) -> Exchange:
        heard = tuple(
            Hypothesis(tuple(acts), float(confidence))
            for acts, confidence in self._understand(readings, conversation.system_acts)
        )
        conversation.hear(heard)
        action: int | None
        if len(conversation.exchanges) < self.limits.max_turns:
            action, acts = conversation.decide(heard, self.learning.choose, self._fall_back)
        else:
            action, acts = None, FAREWELL
        reply = self._generate(conversation.voiced(heard, acts))
        return Exchange(time.time(), key, readings, heard, action, acts, reply)

    def _fall_back(self, observation: Array, mask: Bools) -> int:
        return int(self._handcrafted.act(observation[None], mask[None], True)[0])

    def _end(
        self, conversation: Conversation, ending: Ending, last: Exchange | None = None
    ) -> bool:
        number, (states, actions) = conversation.summary.number, conversation.finish()
        asked = last is not None and self.learning.wants_rating(states, actions)
        with self.store.transaction():
            if last is not None:
                self.store.add_exchange(number, last)
            lesson = self.store.end(number, ending, asked, states.tobytes(), actions.tobytes())
        del self._open[conversation.summary.id]
        self.learning.teach(lesson)
        return asked

    def _repeat_closed(
        self, summary: Summary, readings: tuple[Reading, ...], key: str | None
    ) -> Reply:
        exchanges = self.store.exchanges(summary.number)
        place, last = _place_of(key, readings, exchanges), exchanges[-1]
        # The last message needs no key to be known for a repeat.
        if place is None and not (last.acts == FAREWELL and last.readings == readings):
            raise RefusalError(HTTPStatus.CONFLICT, "this conversation has ended: start a new one")
        return _reply(last if place is None else exchanges[place], bool(summary.asked))

    def _resume(self, summary: Summary) -> Conversation:
        conversation = Conversation(summary, self._setting, self.store.exchanges(summary.number))
        # Time for which the server was down is not the caller's silence.
        conversation.last_active = time.time()
        return conversation

    @contextmanager
    def _changing(self, conversation: Conversation) -> Iterator[None]:
        """If the block fails, say on a full disk, go back to what is stored."""
        try:
            yield
        except BaseException:
            if conversation.summary.id in self._open:
                self._open[conversation.summary.id] = self._resume(conversation.summary)
            raise


def _reply(exchange: Exchange, asked: bool = False) -> Reply:
    done = exchange.acts == FAREWELL
    return Reply(exchange.reply, done, done and asked, exchange.acts)


def _checked_readings(message: str | Sequence[Reading]) -> tuple[Reading, ...]:
    readings = (Reading(message),) if isinstance(message, str) else tuple(message)
    if len(readings) > MAX_READINGS or any(len(text) > MAX_CHARACTERS for text, _ in readings):
        reason = f"a message has at most {MAX_CHARACTERS:,} characters, and {MAX_READINGS} readings"
        raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
    if not all(0 <= confidence <= 1 for _, confidence in readings):
        reason = "a confidence is a probability, from 0 to 1: take exp of log scores"
        raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
    best_first = sorted(readings, key=lambda reading: -reading[1])
    return tuple(Reading(text, float(confidence)) for text, confidence in best_first)


def _check_key(key: str, shortest: int) -> None:
    if not shortest <= len(key) <= MAX_KEY_LENGTH:
        reason = f"this idempotency key needs {shortest} to {MAX_KEY_LENGTH} characters: use a UUID"
        raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)


def _place_of(
    key: str | None, readings: tuple[Reading, ...], exchanges: Sequence[Exchange]
) -> int | None:
    """Where this message was answered before, if it was."""
    for place, exchange in enumerate(exchanges):
        if key is not None and exchange.request_key == key:
            if exchange.readings != readings:
                reason = "this idempotency key was used for another message"
                raise RefusalError(HTTPStatus.CONFLICT, reason)
            return place
    return None
