"""The chat itself, with no transport: the terminal and the server both call this."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from typing import NamedTuple, Self

from dialgym.arrays import Array, Bools
from dialgym.chat.conversation import FAREWELL, GREETING, Conversation, Decision, closes
from dialgym.chat.first_policy import check_origin, prepare
from dialgym.chat.generation import Generate, Generation
from dialgym.chat.learning import Learning
from dialgym.chat.limits import (
    MAX_EMPTY,
    MIN_OPENING_KEY_LENGTH,
    Limits,
    RefusalError,
    check_key,
    checked_readings,
)
from dialgym.chat.lines import Lines
from dialgym.chat.scales import SCALES
from dialgym.chat.store import CALLER, ChatStore, ConversationRow, Ending, Exchange, VoteRow
from dialgym.domain import Act, DomainLike, Hypothesis
from dialgym.errors import check_choice
from dialgym.files import PathLike
from dialgym.language.understanding import Reading, Understand, Understanding
from dialgym.registry import agent_class
from dialgym.rewards.model import RewardModel
from dialgym.rewards.payer import Payer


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
        reward: A fitted reward or a payer, for the policy to learn from in place of the reward
            that ratings teach. Like the two above it is not stored, so pass it at every start.
        scale: What raters give: "yes-no" or "stars". By default the database's own, else yes-no.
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
        reward: Payer | RewardModel | None = None,
        scale: str | None = None,
        limits: Limits | None = None,
        seed: int = 0,
    ) -> None:
        self.limits = limits or Limits()
        domain = check_origin(domain, run, from_scratch)
        if scale is not None:
            check_choice("scale", scale, SCALES)
        with ExitStack() as resources:
            self.store = resources.enter_context(ChatStore.for_writing(database))
            self._setting = prepare(self.store, domain, run, from_scratch, seed)
            if scale is not None:
                self.store.set_scale(SCALES[scale])
            self.domain, self.scale = self._setting.domain, self.store.scale()
            self._understand = understand or Understanding(self.domain)
            self._generate = generate or Generation(self.domain)
            layout = self._setting.layout
            self._handcrafted = agent_class("handcrafted").create(layout, seed)
            manager = self._setting.policy_manager()
            manager.ground(int(manager.mask.argmax()))  # Compile it before a caller waits for it.
            self._lines = Lines(self.limits)
            self.learning = Learning(self.store, layout, reward, lambda: self.open_count)
            resources.callback(self.learning.close)
            for row in self.store.open_conversations():
                self._resume(row)
            for conversation in list(self._lines.busy.values()):
                if not conversation.fits_domain:
                    self.hang_up(conversation.row.id)
            self.store.flush()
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
        return len(self._lines.busy)

    def open(self, key: str | None = None, address: str = "") -> Opening:
        """Start a conversation. The same `key` again gives the same one.

        When all lines are busy, they are shared fairly among the callers' network addresses.
        """
        if key is not None:
            check_key(key, MIN_OPENING_KEY_LENGTH)
            if earlier := self.store.find("request_key", key):
                return Opening(earlier.id, earlier.greeting)
        self._lines.to_free_for(address)  # Refuse at once, and not at the first message.
        if len(self._lines.greeted) >= MAX_EMPTY:
            self.hang_up(next(iter(self._lines.greeted)))
        id, greeting, now = secrets.token_hex(16), self._generate(GREETING), time.time()
        self.store.add_conversation(id, key, now, greeting)
        self._lines.greeted[id] = now
        return Opening(id, greeting)

    def say(
        self, id: str, message: str | Sequence[Reading], key: str | None = None, address: str = ""
    ) -> Reply:
        """Answer a text, or a recogniser's N-best list. The same `key` again counts once."""
        readings = checked_readings(message)
        if key is not None:
            check_key(key, 1)
        if id in self._lines.greeted:
            self._take_line(id, address)
        conversation = self._lines.busy.get(id)
        if conversation is None:
            return self._repeat_closed(self.row(id), readings, key)
        if (place := _place_of(key, readings, conversation.exchanges)) is not None:
            return _reply(conversation.exchanges[place])
        with self._changing(conversation):
            exchange = self._answer(conversation, readings, key)
            conversation.record(exchange)
            conversation.address = address
            if not closes(exchange.acts):
                self.store.add_exchange(conversation.row.number, exchange)
                return _reply(exchange)
            ending: Ending = "turn limit" if exchange.action is None else "goodbye"
            return _reply(exchange, self._end(conversation, ending, exchange))

    def rate(
        self, id: str, success: bool | None = None, rater: str = CALLER, *, stars: int | None = None
    ) -> None:
        """Take a rater's vote on a finished conversation, in place of their earlier one."""
        rating, (row, dialogue) = self.scale.read(success, stars), self._finished(id)
        if self.store.ratings(dialogue).get(rater) != rating:
            chance = float(row.asked and rater == CALLER)  # The query rule draws nothing.
            with self.store.transaction(durable=True):
                lesson = self.store.vote(VoteRow(dialogue, rater, rating, chance))
            self.learning.teach(lesson)

    def withdraw(self, id: str, rater: str = CALLER) -> None:
        """Take back a rater's vote, if there is one. A caller is then not asked again."""
        with self.store.transaction(durable=True):
            lesson = self.store.withdraw(self._finished(id)[1], rater)
        if lesson is not None:
            self.learning.teach(lesson)

    def hang_up(self, id: str) -> None:
        """End a conversation whose caller has gone. One in which nothing was said is dropped."""
        if id in self._lines.greeted:
            self.store.remove_conversation(id)
            del self._lines.greeted[id]
        elif conversation := self._lines.busy.get(id):
            with self._changing(conversation):
                self._end(conversation, "vanished")

    def idle(self) -> list[str]:
        """The open conversations whose callers have been silent past the limit."""
        return self._lines.idle()

    def row(self, id: str) -> ConversationRow:
        found = self.store.find("id", id)
        if found is None:
            raise RefusalError(HTTPStatus.NOT_FOUND, "there is no such conversation")
        return found

    def exchanges(self, id: str) -> list[Exchange]:
        """Each message so far, with what was understood and replied."""
        return self.store.exchanges(self.row(id).number)

    def belief(self, id: str) -> dict[str, dict[str, float]]:
        """What the tracker of an open conversation believes of each slot."""
        return self._lines.busy[id].belief() if id in self._lines.busy else {}

    def _finished(self, id: str) -> tuple[ConversationRow, int]:
        row = self.row(id)
        if row.dialogue is None:
            raise RefusalError(HTTPStatus.CONFLICT, "this conversation has not ended yet")
        return row, row.dialogue

    def _take_line(self, id: str, address: str) -> None:
        if freed := self._lines.to_free_for(address):
            self.hang_up(freed)
        self._lines.busy[id] = Conversation(self.row(id), self._setting)
        del self._lines.greeted[id]

    def _answer(
        self, conversation: Conversation, readings: tuple[Reading, ...], key: str | None
    ) -> Exchange:
        heard = tuple(
            Hypothesis(tuple(acts), float(confidence))
            for acts, confidence in self._understand(readings, conversation.system_acts)
        )
        unused: tuple[Act, ...] = ()
        if isinstance(self._understand, Understanding):
            unused = self._understand.unused(readings, conversation.system_acts)
        conversation.hear(heard, unused)
        drawn: list[float | None] = []

        def policy(observation: Array, mask: Bools) -> tuple[int, float | None]:
            action, probability = self.learning.choose(observation, mask)
            drawn.append(probability)
            return action, probability

        if len(conversation.exchanges) < self.limits.max_turns:
            decision = conversation.decide(heard, policy, self._fall_back)
        else:
            decision = Decision(None, FAREWELL, (Act("turn_limit"),))
        action, acts, voiced, probability, overridden = decision
        if all(chance == 1 for chance in drawn):
            probability = 1.0  # Rules draw nothing either.
        reply, now = self._generate(voiced), time.time()
        return Exchange(now, key, readings, heard, action, acts, reply, probability, overridden)

    def _fall_back(self, observation: Array, mask: Bools) -> tuple[int, float]:
        return int(self._handcrafted.act(observation[None], mask[None], True)[0]), 1.0

    def _end(
        self, conversation: Conversation, ending: Ending, last: Exchange | None = None
    ) -> bool:
        number, steps = conversation.row.number, conversation.finish()
        with self.store.transaction():
            dialogue = self.store.dialogue_count()
            asked = last is not None and self.learning.wants_rating(*steps, dialogue)
            if last is not None:
                self.store.add_exchange(number, last)
            lesson = self.store.end(number, dialogue, ending, asked, steps)
        del self._lines.busy[conversation.row.id]
        self.learning.teach(lesson)
        return asked

    def _repeat_closed(
        self, row: ConversationRow, readings: tuple[Reading, ...], key: str | None
    ) -> Reply:
        exchanges = self.store.exchanges(row.number)
        place, last = _place_of(key, readings, exchanges), exchanges[-1]
        # The last message needs no key to be known for a repeat.
        if place is None and not (closes(last.acts) and last.readings == readings):
            raise RefusalError(HTTPStatus.CONFLICT, "this conversation has ended: start a new one")
        return _reply(last if place is None else exchanges[place], bool(row.asked))

    def _resume(self, row: ConversationRow) -> None:
        # Time for which the server was down is not the caller's silence.
        if past := self.store.exchanges(row.number):
            with self.store.decoding():
                self._lines.busy[row.id] = Conversation(row, self._setting, past)
            self._lines.busy[row.id].last_active = time.time()
        else:
            self._lines.greeted[row.id] = time.time()

    @contextmanager
    def _changing(self, conversation: Conversation) -> Iterator[None]:
        """If the block fails, say on a full disk, go back to what is stored."""
        try:
            yield
        except BaseException:
            if self._lines.busy.pop(conversation.row.id, None):
                self._resume(conversation.row)
            raise


def _reply(exchange: Exchange, asked: bool = False) -> Reply:
    done = closes(exchange.acts)
    return Reply(exchange.reply, done, done and asked, exchange.acts)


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
