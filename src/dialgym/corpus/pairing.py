"""From what each speaker said, in order, to turns in which the system speaks and then the user."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import msgspec

from dialgym.corpus.schema import TurnLine


class Message(msgspec.Struct, gc=False):
    """What one speaker said, in words, in acts or in both."""

    by_user: bool
    text: str = ""
    acts: str = ""
    confidence: float = 1.0
    rating: float | None = None


def pair_up(messages: Sequence[Message]) -> list[TurnLine]:
    """Join each run of one speaker's messages, and pair the system's with the user's reply.

    Where only one side was logged, each message is a turn of its own.
    """
    one_sided = len({message.by_user for message in messages}) == 1
    turns: list[list[Message]] = []
    replied = True
    for message in messages:
        if not turns or one_sided or (replied and not message.by_user):
            turns.append([])
        turns[-1].append(message)
        replied = message.by_user
    return list(map(_turn, turns))


def _turn(messages: Iterable[Message]) -> TurnLine:
    turn, ratings = TurnLine("", []), []
    heard, confidence = None, 1.0
    for message in messages:
        if message.by_user:
            turn.user_text = _joined(turn.user_text, "\n", message.text)
            heard = _joined(heard or "", " ", message.acts)
            confidence = min(confidence, message.confidence)
        else:
            turn.system_text = _joined(turn.system_text, "\n", message.text)
            turn.system = _joined(turn.system, " ", message.acts)
        if message.rating is not None:
            ratings.append(message.rating)
    if heard is not None:
        turn.user = [(heard, confidence)]
    if ratings:
        turn.rating = fmean(ratings)
    return turn


def _joined(first: str, separator: str, second: str) -> str:
    return first + separator + second if first and second else first or second
