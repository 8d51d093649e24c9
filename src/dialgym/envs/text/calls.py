"""Tool calls as models write them, and as chats in OpenAI's format hold them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import msgspec

Message: TypeAlias = dict[str, Any]

#: How the result of a call begins if the caller heard nothing of it.
ERROR = "Error: "
#: How the result of a search begins.
FOUND = '{"matches":'
LONGEST_ACTION = 4096
FORM = '{"name": ..., "arguments": {...}}'

_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)  # OpenAI refuses a chat with any other.
_ARGUMENTS = ("arguments", "parameters", "input", "args")  # As the various APIs call them.


class CallError(Exception):
    """A call that cannot be carried out. The message is for the agent.

    Attributes:
        failure: What to call it, if it makes the whole dialogue a failure.
    """

    def __init__(self, message: str, failure: str = "") -> None:
        super().__init__(message)
        self.failure = failure


class Call(NamedTuple):
    """A tool's name, and its arguments."""

    name: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return as_json(self._asdict())

    def message(self, number: int) -> Message:
        """The assistant's message that makes this call."""
        function = {"name": self.name, "arguments": as_json(self.arguments)}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        return {"role": "assistant", "content": "", "tool_calls": [call]}


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def text_of(action: object) -> str:
    """Any action as text that can be stored. Of an assistant's message, its first call counts."""
    if dump := getattr(action, "model_dump", None):  # A client library's own object.
        action = dump()
    if isinstance(action, Mapping) and ("role" in action or "tool_calls" in action):
        calls = action.get("tool_calls")
        action = calls[0] if calls and isinstance(calls, list) else action.get("content") or ""
    if not isinstance(action, str):
        try:
            action = as_json(action)
        except (TypeError, ValueError, RecursionError, msgspec.EncodeError):
            action = ""
    answer = action.rpartition("</think>")[2]
    return answer[: LONGEST_ACTION + 1].encode(errors="replace").decode()


def read_call(text: str) -> Call:
    """The call in a text. Whatever stands around its braces is ignored."""
    if len(text) > LONGEST_ACTION:
        raise CallError(f"a call has at most {LONGEST_ACTION} characters")
    try:
        call = msgspec.json.decode(text[text.index("{") : text.rindex("}") + 1])
        call = call.get("function", call)
        name = call["name"]
        beside = {key: value for key, value in call.items() if key not in ("name", "id", "type")}
        arguments = next((call[key] for key in _ARGUMENTS if key in call), beside) or {}
        if isinstance(arguments, str):
            arguments = msgspec.json.decode(arguments)
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError):
        name = arguments = None
    if not (isinstance(name, str) and _NAME.fullmatch(name) and isinstance(arguments, dict)):
        raise CallError(f"reply with one tool call, as {FORM}")
    for value in arguments.values():
        parts = value if isinstance(value, list) else [value]
        if any(isinstance(part, list | dict) for part in parts):
            raise CallError("an argument is text or a number, and holds no object")
    return Call(name, arguments)
