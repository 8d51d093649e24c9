"""Corpus files: JSON Lines, one dialogue a line."""

import codecs
import json
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.columns import Columns
from dialgym.corpus.schema import VERSIONS, Line, TurnLine, VoteLine
from dialgym.corpus.strays import check_on_scale
from dialgym.errors import DialgymError, a_few, note
from dialgym.files import PathLike, check_version, new_file
from dialgym.tables.cells import name_key, read_number
from dialgym.tables.formats import as_text

MAX_LINE_BYTES = 10_000_000

_decode_exact = msgspec.json.Decoder(Line).decode
_decode_loose = msgspec.json.Decoder(Line, strict=False).decode
# Python writes a missing number as NaN, which is not JSON.
_decode_any = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else name).decode
_IMPORT = "other logs go through dialgym import first"
_NAMES = ("id", "caller", "rater")
# What null means in a field that is required. Elsewhere it is as good as no field.
_NULLS = {"system": "", "user": (), "rating": None}


def write_lines(lines: Iterable[Line], count: int, path: PathLike, overwrite: bool) -> None:
    encode = msgspec.json.Encoder().encode
    with new_file(path, overwrite) as draft, draft.open("wb") as file:
        for line in tqdm(lines, "Writing", count, False, disable=None, delay=1):
            text = encode(line) + b"\n"
            if len(text) > MAX_LINE_BYTES:
                raise _too_long(f"dialogue {line.id!r}")
            file.write(text)


def read_columns(path: PathLike, recognised: bool, strict: bool) -> Columns:
    builder, numbers = CorpusBuilder(), array("q")
    for number, line in _read_lines(path, recognised):
        _add(builder, line, path, number)
        numbers.append(number)
        strict |= line.version is None
    columns = builder.finish()
    # A simulator's own scores keep to no scale.
    if strict and not columns.rated_by_returns():
        votes, advice = columns.votes, "correct it, or write null for no rating"
        check_on_scale(
            votes.values, lambda n: f"{path}, line {numbers[votes.dialogues[n]]}", advice
        )
    return columns


def read_parts(path: PathLike, size: int) -> Iterator[Columns]:
    builder = CorpusBuilder()
    for number, line in _read_lines(path, recognised=False):
        _add(builder, line, path, number)
        if len(builder) == size:
            yield builder.finish()
            builder = CorpusBuilder()
    if len(builder):
        yield builder.finish()


def _add(builder: CorpusBuilder, line: Line, path: PathLike, number: int) -> None:
    try:
        builder.add(line)
    except ValueError as error:
        raise DialgymError(f"{path}, line {number}: {_cause(error)}") from None


def _read_lines(path: PathLike, recognised: bool) -> Iterator[tuple[int, Line]]:
    number, ignored = 0, set[str]()
    for number, text in _numbered_lines(Path(path)):
        try:
            line = _decode(text, ignored)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise DialgymError(f"{path}, line {number}: {_cause(error)}") from None
        if line.version not in (None, *VERSIONS):
            check_version(f"{path}, line {number}", "corpus", line.version, VERSIONS[-1])
        if line.version in (None, 1):
            line.caller_kind = ""  # In version 1 it is a key like any other unknown one.
        for turn in () if recognised else line.turns:
            turn.recognised = ()
        yield number, line
    if not number:
        raise DialgymError(f"{path}: the corpus has no dialogues")
    if ignored:
        note(f"{path}: ignored the keys {a_few(map(repr, sorted(ignored)), 20)}")


def _numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb", buffering=1 << 20) as file:
            lines = iter(partial(file.readline, MAX_LINE_BYTES + 1), b"")
            shown = tqdm(lines, "Loading", leave=False, unit=" dialogues", disable=None, delay=1)
            for number, text in enumerate(shown, 1):
                if len(text) > MAX_LINE_BYTES:
                    raise _too_long(f"{path}, line {number}")
                if not (text := text.removeprefix(codecs.BOM_UTF8)).isspace() and text:
                    yield number, text
    except OSError as error:
        raise DialgymError(f"{path}: {error.strerror}") from None


def _decode(text: bytes, ignored: set[str]) -> Line:
    """A line, whose unknown keys are added to `ignored`."""
    try:
        return _decode_exact(text)
    except msgspec.DecodeError:
        return _decode_loose(msgspec.json.encode(_standardise(_decode_any(text.decode()), ignored)))


def _standardise(content: Any, ignored: set[str]) -> Any:
    """A line as other programs write it: more keys, other letter case, nulls, numbers for names."""
    if not isinstance(content, dict):
        raise DialgymError(f"each line must be one dialogue, as a JSON object; {_IMPORT}")
    line = _known_fields(content, Line, ignored)
    if len(line) < len(content) and not line.keys() & {"turns", "steps", "version"}:
        raise DialgymError(f"the dialogue has no turns; {_IMPORT}")
    version = line.get("version", 1)
    if version not in (*VERSIONS, *map(str, VERSIONS)):
        return {"version": version, "id": ""}
    if version in (1, "1"):
        line.pop("caller_kind", None)
    if isinstance(tags := line.get("tags", {}), dict):
        line["tags"] = {name: as_text(value) for name, value in tags.items()}
    else:
        ignored.add("tags")
        del line["tags"]
    if isinstance(line.get("votes"), list):
        votes = [_known_fields(vote, VoteLine, ignored) for vote in line["votes"]]
        line["votes"] = [vote for vote in votes if not _is_blank_vote(vote)]
    if isinstance(line.get("turns"), list):
        line["turns"] = turns = [_known_fields(turn, TurnLine, ignored) for turn in line["turns"]]
        for turn in turns:
            if isinstance(turn, dict):
                _complete(turn, ignored)
        # The user may speak first, and the system last.
        if turns and isinstance(turns[0], dict) and "user" in turns[0]:
            turns[0].setdefault("system", "")
        if len(turns) > 1 and isinstance(turns[-1], dict):
            turns[-1].setdefault("user", [])
    return line


def _complete(turn: dict[str, Any], ignored: set[str]) -> None:
    """Words need no acts beside them. A turn's `rating` counts only if it is a number."""
    if turn.keys() & {"system_text", "user_text", "transcript"}:
        turn.setdefault("system", "")
        turn.setdefault("user", "" if turn.get("user_text") or turn.get("transcript") else [])
    if (rating := turn.get("rating")) is not None:
        turn["rating"] = read_number(as_text(rating))
        if turn["rating"] is None:
            ignored.add("rating")


def _is_blank_vote(vote: Any) -> bool:
    return isinstance(vote, dict) and vote.get("rating", 0) is None


def _known_fields(content: Any, kind: type[msgspec.Struct], ignored: set[str]) -> Any:
    if not isinstance(content, dict):
        return content
    fields: dict[str, Any] = {}
    for key, value in content.items():
        field = _field(key, kind)
        # Of two spellings of a key, the exact one counts.
        if not field or (field != key and field in content):
            ignored.add(key[:40])
        elif field in _NAMES and isinstance(value, int | float):
            fields[field] = as_text(value)
        elif value is not None:
            fields[field] = value
        elif field in _NULLS:
            fields[field] = _NULLS[field]
    return fields


@lru_cache(maxsize=1024)
def _field(key: str, kind: type[msgspec.Struct]) -> str:
    return next((f for f in kind.__struct_fields__ if name_key(f) == name_key(key)), "")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg} at character {error.pos + 1}"
        return f"{cause}; a corpus has one JSON object a line, and {_IMPORT}"
    if isinstance(error, UnicodeError):
        return "this is not UTF-8 text"
    return "its values are nested too deeply" if isinstance(error, RecursionError) else str(error)


def _too_long(place: str) -> DialgymError:
    return DialgymError(f"{place}: over the limit of {MAX_LINE_BYTES:,} bytes a dialogue")
