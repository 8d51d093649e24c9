"""From a table of venues to a domain."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from dialgym.domain.column import LONGEST_VALUE, MAX_CELLS, Column
from dialgym.domain.domain import Domain, Slot
from dialgym.domain.quantities import TIME
from dialgym.domain.timetables import carry_past_midnight, essential_columns, leaves_no_choice
from dialgym.errors import DialgymError, a_few
from dialgym.files import PathLike
from dialgym.tables.cells import fold, name_key, read_number, tidy
from dialgym.tables.reading import InputTable, open_table

MAX_VENUES = 200_000

_NAME_COLUMNS = ("name", "title", "venue")
_NOUNS = re.compile("restaurant|hotel|attraction|laptop|film|movie|book|product|shop|cafe")
_VEHICLES = re.compile("train|flight|bus|ferry|coach|tram")
_IDENTIFIER = re.compile(r"(id|code|number|no)$")
_LONGEST_ANSWER = 80


def domain_from_table(
    path: PathLike,
    informable: Sequence[str] | None = None,
    requestable: Sequence[str] | None = None,
    *,
    name_column: str | None = None,
    noun: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Domain:
    """Make a domain of a CSV, xlsx, JSON or SQLite table with one row for each venue.

    Args:
        informable: The columns that callers search by. By default, those of few, short values,
            and times, prices and the like.
        requestable: The columns that callers ask for. By default, the contact details or, if
            there are none, the other short columns.
        name_column: By default `name`, `title`, or the first column of different texts.
        noun: What one venue is called. By default, a guess from the file's name.
        sheet: The sheet or table, in a file of several.
        encoding: That of a text file, if it is not UTF-8.
    """
    informable, requestable = _slot_names(informable), _slot_names(requestable)
    names = [name_column] if name_column else _NAME_COLUMNS
    expected = [names, *([slot] for slot in (*(informable or ()), *(requestable or ())))]
    with open_table(path, expected, sheet, encoding) as table:
        columns = _read_columns(table)
        named = table.require(names) if name_column else table.find(names)
        title = _guess_names(columns) if named is None else columns[named]
        others = [column for column in columns if column is not title and column.is_content]
        searched = (
            [column for column in others if column.is_searchable]
            if informable is None
            else [columns[table.require([slot])] for slot in informable]
        )
        if not searched:
            raise DialgymError(
                f"{path}: name the columns to search by, with dialgym domain --informable"
            )
        carry_past_midnight(searched)
        essential = essential_columns(searched)
        if informable is None:
            searched = [column for column in searched if not leaves_no_choice(column, essential)]
        asked = (
            _guess_requestable([column for column in others if column not in searched])
            if requestable is None
            else [columns[table.require([slot])] for slot in requestable]
        )
        noun = noun or _guess_noun(Path(path), title, searched)
        venue_names = _unique_names(title, len(columns[0].cells), noun)
        for text in _guesses(title, named is None, venue_names, searched):
            table.asides[text] = []
        if informable is None:
            table.asides[f"took {a_few((c.name for c in searched), 20)} to search by"] = []
        if informable is None or requestable is None:
            used = (at for at, column in enumerate(columns) if column in (title, *searched, *asked))
            table.leave_out(used, "--informable and --requestable")
        return _domain(path, noun, venue_names, searched, essential, asked)


def _domain(
    path: PathLike,
    noun: str,
    names: list[str],
    searched: list[Column],
    essential: list[Column],
    asked: list[Column],
) -> Domain:
    cells: dict[str, list[tuple[str, ...]]] = {"name": [(name,) for name in names]}
    cells |= {column.name: column.answers() for column in asked}
    cells |= {column.name: column.categories for column in searched}
    try:
        return Domain(
            noun,
            tuple(
                Slot(c.name, c.values, scale=c.scale, essential=c in essential) for c in searched
            ),
            tuple(Slot(column.name) for column in asked),
            tuple(
                {slot: values for slot, values in zip(cells, row, strict=True) if values}
                for row in zip(*cells.values(), strict=True)
            ),
        )
    except DialgymError as error:
        raise DialgymError(f"{path}: {error}") from None


def _guesses(
    title: Column | None, guessed: bool, names: list[str], searched: list[Column]
) -> Iterator[str]:
    """What a user should know of how the names and the values were read."""
    if title is None:
        yield "numbered the venues, since no column names them; see --name-column"
    else:
        if guessed:
            yield f"took {title.name!r} for the venues' names; see --name-column"
        if made := [new for new, old in zip(names, title.cells, strict=True) if new != tidy(old)]:
            yield f"gave venues with a repeated or missing name their own: {a_few(map(repr, made))}"
    for column in searched:
        if changes := column.changes():
            yield f"in {column.name!r}, read {a_few(changes)}"


def _read_columns(table: InputTable) -> list[Column]:
    rows: list[list[str]] = []
    for number, cells in table.rows:
        rows.append(cells)
        if len(rows) > MAX_VENUES or len(rows) * len(cells) > MAX_CELLS:
            raise DialgymError(
                f"{table.place(number)}: over the limit of {MAX_VENUES:,} venues "
                f"or {MAX_CELLS:,} cells"
            )
    if not rows:
        raise DialgymError(f"{table.path}: the table has column names but no venues")
    parents = {name.rpartition(".")[0] for name in table.columns} & set(table.columns)
    return [
        Column(
            name.lower(),
            cells,
            table.decimal_comma,
            name in parents or name.partition(".")[0] in parents,
        )
        for name, cells in zip(table.columns, zip(*rows, strict=True), strict=True)
    ]


def _slot_names(names: Sequence[str] | None) -> list[str] | None:
    """Without `name`, which every domain has, and which other toolkits list as a slot."""
    if names is None:
        return None
    listed = names.split(",") if isinstance(names, str) else names
    return [name for key, name in {name_key(n): n for n in listed}.items() if key != "name"]


def _guess_names(columns: list[Column]) -> Column | None:
    def is_name(column: Column) -> bool:
        texts = [cell for cell in column.known if read_number(cell) is None]
        # A timetable may use a train's id again on another day.
        share = 0.5 if _IDENTIFIER.search(name_key(column.name)) else 0.9
        is_varied = not column.is_contact and len(texts) > share * len(column.cells)
        return is_varied and not column.measure

    ranked = sorted(columns, key=lambda c: (not c.name.endswith("name"), not c.is_content))
    return next((c for c in ranked if is_name(c) and c.mean_length <= LONGEST_VALUE), None)


def _guess_requestable(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.is_contact] or [
        column
        for column in columns
        if len(column.known) > 1 and column.mean_length <= _LONGEST_ANSWER
    ]


def _guess_noun(path: Path, title: Column | None, searched: list[Column]) -> str:
    found = _NOUNS.search(path.stem.lower())
    if not found and any(column.scale == TIME for column in searched):
        found = _VEHICLES.search(f"{title.name if title else ''} {path.stem.lower()}")
    return found[0] if found else "venue"


def _unique_names(column: Column | None, venues: int, noun: str) -> list[str]:
    """Branches of a chain are numbered from the second; so are venues without a name."""
    given = [""] * venues if column is None else map(tidy, column.cells)
    names = [name or f"{noun} {number}" for number, name in enumerate(given, 1)]
    taken, repeats = set(map(fold, names)), Counter[str]()
    for row, name in enumerate(names):
        repeats[key := fold(name)] += 1
        if repeats[key] > 1:
            repeats[key] = next(n for n in count(repeats[key]) if f"{key} ({n})" not in taken)
            names[row] = f"{name} ({repeats[key]})"
    return names
