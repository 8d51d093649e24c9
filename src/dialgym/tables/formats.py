"""CSV, xlsx, JSON and SQLite files, each as named sheets of numbered rows of text."""

import csv
import io
import json
import math
import re
import sqlite3
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from dialgym.errors import DialgymError

Row: TypeAlias = tuple[int, list[str]]
#: Reads a sheet from its start, each time it is called.
Sheet: TypeAlias = Callable[[], Iterator[Row]]
#: For each thing that a reader did unasked, the numbers of the rows that it did it to.
Asides: TypeAlias = defaultdict[str, list[int]]

MAX_COLUMNS = 1_000
MAX_LINE = 1_000_000
MAX_JSON_BYTES = 50_000_000
MAX_JSON_OBJECTS = 2_000_000
MAX_NESTING = 20
MAX_WORKBOOK_BYTES = 100_000_000
_LAST_EXCEL_ROW = 1_048_576
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_LITERAL = "read a stray quote as text"
_JOINED = "read lines that look like rows as one cell, since they are within quotes"


def text_sheet(
    path: Path, encoding: str, separator: str, asides: Asides | None = None
) -> Iterator[Row]:
    """Rows of delimited text. Without `asides` it is a trial, which passes over errors."""
    with open_text(path, encoding) as file:
        spanned: list[str] = []
        lines = _lines(file, path, spanned)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        number, width = 1, 0
        while True:
            spanned.clear()
            try:
                cells, problem = next(reader), ""
            except StopIteration:
                return
            except csv.Error as error:
                cells, problem = spanned[:1], f"{path}, line {number}: {error}; check its quotes"
            if (problem or len(spanned) > 1) and _are_rows(spanned, separator, width):
                if asides is not None:
                    asides[_JOINED if separator == "," else _LITERAL].append(number)
                # Only comma-separated files have a standard that gives quotes their meaning.
                if separator != ",":
                    yield from enumerate((line.split(separator) for line in spanned), number)
                    number += len(spanned)
                    continue
            if problem and asides is not None:
                raise DialgymError(problem)
            yield number, cells
            number, width = number + len(spanned), len(cells) or width


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether lines that a quote has joined are as wide as the row before them."""
    first, *others = (line.count(separator) + 1 == width > 1 for line in lines if line.strip())
    # Text within a cell seldom has tabs, and a tab-separated row may lack its last ones.
    return first and (all(others) or (separator == "\t" and any(others)))


def workbook_sheets(path: Path, stack: ExitStack) -> dict[str, Sheet]:
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs record a wrong size.
        try:
            for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                if number > _LAST_EXCEL_ROW or len(cells) > MAX_COLUMNS:
                    break
                yield number, list(map(as_text, cells))
            else:
                return
        except Exception as error:
            raise damaged(error) from None
        raise DialgymError(
            f"{path}: over the limit of {_LAST_EXCEL_ROW:,} rows or {MAX_COLUMNS:,} columns"
        )

    def damaged(error: Exception) -> DialgymError:
        return DialgymError(f"{path}: this is not an xlsx workbook, or it is damaged ({error})")

    file = stack.enter_context(path.open("rb"))
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        if size <= MAX_WORKBOOK_BYTES:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return {sheet.title: partial(rows, sheet) for sheet in book.worksheets}
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise damaged(error) from None
    raise DialgymError(
        f"{path}: unpacked, it is over the limit of {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV"
    )


def database_sheets(path: Path, stack: ExitStack) -> dict[str, Sheet]:
    def select(query: str) -> Iterator[Row]:
        try:
            cursor = database.execute(query)
            yield 0, [column[0] for column in cursor.description]
            for number, cells in enumerate(cursor, 1):
                yield number, list(map(as_text, cells))
        except sqlite3.Error as error:
            raise DialgymError(f"{path}: {error}") from None

    address = f"{path.resolve().as_uri()}?mode=ro"
    database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 100 * MAX_LINE)
    # Views are left out: they are programs, and may never end.
    tables = select(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    )
    return {
        name: partial(select, 'SELECT * FROM "{}"'.format(name.replace('"', '""')))
        for number, (name,) in tables
        if number
    }


def json_sheets(path: Path, encoding: str) -> dict[str, Sheet]:
    """Records in a list or one a line, by key, or by column; or an object of such lists."""
    content = _read_json(path, encoding)
    if isinstance(content, dict):
        lists = {key: value for key, value in content.items() if _is_records(value)}
        if lists:
            return {key: partial(_record_rows, path, records) for key, records in lists.items()}
        content = _as_records(content)
    if not _is_records(content):
        raise DialgymError(f"{path}: a JSON table is a list of objects, one for each row")
    return {"": partial(_record_rows, path, content)}


def _read_json(path: Path, encoding: str) -> Any:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise DialgymError(f"{path}: over the limit of {MAX_JSON_BYTES:,} bytes; save it as CSV")
    with open_text(path, encoding) as file:
        text = file.read()
    if text.count("{") + text.count("[") > MAX_JSON_OBJECTS:
        raise DialgymError(f"{path}: over the limit of {MAX_JSON_OBJECTS:,} objects and lists")
    decode = json.JSONDecoder(parse_int=str, parse_constant=str).decode
    records, lines_before = [], 0
    try:
        if path.suffix.lower() == ".json":
            return decode(text)
        for line in io.StringIO(text, newline=None):
            records += [decode(line.rstrip())] if line.strip() else []
            lines_before += 1
        return records
    except json.JSONDecodeError as error:
        number = lines_before + error.lineno
        raise DialgymError(f"{path}, line {number}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise _too_deep(path) from None


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _as_records(content: dict[str, Any]) -> list[dict[str, Any]]:
    parts = list(content.values())
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(content, row, strict=True)) for row in zip(*parts, strict=True)]
    if not _is_records(parts):
        return []
    if all(part.keys() == parts[0].keys() for part in parts) and "".join(parts[0]).isdigit():
        return [{column: cells[row] for column, cells in content.items()} for row in parts[0]]
    return [{"id": key, **record} for key, record in content.items()]


def _record_rows(path: Path, records: list[dict[str, Any]]) -> Iterator[Row]:
    columns: dict[str, None] = {}
    for record in records:
        columns.update(dict.fromkeys(_flatten(path, record)))
        if len(columns) > MAX_COLUMNS:
            break
    yield 0, list(columns)
    for number, record in enumerate(records, 1):
        cells = _flatten(path, record)
        yield number, [cells.get(column, "") for column in columns]


def _flatten(
    path: Path, record: dict[str, Any], prefix: str = "", depth: int = 1
) -> dict[str, str]:
    """An object `price` gives the column `price`, and a column for each part: `price.single`."""
    cells = {}
    for key, value in record.items():
        cells[prefix + key] = _nested_text(path, value, depth)
        if isinstance(value, dict):
            cells.update(_flatten(path, value, f"{prefix}{key}.", depth + 1))
    return cells


def _nested_text(path: Path, value: object, depth: int) -> str:
    if depth > MAX_NESTING:
        raise _too_deep(path)
    if isinstance(value, dict):
        return ", ".join(f"{k}: {_nested_text(path, v, depth + 1)}" for k, v in value.items())
    if isinstance(value, list):
        return json.dumps([_nested_text(path, v, depth + 1) for v in value], ensure_ascii=False)
    return whole_text(value)


def _too_deep(path: Path) -> DialgymError:
    return DialgymError(f"{path}: its values are nested past the limit of {MAX_NESTING} levels")


def as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None or isinstance(cell, bytes) else str(cell)


def whole_text(value: object) -> str:
    """`as_text` for a value from JSON, where NaN is a gap and half a character can be spelt."""
    if isinstance(value, float) and math.isnan(value):
        return ""
    text = value if type(value) is str else as_text(value)
    return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)


@contextmanager
def reading(path: Path, encoding: str | None = None) -> Iterator[None]:
    """Name the file and the cause, if it cannot be opened or decoded within the block."""
    try:
        yield
    except UnicodeError:
        raise DialgymError(
            f"{path}: this is not {encoding or 'UTF-8'} text: save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except OSError as error:
        raise DialgymError(f"{path}: {error.strerror}") from None


def open_text(path: Path, encoding: str) -> TextIO:
    try:
        return path.open(encoding=encoding, newline="")
    except LookupError:
        raise DialgymError(f"unknown encoding {encoding!r}: try cp1252 or utf-16") from None


def _lines(file: TextIO, path: Path, given: list[str]) -> Iterator[str]:
    """A file's lines, each of which is also added to `given`."""
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise DialgymError(f"{path}, line {number}: over the limit of {MAX_LINE:,} characters")
        given.append(line)
        yield line
