"""Dialogue acts, and their notation: `negate() inform(food=thai, area=north) request(phone)`."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from dialgym.errors import DialgymError

DONT_CARE = "dontcare"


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
_CALL = re.compile(rf'\s*([\w.-]+)\s*(?:\(((?:{_QUOTED}|[^()"])*+)\))?[\s|;,&]*')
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
        acts += _parse_call(call[1].lower(), (call[2] or "").strip())
        position = call.end()
    return tuple(acts)


def format_acts(acts: Iterable[Act]) -> str:
    """Write an utterance so that `parse_acts` reads it back."""
    return " ".join(
        f"{kind}({_quote(slot)}={_quote(value)})" if value else f"{kind}({_quote(slot)})"
        for kind, slot, value in acts
    )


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
