"""What a chat's messages hold: text, tool calls and their results, as each provider writes them."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from dialgym.corpus.chats.pairing import Message
from dialgym.corpus.chats.speakers import Speaker
from dialgym.corpus.schema import MAX_CONFIDENCE
from dialgym.domain.spelling import named_acts
from dialgym.errors import DialgymError
from dialgym.tables.cells import read_number
from dialgym.tables.formats import whole_text

_ROLE_KEYS = ("role", "from", "speaker", "sender", "author", "type")
_CONTENT_KEYS = ("content", "value", "text", "message", "utterance", "parts")
_OTHER_KEYS = ("rating", "intent", "action", "entities", "confidence", "refusal", "name", "id")
_TOOL_KEYS = ("tool_calls", "function_call", "tool_call_id", "is_error", "status")
_READ = frozenset((*_ROLE_KEYS, *_CONTENT_KEYS, *_OTHER_KEYS, *_TOOL_KEYS))
# OpenAI and Anthropic give a part a `type`. Gemini and Bedrock wrap it in a key.
_CALLS = ("tool_use", "server_tool_use", "tool_call", "function_call", "functionCall", "toolUse")
_RESULTS = ("tool_result", "function_call_output", "functionResponse", "toolResult")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoningContent")
_FAILURE = re.compile(
    r'\s*(error\b|exception\b|traceback\b|\{\s*"error"\s*:\s*+(?!null|false|""))', re.I
)
_MOST_ARGUMENTS, _LONGEST_ARGUMENT = 20, 100


def is_message(value: object) -> bool:
    if not isinstance(value, Mapping) or "messages" in value:
        return False
    fields = _unwrapped(value)
    return "role" in fields or (_has(fields, _ROLE_KEYS) and _has(fields, _CONTENT_KEYS))


class MessageReader:
    """Reads one chat at a time.

    Attributes:
        left_out: Each kind of thing that the chats had, and their turns lack.
        unread_keys: The keys of messages that mean nothing here.
    """

    def __init__(self, speakers: Mapping[str, Speaker]) -> None:
        self._speakers = speakers
        self._tools: dict[str, str] = {}  # The tool that each call's id belongs to.
        self.left_out: set[str] = set()
        self.unread_keys: set[str] = set()

    def read(self, chat: Sequence[Any]) -> list[tuple[Message, Any]]:
        """What the user and the bot said and did, each with its rating as it was written."""
        self._tools.clear()
        chat = list(map(_unwrapped, chat))
        said: list[tuple[Message, Any]] = []
        speakers: list[Speaker] = []
        try:
            for fields in chat:
                speakers.append(self._speaker(fields))
        except DialgymError as error:
            raise DialgymError(f"message {len(speakers) + 1}: {error}") from None
        system: Speaker = "bot" if _system_is_the_bot(speakers) else "ignore"
        for number, (speaker, fields) in enumerate(zip(speakers, chat, strict=True), 1):
            try:
                messages = self._messages(system if speaker == "system" else speaker, fields)
            except DialgymError as error:
                raise DialgymError(f"message {number}: {error}") from None
            said += [(message, None) for message in messages[:-1]]
            said += [(message, fields.get("rating")) for message in messages[-1:]]
        return said

    def _speaker(self, fields: Any) -> Speaker:
        if not isinstance(fields, dict | Mapping):
            raise DialgymError(f"expected an object with a role and content, not {_brief(fields)}")
        if _is_bare_part(fields):
            return "bot"
        role = _first(fields, _ROLE_KEYS)
        if isinstance(role, dict):
            role = _first(role, ("role", "type"))
        if role is None:
            raise DialgymError("it has no role")
        speaker = self._speakers[role if isinstance(role, str) else whole_text(role)]
        return "bot" if speaker == "system" and "speaker" in fields else speaker

    def _messages(self, speaker: Speaker, fields: Mapping[str, Any]) -> list[Message]:
        content = _first(fields, _CONTENT_KEYS)
        if len(fields) == 2 and isinstance(content, str) and speaker in ("user", "bot"):
            return [Message(speaker == "user", whole_text(content))]
        if speaker == "ignore":
            self.left_out.add("system prompts")
            return []
        if speaker == "tool":
            return self._result(fields)
        if speaker == "call":
            return [self._call(call) for call in _listed(_parsed(content) or fields)]
        if _is_bare_part(fields):
            return self._part(fields, False)
        if fields.keys() - _READ and not _has(
            fields, (*_CONTENT_KEYS, *_TOOL_KEYS, "intent", "action")
        ):
            raise DialgymError(f"it has no content, among its keys {_brief(list(fields))}")
        self.unread_keys |= fields.keys() - _READ
        by_user, parts = speaker == "user", _listed(content or fields.get("refusal") or content)
        messages = [message for part in parts for message in self._part(part, by_user)]
        calls = _listed(fields.get("tool_calls")) + _listed(fields.get("function_call"))
        messages += map(self._call, calls)
        if name := fields.get("intent") or fields.get("action"):
            messages.append(_intent(name, fields, by_user))
        return messages if messages or parts else [Message(by_user)]

    def _part(self, part: Any, by_user: bool) -> list[Message]:
        if not isinstance(part, Mapping):
            return [Message(by_user, _as_words(part))]
        kind = part.get("type") or next(iter(part), "")
        if kind in _CALLS:
            return [self._call(part.get(kind, part))]
        if kind in _RESULTS or str(kind).endswith("_tool_result"):
            return self._result(part[kind] if isinstance(part.get(str(kind)), dict) else part)
        if kind in _THOUGHTS or part.get("thought") is True:
            self.left_out.add("the bot's reasoning")
            return []
        text = _first(part, ("text", "refusal", "transcript", "parts", "value"))
        if text is not None:
            return [message for inner in _listed(text) for message in self._part(inner, by_user)]
        self.left_out.add("the content of attachments")
        return [Message(by_user, acts=named_acts("attachment", [(_clipped(kind), "")]))]

    def _call(self, call: Any) -> Message:
        function = call.get("function", call) if isinstance(call, Mapping) else None
        if not isinstance(function, Mapping) or not function.get("name"):
            raise DialgymError(f"a tool call needs a name, unlike {_brief(call)}")
        name = _clipped(function["name"])
        self._tools[str(_first(call, ("call_id", "id", "toolUseId")))] = name
        arguments = _parsed(_first(function, ("arguments", "input", "args")))
        pairs = list(arguments.items()) if isinstance(arguments, dict) else []
        if arguments and not pairs:
            pairs = [("input", arguments)]
        return Message(False, acts=_acts(name, pairs))

    def _result(self, result: Mapping[str, Any]) -> list[Message]:
        """A tool's result is nothing that the user saw, but its failure tells how the chat went."""
        self.left_out.add("the content of tools' results")
        content = _first(result, (*_CONTENT_KEYS, "output", "response"))
        if isinstance(content, list) and content and isinstance(content[0], dict):
            content = content[0].get("text", content[0])
        failed = content.get("error") if isinstance(content, dict) else _FAILURE.match(str(content))
        if not (failed or result.get("is_error") or result.get("status") == "error"):
            return []
        call = str(_first(result, ("tool_call_id", "tool_use_id", "call_id", "toolUseId")))
        return [
            Message(
                False,
                acts=_acts("tool_error", [(result.get("name") or self._tools.get(call), None)]),
            )
        ]


def _is_bare_part(fields: Mapping[str, Any]) -> bool:
    """OpenAI's Responses API lists tool calls and their results among the messages."""
    return "role" not in fields and fields.get("type") in (*_CALLS, *_RESULTS, *_THOUGHTS)


def _unwrapped(message: Any) -> Any:
    """LangChain stores a message's fields under `data`."""
    if isinstance(message, dict) and "type" in message and isinstance(message.get("data"), dict):
        return message["data"] | {"type": message["type"]}
    return message


def _system_is_the_bot(speakers: list[Speaker]) -> bool:
    """Corpora of task-oriented dialogues call the bot "system". Then it answers the user."""
    if "bot" in speakers or "user" not in speakers:
        return False
    return "system" in speakers[speakers.index("user") :]


def _intent(intent: Any, fields: Mapping[str, Any], by_user: bool) -> Message:
    """An intent is a name, or an object with a name and a confidence."""
    details = intent if isinstance(intent, Mapping) else fields
    name = intent.get("name") if isinstance(intent, Mapping) else intent
    written = details.get("confidence")
    confidence = 1.0 if written is None else read_number(whole_text(written))
    if confidence is None or not 0 <= confidence <= MAX_CONFIDENCE:
        raise DialgymError(f"a confidence lies from 0 to 1, unlike {_brief(written)}")
    return Message(by_user, acts=intent_acts(name, fields.get("entities")), confidence=confidence)


def intent_acts(name: object, entities: Any) -> str:
    """An intent with its entities, which are a mapping or a list of {"entity", "value"}."""
    if isinstance(entities, Mapping):
        return _acts(name, list(entities.items()))
    pairs = [
        (_first(e, ("entity", "name", "type")), e.get("value"))
        if isinstance(e, Mapping)
        else (e, None)
        for e in _listed(entities)
    ]
    return _acts(name, pairs)


def _acts(name: object, arguments: list[tuple[Any, Any]]) -> str:
    pairs = [(_clipped(key), _clipped(value)) for key, value in arguments[:_MOST_ARGUMENTS]]
    return named_acts(whole_text(name).strip(), pairs) if name else ""


def _clipped(value: object) -> str:
    return _as_words(value)[:_LONGEST_ARGUMENT]


def _as_words(value: object) -> str:
    nested = isinstance(value, dict | list)
    return whole_text(json.dumps(value, ensure_ascii=False, default=str) if nested else value)


def _parsed(value: Any) -> Any:
    """Arguments often come as JSON within a string, which a model may have left unfinished."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _first(fields: Mapping[str, Any], keys: Sequence[str]) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def _has(fields: Mapping[str, Any], keys: Sequence[str]) -> bool:
    return not fields.keys().isdisjoint(keys)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _brief(value: object) -> str:
    return repr(value)[:60]
