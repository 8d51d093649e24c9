"""From what each speaker said, in order, to turns in which the system speaks and then the user."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

import msgspec

from dialgym.corpus.schema import TurnLine
from dialgym.corpus.utterances import MAX_UTTERANCE


class Message(msgspec.Struct, gc=False):
    """What one speaker said, in words, in acts or in both."""

    by_user: bool
    text: str = ""
    acts: str = ""
    confidence: float = 1.0
    rating: float | None = None


def pair_up(messages: Sequence[Message]) -> list[TurnLine]:
    """The turns of a dialogue. Without any message it has one turn, which is empty."""
    turns: list[list[Message]] = [[]]
    for number, message in zip(turn_numbers(messages), messages, strict=True):
        if number == len(turns):
            turns.append([])
        turns[-1].append(message)
    return list(map(_turn, turns))


def turn_numbers(messages: Sequence[Message]) -> Iterator[int]:
    """Each message's turn: a run of the system's messages, with the run of the user's after it.

    Where only one side was logged, each message with text begins a turn.
    """
    one_sided = len({message.by_user for message in messages}) == 1
    number, replied, acts, spoken = 0, False, 0, False
    for message in messages:
        acts += len(message.acts) + 1
        # An agent may call more tools between two replies than one utterance can hold.
        overlong = acts > MAX_UTTERANCE > len(message.acts)
        if (replied and not message.by_user) or (one_sided and spoken and message.text) or overlong:
            number, acts = number + 1, len(message.acts) + 1
        replied, spoken = message.by_user, spoken or bool(message.text)
        yield number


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
