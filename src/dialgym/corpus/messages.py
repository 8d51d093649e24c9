"""Files of chats: lists of messages, each with a role and its content."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dialgym.corpus.chats.building import build_from_chats
from dialgym.corpus.chats.contents import is_message
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.documents import Record, read_records, with_progress
from dialgym.corpus.ids import ID_COLUMNS
from dialgym.errors import DialgymError
from dialgym.files import PathLike
from dialgym.tables.cells import name_key

_CHAT_IDS = {name_key(name) for name in ID_COLUMNS if name not in ("id", "call id")}


def read_messages(
    path: PathLike,
    keys: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read chats from JSON Lines, a JSON array, or a folder of such files.

    Each chat is as `Corpus.from_messages` takes it.

    Args:
        keys: The file's own name for `messages`, `id`, `caller`, `rating` or `success`, such as
            {"rating": "feedback.score"}.
        roles: Who the file's own roles are, such as {"Kunde": "user", "Berater": "bot"}.
    """
    chats = with_progress(_unwrapped(read_records(Path(path), encoding, is_message)))
    columns = build_from_chats(chats, str(path), Path(path).stem, keys, roles)
    if not len(columns):
        raise DialgymError(f"{path}: there are no chats here")
    return Corpus(**vars(columns))


def _unwrapped(records: Iterator[Record]) -> Iterator[Record]:
    """An export may hold all its chats under one key: {"data": [{"messages": ...}, ...]}."""
    for place, record in records:
        if isinstance(record, list) and record and is_message(record[0]) and _mixes_chats(record):
            raise DialgymError(f"{place}: these messages are of several chats; use import table")
        lists = (
            [v for v in record.values() if isinstance(v, list)] if isinstance(record, dict) else []
        )
        if len(lists) == 1 and lists[0] and _is_chat(lists[0][0]):
            yield from ((f"{place} (item {n})", chat) for n, chat in enumerate(lists[0], 1))
        else:
            yield place, record


def _mixes_chats(messages: list[Any]) -> bool:
    keys = [key for key in messages[0] if name_key(key) in _CHAT_IDS]
    names = [
        [message.get(key) for key in keys] for message in messages if isinstance(message, dict)
    ]
    return any(name != names[0] for name in names)


def _is_chat(value: object) -> bool:
    if not isinstance(value, dict) or is_message(value):
        return False
    return any(isinstance(inner, list) and any(map(is_message, inner)) for inner in value.values())
