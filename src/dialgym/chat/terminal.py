"""One conversation in a terminal."""

import sys
from collections.abc import Callable
from typing import Any, TextIO

from dialgym.chat.limits import RefusalError
from dialgym.chat.review import transcript
from dialgym.chat.scales import STARS, YES_NO, RatingScale
from dialgym.chat.service import ChatService
from dialgym.domain import format_acts
from dialgym.tables.cells import tidy

_QUESTIONS: dict[RatingScale, tuple[str, dict[str, Any]]] = {
    YES_NO: (
        "Did you get what you were looking for? [y/n, or Enter to skip] ",
        {word: {"success": word[0] == "y"} for word in ("y", "yes", "n", "no")},
    ),
    STARS: (
        "How well did this chat go? [1 to 5 stars, or Enter to skip] ",
        {str(stars): {"stars": stars} for stars in STARS.ratings},
    ),
}


def converse(service: ChatService, out: TextIO, explain: bool, ask_rating: bool) -> dict[str, Any]:
    """Talk over standard input until either side leaves, and give the transcript.

    Args:
        explain: Show what was understood, believed and decided.
        ask_rating: Whether the reward model may ask for a rating.
    """

    def show(line: str) -> None:
        print(line, file=out, flush=True)

    conversation, greeting = service.open()
    show(f"System: {greeting}")
    try:
        while (text := _read("You:    ", out)) is not None:
            try:
                reply = service.say(conversation, text)
            except RefusalError as refusal:
                show(f"        ({refusal})")
                continue
            if explain:
                _explain(service, conversation, show)
            service.store.flush()  # A terminal may be closed at any prompt.
            show(f"System: {reply.reply}")
            if reply.ask_rating and ask_rating:
                _ask_rating(service, conversation, out)
            if reply.done:
                break
        return transcript(service.store, service.row(conversation), with_acts=True)
    finally:
        service.hang_up(conversation)


def _read(prompt: str, out: TextIO) -> str | None:
    print(prompt, end="", file=out, flush=True)
    try:
        text = input().encode(errors="replace").decode()
    except EOFError:
        print(file=out)
        return None
    if not sys.stdin.isatty():
        print(tidy(text), file=out)
    return text


def _explain(service: ChatService, conversation: str, show: Callable[[str], None]) -> None:
    last = service.exchanges(conversation)[-1]
    for acts, confidence in last.heard:
        show(f"        understood  {format_acts(acts) or 'nothing'} ({confidence:.0%})")
    for slot, beliefs in service.belief(conversation).items():
        if beliefs:
            values = ", ".join(f"{value} ({belief:.0%})" for value, belief in beliefs.items())
            show(f"        believed    {slot}: {values}")
    show(f"        decided     {format_acts(last.acts)}")


def _ask_rating(service: ChatService, conversation: str, out: TextIO) -> None:
    question, answers = _QUESTIONS[service.scale]
    while answer := (_read(question, out) or "").strip(" .!").lower():
        if answer in answers:
            service.rate(conversation, **answers[answer])
            return
