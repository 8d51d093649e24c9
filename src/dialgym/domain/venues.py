"""From a table of venues to a domain."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from dialgym.domain.domain import Domain, Slot
from dialgym.domain.spelling import is_dont_care
from dialgym.errors import DialgymError
from dialgym.files import PathLike
from dialgym.tables.cells import fold, is_unknown, name_key, read_number, tidy
from dialgym.tables.reading import InputTable, open_table

MAX_VENUES = 200_000
MAX_CELLS = 5_000_000

_NAME_COLUMNS = ("name", "title", "venue")
_NOUNS = re.compile("restaurant|hotel|attraction|laptop|film|movie|book|product|shop|cafe")
_CONTACT = re.compile(r"addr|phone|^tel$|postcode|postal|^zip|email|website|^url$")
_BOOKKEEPING = re.compile(r"(.*[\s_.-])?(id|key|index|uuid)|unnamed: \d+|#|no\.?|")
_LIST = re.compile(r"\[\s*+([\"'].*[\"']|[-+\d.,\s]*+)\s*+\]")
_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|\'([^\']*)\'|([-+\d.]+)')
_CODE = re.compile(r"[A-Z]{2,5}|[Aa]ny")
_LONGEST_VALUE, _LONGEST_ANSWER = 40, 80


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
        informable: The columns that callers search by. By default, those of few, short values.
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
        [column for column in others if column.is_category]
        if informable is None
        else [columns[table.require([slot])] for slot in informable]
    )
    if not searched:
        raise DialgymError(f"{path}: name the columns that callers search by, with --informable")
    asked = (
        _guess_requestable([column for column in others if column not in searched])
        if requestable is None
        else [columns[table.require([slot])] for slot in requestable]
    )
    noun = noun or _guess_noun(Path(path))
    cells = {column.name: column.answers() for column in asked}
    cells |= {column.name: column.categories for column in searched}
    cells = {"name": _unique_names(title, len(columns[0].cells), noun), **cells}
    try:
        return Domain(
            noun,
            tuple(Slot(column.name, column.values) for column in searched),
            tuple(Slot(column.name) for column in asked),
            tuple(
                {slot: values for slot, values in zip(cells, row, strict=True) if values}
                for row in zip(*cells.values(), strict=True)
            ),
        )
    except DialgymError as error:
        raise DialgymError(f"{path}: {error}") from None


def in_order(values: Iterable[str]) -> tuple[str, ...]:
    """Each value once: numbers by size, then words by alphabet."""

    def rank(value: str) -> tuple[bool, float, str]:
        number = read_number(value)
        return number is None, number or 0.0, fold(value)

    return tuple(sorted(dict.fromkeys(values), key=rank))


@dataclass(eq=False)
class _Column:
    name: str
    cells: Sequence[str]
    decimal_comma: bool
    is_nested: bool

    @cached_property
    def known(self) -> Counter[str]:
        """How often each cell occurs that has a value."""
        counts = Counter(self.cells)
        known = Counter({cell: times for cell, times in counts.items() if not is_unknown(cell)})
        if "NA" in counts and known and all(map(_CODE.fullmatch, known)):
            known["NA"] = counts["NA"]  # Among EU and APAC, it is North America.
        return known

    @property
    def is_content(self) -> bool:
        return 2 * self.known.total() >= len(self.cells) and not _BOOKKEEPING.fullmatch(self.name)

    @property
    def is_contact(self) -> bool:
        return bool(_CONTACT.search(name_key(self.name)))

    @property
    def mean_length(self) -> float:
        return sum(len(cell) * times for cell, times in self.known.items()) / self.known.total()

    @property
    def is_category(self) -> bool:
        if self.is_contact or self.is_nested or self.mean_length > _LONGEST_VALUE:
            return False
        filled = self.known.total()
        numeric = all(read_number(cell, True) is not None for cell in self.known)
        most = max(min(filled // 3, 100 if numeric else 1000), min(filled - 1, 8), 3)
        # The first test spares the work of reading a column of all-different cells.
        return len(self.known) <= 20 * most and 2 <= len(self.values) <= most

    def answers(self) -> list[tuple[str, ...]]:
        """Each venue's values, as they are written."""
        read = {cell: tuple(_items(cell)) for cell in self.known}
        return [read.get(cell, ()) for cell in self.cells]

    @cached_property
    def values(self) -> tuple[str, ...]:
        return in_order(chain.from_iterable(self.categories))

    @cached_property
    def categories(self) -> list[tuple[str, ...]]:
        """Each venue's values, in each value's commonest spelling."""
        alone = set(map(fold, self.known))
        parts = {cell: self._split(cell, alone) for cell in self.known}
        uses = Counter[str]()
        for cell, times in self.known.items():
            uses.update(dict.fromkeys(parts[cell], times))
        spellings: dict[str, str] = {}
        for value in sorted(uses, key=lambda v: (-uses[v], len(v), not v.islower(), v)):
            if not is_dont_care(value):
                spellings.setdefault(_value_key(value), value)
        # A venue whose value is "any" suits every wish.
        every = in_order(spellings.values())
        if len(every) * sum(uses[value] for value in uses if is_dont_care(value)) > MAX_CELLS:
            raise DialgymError(f"{self.name!r} has over {MAX_CELLS:,} values, with 'any' as all")
        read = {
            cell: every
            if any(map(is_dont_care, values))
            else tuple(dict.fromkeys(spellings[_value_key(value)] for value in values))
            for cell, values in parts.items()
        }
        return [read.get(cell, ()) for cell in self.cells]

    def _split(self, cell: str, alone: set[str]) -> list[str]:
        parts = _items(cell)
        if len(parts) == 1 and read_number(cell, True) is None:
            # "Thai, Indian" is two values if each is one elsewhere; "Cambridge, MA" is one.
            by_comma = re.split("[,/;|]", parts[0])
            parts = by_comma if alone >= set(map(fold, by_comma)) else re.split("[;|]", parts[0])
        return [self._plain(part) for part in map(tidy, parts) if part]

    def _plain(self, value: str) -> str:
        """4.0 and 4 are one value; 007 and +44 are codes."""
        number = read_number(value, self.decimal_comma)
        if number is None or re.fullmatch(r"[+0]\d+|\d{15,}|\d+[eE]\d+", value):
            return value
        return str(number).removesuffix(".0")


def _value_key(value: str) -> str:
    return fold(value).rstrip(".") or value


def _items(cell: str) -> list[str]:
    """A list, as JSON or Python writes it, gives its items; any other cell gives itself."""
    if not _LIST.fullmatch(cell):
        return [tidy(cell)]
    items = ("".join(groups).replace('\\"', '"') for groups in _ITEM.findall(cell))
    return [tidy(item) for item in items if not is_unknown(item)]


def _read_columns(table: InputTable) -> list[_Column]:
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
        _Column(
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


def _guess_names(columns: list[_Column]) -> _Column | None:
    def is_name(column: _Column) -> bool:
        texts = [cell for cell in column.known if read_number(cell) is None]
        return not column.is_contact and len(texts) > 0.9 * len(column.cells)

    ranked = sorted(columns, key=lambda c: (not c.name.endswith("name"), not c.is_content))
    return next((c for c in ranked if is_name(c) and c.mean_length <= _LONGEST_VALUE), None)


def _guess_requestable(columns: list[_Column]) -> list[_Column]:
    return [column for column in columns if column.is_contact] or [
        column
        for column in columns
        if len(column.known) > 1 and column.mean_length <= _LONGEST_ANSWER
    ]


def _guess_noun(path: Path) -> str:
    found = _NOUNS.search(path.stem.lower())
    return found[0] if found else "venue"


def _unique_names(column: _Column | None, venues: int, noun: str) -> list[tuple[str, ...]]:
    """Branches of a chain are numbered from the second; so are venues without a name."""
    given = [""] * venues if column is None else map(tidy, column.cells)
    names = [name or f"{noun} {number}" for number, name in enumerate(given, 1)]
    taken, repeats = set(map(fold, names)), Counter[str]()
    for row, name in enumerate(names):
        repeats[key := fold(name)] += 1
        if repeats[key] > 1:
            repeats[key] = next(n for n in count(repeats[key]) if f"{key} ({n})" not in taken)
            names[row] = f"{name} ({repeats[key]})"
    return [(name,) for name in names]
