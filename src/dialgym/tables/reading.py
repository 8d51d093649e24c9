"""The one reader under venue tables, flat logs and rating sheets: it finds the table in a file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from dialgym.errors import DialgymError, a_few, note
from dialgym.files import PathLike
from dialgym.tables import formats
from dialgym.tables.cells import fold, name_key, read_number, tidy
from dialgym.tables.formats import MAX_COLUMNS, Asides, Row, Sheet

#: The names that one column may go by, the likeliest first.
Names: TypeAlias = Sequence[str]

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|average|mean):?", re.IGNORECASE)
_UNIT = re.compile(r"-|\(.*\)|\[[^\"']*\]|[$€£¥%]|EUR|GBP|USD|[kcm]?[gm]|m?s|min|stars|")


@dataclass(frozen=True)
class InputTable:
    """Column names, and rows that can be read once: (number, one stripped text for each column).

    Attributes:
        decimal_comma: Whether 1,234 is surely a fraction, as it is between semicolons.
        asides: Readers add what they drop or guess. It is reported once the table is read.
    """

    path: Path
    columns: list[str]
    rows: Iterator[Row]
    unit: str
    decimal_comma: bool
    asides: Asides

    def place(self, number: int) -> str:
        return f"{self.path}, {self.unit} {number}"

    def find(self, names: Names) -> int | None:
        """The column with the first of these names that any has, in any spelling."""
        for name in names:
            for same in (fold, name_key):
                found = [i for i, column in enumerate(self.columns) if same(column) == same(name)]
                if len(found) > 1:
                    raise DialgymError(f"{self.path}: {len(found)} columns are called {name!r}")
                if found:
                    return found[0]
        return None

    def require(self, names: Names, option: str = "") -> int:
        column = self.find(names)
        if column is None:
            known = ", ".join(repr(column[:40]) for column in self.columns[:40] if column)
            advice = f"; name the right one with {option}" if option else ""
            raise DialgymError(
                f"{self.path}: no column {min(names, key=len)!r} among {known}{advice}"
            )
        return column

    def leave_out(self, used: Iterable[int], option: str) -> None:
        """Report the columns other than these."""
        unused = sorted(set(range(len(self.columns))) - set(used))
        if names := [repr(self.columns[at][:40]) for at in unused if self.columns[at]]:
            self.asides[f"left out {a_few(names, 20)}; see {option}"] = []


@contextmanager
def open_table(
    path: PathLike, expected: Sequence[Names], sheet: str | None = None, encoding: str | None = None
) -> Iterator[InputTable]:
    """Open a CSV, xlsx, JSON or SQLite table.

    The `expected` columns tell the header from titles above it, and the right sheet from others.
    Empty rows, repeated headers, footnotes, and rows of units or totals are no part of the table.
    Once the block has succeeded, the user is told what was left out.
    """
    source, text_encoding = Path(path), encoding or "utf-8-sig"
    keys = [set(map(name_key, names)) for names in expected]
    asides: Asides = defaultdict(list)
    with formats.reading(source, encoding), ExitStack() as stack:
        sheets, unit = _sheets(source, text_encoding, stack)
        if unit == "line":
            headers = {mark: _find_header(rows, keys) for mark, rows in sheets.items()}
            name = max(headers, key=lambda mark: headers[mark].quality)
            header = headers[name]
            rows = formats.text_sheet(source, text_encoding, name, asides)
        else:
            name, header = _choose_sheet(source, sheets, sheet, keys)
            rows = sheets[name]()
            if sheet is None and len(sheets) > 1:
                asides[f"read {name!r}, of {len(sheets)} tables; --sheet picks another"] = []
        if not header.columns:
            raise DialgymError(f"{source}: the table is empty")
        if len(header.columns) > MAX_COLUMNS:
            raise DialgymError(f"{source}: over the limit of {MAX_COLUMNS:,} columns")
        body = _body(rows, header, f"{source}, {unit}", unit == "line", asides)
        yield InputTable(source, header.columns, body, unit, name == ";", asides)
    for what, numbers in asides.items():
        several = "s" if len(listed := sorted(set(numbers))) > 1 else ""
        note(f"{source}: {what}" + (f" ({unit}{several} {a_few(listed)})" if listed else ""))


def _sheets(path: Path, encoding: str, stack: ExitStack) -> tuple[dict[str, Sheet], str]:
    """A file's sheets, and what its rows are called. Text has a sheet for each separator."""
    with path.open("rb") as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        return formats.database_sheets(path, stack), "row"
    if start.startswith(b"PK\3\4") or path.suffix.lower() == ".xlsx":
        return formats.workbook_sheets(path, stack), "row"
    if path.suffix.lower() == ".xls":
        raise DialgymError(f"{path}: save this workbook as .xlsx or CSV")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return formats.json_sheets(path, encoding), "record"
    read = partial(formats.text_sheet, path, encoding)
    return {mark: partial(read, mark) for mark in _SEPARATORS}, "line"


class _Header(NamedTuple):
    number: int
    columns: list[str]
    matches: int
    rows_as_wide: int

    @property
    def quality(self) -> tuple[int, int, int]:
        return self.matches, self.rows_as_wide, len(self.columns)


def _find_header(sheet: Sheet, expected: list[set[str]]) -> _Header:
    """The first row that names the most expected columns, and is about as full as any."""
    filled = ((number, cells) for number, cells in sheet() if "".join(cells).strip())
    top = [
        (n, list(map(tidy, cells[: MAX_COLUMNS + 1])))
        for n, cells in islice(filled, _HEADER_WITHIN)
    ]
    if not top:
        return _Header(0, [], -1, 0)
    fullest = max(sum(map(bool, cells)) for _, cells in top)

    def merit(row: Row) -> tuple[int, bool]:
        names = {name_key(cell) for cell in row[1] if cell}
        return sum(bool(names & keys) for keys in expected), len(names) > max(1, fullest / 2)

    # Row 0 is the header of a format that has one built in.
    number, columns = top[0] if top[0][0] == 0 else max(top, key=merit)
    as_wide = sum(len(cells) == len(columns) > 1 for _, cells in top)
    return _Header(number, columns, merit((number, columns))[0], as_wide)


def _choose_sheet(
    path: Path, sheets: dict[str, Sheet], wanted: str | None, expected: list[set[str]]
) -> tuple[str, _Header]:
    named = [name for name in sheets if wanted is None or fold(name) == fold(wanted)]
    if not named:
        known = ", ".join(map(repr, sheets)) or "none"
        raise DialgymError(f"{path}: no table {wanted or 'at all'}; it has {known}")
    headers = {name: _find_header(sheets[name], expected) for name in named}
    most = max(header.matches for header in headers.values())
    best = [name for name, header in headers.items() if header.matches == most]
    if len(best) > 1 and most >= 0:
        raise DialgymError(f"{path}: choose one of {', '.join(map(repr, best))} with --sheet")
    return best[0], headers[best[0]]


def _body(
    rows: Iterator[Row], header: _Header, place: str, delimited: bool, asides: Asides
) -> Iterator[Row]:
    width, first = len(header.columns), True
    lone: list[Row] = []  # Rows of one cell, which are footnotes unless the table goes on.
    for number, raw in rows:
        cells = list(map(str.strip, raw))
        if number == header.number or not any(cells):
            continue
        if number < header.number or cells == header.columns:
            what = "what stands above the header" if number < header.number else "a repeated header"
            asides[f"skipped {what}"].append(number)
            continue
        if len(cells) != width:
            if delimited and any(cells[width:]):
                raise DialgymError(
                    f"{place} {number}: {len(cells)} cells under {width} column names; "
                    "put quotes around a value that contains the separator"
                )
            unsplit = delimited and len(cells) == 1
            if unsplit and any(cells[0].count(mark) >= width - 1 for mark in ";\t|"):
                raise DialgymError(f"{place} {number}: its separator is not that of the header")
            if any(cells[width:]):
                asides["ignored cells beyond the last named column"].append(number)
            cells = cells[:width] + [""] * (width - len(cells))
        is_units, first = first and all(map(_UNIT.fullmatch, cells)), False
        if is_units or _is_total(cells):
            asides[f"skipped a row of {'units' if is_units else 'totals'}"].append(number)
            continue
        if width > 2 and not any(cells[1:]) and len(lone) < _HEADER_WITHIN:
            lone.append((number, cells))
            continue
        yield from lone
        lone.clear()
        yield number, cells
    for number, _ in lone:
        asides["skipped a footnote"].append(number)


def _is_total(cells: list[str]) -> bool:
    filled = filter(None, cells)
    return bool(_TOTAL.fullmatch(next(filled, ""))) and all(
        read_number(cell, True) is not None for cell in filled
    )
