"""The records in JSON logs, one at a time: from JSON Lines, from an array, or from a folder."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO, TypeAlias, TypeVar

import msgspec
from tqdm import tqdm

from dialgym.errors import DialgymError
from dialgym.tables.formats import open_text, reading

MAX_RECORD = 500_000_000

#: A decoded record, after the place where it was found: "chats.jsonl, line 7".
Record: TypeAlias = tuple[str, Any]
Checked = TypeVar("Checked")

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_CHUNK = 1 << 20
_LONGEST_TOKEN = 16  # Of those that are not strings, and so can be cut without being unterminated.
_CONTENT = re.compile(r"[^\s\ufeff]")
_decode = json.JSONDecoder().raw_decode


def read_records(
    path: Path, encoding: str | None = None, is_part: Callable[[Any], bool] = lambda _: False
) -> Iterator[Record]:
    """The records of a file, or of each JSON file in a folder.

    Args:
        is_part: Whether an array's first item shows that the whole array is one record.
    """
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in _SUFFIXES)
    for file in files:
        with reading(file, encoding), open_text(file, encoding or "utf-8") as stream:
            yield from records_in(stream, str(file), is_part)


def records_in(
    stream: TextIO, name: str, is_part: Callable[[Any], bool] = lambda _: False
) -> Iterator[Record]:
    """Each JSON value of a stream, with the items of an array in place of the array."""
    text = _Text(stream, name)
    while text.peek():
        place = text.place()
        if text.peek() != "[":
            yield place, text.value()
            continue
        items = text.items()
        if (first := next(items, None)) and is_part(first[1]):
            yield place, [first[1], *(item for _, item in items)]
        elif first:
            yield first
            yield from items


def checked(place: str, record: object, kind: type[Checked], what: str) -> Checked:
    try:
        return msgspec.convert(record, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise DialgymError(f"{place}: this is not {what}: {error}") from None


def with_progress(records: Iterator[Record]) -> Iterator[Record]:
    yield from tqdm(records, "Reading", leave=False, unit=" records", disable=None, delay=1)


class _Text:
    """A window on a stream of JSON, which grows only as large as one value needs."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._window, self._at, self._line = "", 0, 1

    def place(self) -> str:
        return f"{self._name}, line {self._line}"

    def peek(self) -> str:
        """The next character that is not a space; "" at the end."""
        while not (found := _CONTENT.search(self._window, self._at)):
            self._move_to(len(self._window))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._window, self._at)
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self._window) - _LONGEST_TOKEN
                if (near_end or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
                shown = self._window[max(self._at, error.pos - 30) : error.pos].strip()
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                after = f", after {shown!r}" if shown else ""
                raise DialgymError(f"{self.place()}: not valid JSON: {cause}{after}") from None
            except (RecursionError, ValueError):
                raise DialgymError(f"{self.place()}: a value is too deep or too long") from None
            self._move_to(end)
            return value

    def items(self) -> Iterator[Record]:
        """The items of the array that begins here."""
        self._at += 1
        number = 0
        while self.peek() != "]":
            number += 1
            yield f"{self.place()} (item {number})", self.value()
            if self.peek() == ",":
                self._at += 1
            elif self.peek() != "]":
                raise DialgymError(f"{self.place()}: not valid JSON: Expecting ',' or ']'")
        self._at += 1

    def _move_to(self, position: int) -> None:
        self._line += self._window.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        unread = len(self._window) - self._at
        if unread > MAX_RECORD:
            raise DialgymError(f"{self.place()}: over the limit of {MAX_RECORD:,} characters")
        if more := self._stream.read(max(_CHUNK, unread)):
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)
