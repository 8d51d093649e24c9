"""What a chat refuses, and how it says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from dialgym.errors import DialgymError, check_count
from dialgym.language.understanding import Reading

MAX_CHARACTERS = 1_000
MAX_READINGS = 20
MAX_BODY_BYTES = 32_768
MAX_EMPTY = 100_000  # Conversations with no message yet. Past it, the oldest is dropped.
MAX_KEY_LENGTH = 200
MIN_OPENING_KEY_LENGTH = 16  # Whoever repeats that key is given the conversation.
REMOTE_RATE, LOCAL_RATE = 3_000, 60_000
REQUEST_SECONDS = 10  # For a whole request to arrive.


@dataclass(frozen=True)
class Limits:
    """The limits that an operator may set.

    Attributes:
        max_turns: The system's turns in a conversation; it then says goodbye.
        max_open: Conversations that may be open at once. Each counts from its first message.
        idle_seconds: A caller who is silent for this long has vanished.
        rate: Requests a minute from one address. By default 3,000, or 60,000 from this machine.
    """

    max_turns: int = 30
    max_open: int = 1_000
    idle_seconds: int = 600
    rate: int | None = None

    def __post_init__(self) -> None:
        check_count("max_turns", self.max_turns, most=1_000)
        check_count("max_open", self.max_open)
        check_count("idle_seconds", self.idle_seconds)
        if self.rate is not None:
            check_count("rate", self.rate)


class RefusalError(DialgymError):
    """A request that is turned down and changes nothing; `status` is its HTTP status."""

    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def checked_readings(message: str | Sequence[Reading]) -> tuple[Reading, ...]:
    readings = (Reading(message),) if isinstance(message, str) else tuple(message)
    if len(readings) > MAX_READINGS or any(len(text) > MAX_CHARACTERS for text, _ in readings):
        reason = f"a message has at most {MAX_CHARACTERS:,} characters, and {MAX_READINGS} readings"
        raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
    if not all(0 <= confidence <= 1 for _, confidence in readings):
        reason = "a confidence is a probability, from 0 to 1: take exp of log scores"
        raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
    best_first = sorted(readings, key=lambda reading: -reading[1])
    return tuple(Reading(text, float(confidence)) for text, confidence in best_first)


def check_key(key: str, shortest: int) -> None:
    if not shortest <= len(key) <= MAX_KEY_LENGTH:
        reason = f"this idempotency key needs {shortest} to {MAX_KEY_LENGTH} characters: use a UUID"
        raise RefusalError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
