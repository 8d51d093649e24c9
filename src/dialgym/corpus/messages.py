"""Chats as lists of messages, each with a role and its content."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.columns import Columns
from dialgym.corpus.pairing import Message, pair_up
from dialgym.corpus.schema import Line
from dialgym.errors import DialgymError
from dialgym.tables.formats import as_text

Conversation: TypeAlias = Sequence[Mapping[str, Any]] | Mapping[str, Any]


def build_from_messages(dialogues: Iterable[Conversation]) -> Columns:
    builder = CorpusBuilder()
    for number, dialogue in enumerate(dialogues, 1):
        try:
            builder.add(_line(dialogue, number))
        except DialgymError as error:
            raise DialgymError(f"dialogue {number}: {error}") from None
    return builder.finish()


def _line(dialogue: Conversation, number: int) -> Line:
    fields = dict(dialogue) if isinstance(dialogue, Mapping) else {"messages": dialogue}
    messages = [
        Message(m["role"] == "user", m["content"] or "", rating=m.get("rating"))
        for m in fields.pop("messages")
        if m["role"] in ("user", "assistant")
    ]
    return Line(
        id=as_text(fields.pop("id", number)),
        caller=as_text(fields.pop("caller", "")),
        rating=fields.pop("rating", None),
        success=fields.pop("success", None),
        tags={name: as_text(value) for name, value in fields.items()},
        turns=pair_up(messages),
    )
