"""Dialogue acts, and their notation: `negate() inform(food=thai, area=north) request(phone)`."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from dialgym.errors import DialgymError

DONT_CARE = "dontcare"


class OwnName(str):
    """A kind of act that is never respelt, such as a bot's intent. It is written in quotes."""

    __slots__ = ()


class Act(NamedTuple):
    """One thing said. An utterance is a tuple of acts; silence is the empty tuple."""

    kind: str
    slot: str = ""
    value: str = ""


class Hypothesis(NamedTuple):
    """One reading of what the user said: an entry of an N-best list."""

    acts: tuple[Act, ...]
    confidence: float = 1.0


_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_KIND = re.compile(r"[\w.-]+")
_CALL = re.compile(
    rf'\s*({_KIND.pattern}|{_QUOTED}(?=\())\s*(?:\(((?:{_QUOTED}|[^()"])*+)\))?[\s|;,&]*'
)
_ARGUMENT = re.compile(rf'\s*+({_QUOTED}|[^=,"]*+)\s*+(?:=\s*+({_QUOTED}|[^,"]*+))?\s*+(?:,|$)')
_PLAIN = re.compile(r'[^\s(),="](?:[^(),="\n\r]*[^\s(),="])?')


def parse_acts(text: str) -> tuple[Act, ...]:
    """Read an utterance. Text with brackets, commas or `=` is quoted as a JSON string."""
    acts: list[Act] = []
    text, position = text.strip(), 0
    while position < len(text):
        call = _CALL.match(text, position)
        if call is None:
            raise _unreadable(text[position:])
        kind = OwnName(_unquote(call[1])) if call[1].startswith('"') else call[1].lower()
        acts += _parse_call(kind, (call[2] or "").strip())
        position = call.end()
    return tuple(acts)


def format_acts(acts: Iterable[Act]) -> str:
    """Write an utterance so that `parse_acts` reads it back."""
    return " ".join([_format_act(*act) for act in acts])


@lru_cache(maxsize=4096, typed=True)
def _format_act(kind: str, slot: str, value: str) -> str:
    if isinstance(kind, OwnName) or not _KIND.fullmatch(kind):
        kind = json.dumps(kind, ensure_ascii=False)
    return f"{kind}({_quote(slot)}={_quote(value)})" if value else f"{kind}({_quote(slot)})"


def _parse_call(kind: str, arguments: str) -> list[Act]:
    acts, position = [], 0
    while position < len(arguments):
        argument = _ARGUMENT.match(arguments, position)
        if argument is None:
            raise _unreadable(f"{kind}({arguments})")
        acts.append(Act(kind, _unquote(argument[1]), _unquote(argument[2] or "")))
        position = argument.end()
    return acts or [Act(kind)]


def _quote(text: str) -> str:
    return text if not text or _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _unquote(text: str) -> str:
    try:
        return str(json.loads(text, strict=False)) if text.startswith('"') else text.strip()
    except json.JSONDecodeError:
        raise _unreadable(text) from None


def _unreadable(text: str) -> DialgymError:
    return DialgymError(f"cannot read {text[:60]!r} as dialogue acts, such as inform(food=thai)")
