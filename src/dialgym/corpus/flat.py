"""Logs in a flat table, one row a turn."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np
from tqdm import tqdm

from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.ids import ID_COLUMNS, loose_id
from dialgym.corpus.memo import Memo
from dialgym.corpus.ratings import RATING_COLUMNS
from dialgym.corpus.scales import is_rating, read_ratings, read_verdict, words_among
from dialgym.corpus.schema import MAX_CONFIDENCE, Line, TurnLine
from dialgym.domain.vocabulary import FIELD_MASK, Kind
from dialgym.errors import DialgymError, a_few, check_choice
from dialgym.files import PathLike
from dialgym.tables.cells import fold, is_unknown, name_key, read_number, tidy
from dialgym.tables.reading import InputTable, Names, open_table

MAX_ROWS = 20_000_000

T = TypeVar("T")


def _either(firsts: str, seconds: str) -> tuple[str, ...]:
    return tuple(f"{first} {second}" for first in firsts.split() for second in seconds.split())


#: The names by which each column is found.
COLUMNS: dict[str, Names] = {
    "id": sorted(ID_COLUMNS, key="id".__eq__),  # Beside `session`, `id` numbers the rows.
    "system": (*_either("system sys bot agent", "acts act action da"), "system", "bot"),
    "user": (*_either("understood heard user usr", "acts act da"), "understood", "heard", "user"),
    "turn": ("turn", *_either("turn", "index number no id idx"), "step"),
    "confidence": ("confidence", "conf", *_either("user nlu slu", "confidence conf")),
    "said": ("said", *_either("true", "acts act"), "true user acts"),
    "system_text": _either("system bot", "text utterance message"),
    "user_text": _either("user", "text utterance message"),
    "transcript": ("transcript", "transcription"),
    "caller": ("caller", *_either("caller user customer", "id")),
    "rating": tuple(name for name in RATING_COLUMNS if name != "score"),  # Perhaps a confidence.
    "success": ("success",),
    "goal": ("goal",),
}
_REQUIRED = ("id", "system", "user")
_REPEATED = "counted repeated rows once"
_spoken = attrgetter("user", "said", "user_text", "transcript")


class _Row(NamedTuple):
    """The row's number, then its cells in the order of COLUMNS."""

    number: int
    id: str
    system: str
    user: str
    turn: str
    confidence: str
    said: str
    system_text: str
    user_text: str
    transcript: str
    caller: str
    rating: str
    success: str
    goal: str


def read_flat_log(
    path: PathLike,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read a CSV, xlsx, JSON or SQLite table with the columns id, system and user.

    Rows with the same id and turn are an N-best list. Ratings, callers, successes and goals may
    stand on any row of their dialogue.

    Args:
        columns: The table's own name for any of `COLUMNS`, such as {"user": "nlu_output"}.
    """
    for role in columns or ():
        check_choice("kind of column", role, COLUMNS)
    names = COLUMNS | {role: [name] for role, name in (columns or {}).items()}
    with open_table(path, list(names.values()), sheet, encoding) as table:
        found = _find_columns(table, names, columns or {})
        dialogues = _group_rows(table, [found.get(role, -1) for role in COLUMNS])
        reader = _RowReader(table, _ratings(table, dialogues.values()), "confidence" in found)
        builder = CorpusBuilder()
        for name in list(dialogues):
            rows = dialogues.pop(name)
            line = reader.line(rows)
            try:
                builder.add(line)
            except DialgymError as error:
                raise DialgymError(f"{table.place(_first_bad(rows))}: {error}") from None
        corpus = Corpus(**vars(builder.finish()))
        turns = corpus.require_turns()
        for role, acts in (("system", turns.system), ("user", turns.heard)):
            if not np.any(acts.values & FIELD_MASK < len(Kind)):
                raise DialgymError(
                    f"{path}: the column {table.columns[found[role]]!r} has no acts such as "
                    f"inform(food=thai); name the right one with --column {role}=NAME"
                )
    return corpus


def _find_columns(
    table: InputTable, names: Mapping[str, Names], given: Mapping[str, str]
) -> dict[str, int]:
    found = {role: at for role in COLUMNS if (at := table.find(names[role])) is not None}
    for role in (*_REQUIRED, *given):
        if role not in found:
            table.require([given.get(role, role)], f"--column {role}=NAME")
    ratings = [name for name in names["rating"] if table.find([name]) is not None]
    if len(ratings) > 1 and "rating" not in ratings:
        raise DialgymError(
            f"{table.path}: {a_few(map(repr, ratings))} could each be the rating; name the right "
            "one with --column rating=NAME"
        )
    guesses = [
        f"{table.columns[at]!r} for {role}"
        for role, at in found.items()
        if role not in given and name_key(table.columns[at]) != name_key(role)
    ]
    if guesses:
        table.asides[f"took {', '.join(guesses)}"] = []
    table.leave_out(found.values(), "--column")
    return found


def _ratings(table: InputTable, dialogues: Iterable[list[_Row]]) -> dict[str, float]:
    """The number for each rating's cell. A rating on every row of its dialogue counts once."""
    rated = [
        row
        for rows in dialogues
        for cell, row in {row.rating: row for row in reversed(rows)}.items()
        if is_rating(table, row.number, cell)
    ]
    cells = [row.rating for row in rated]
    numbers = read_ratings(cells, lambda n: table.place(rated[n].number), table.decimal_comma)
    if words := words_among(numbers):
        table.asides[f"read {', '.join(f'{word} as {n:g}' for word, n in words.items())}"] = []
    return numbers


def _group_rows(table: InputTable, columns: list[int]) -> dict[str, list[_Row]]:
    dialogues: dict[str, list[_Row]] = defaultdict(list)
    pick = itemgetter(*columns)
    rows = tqdm(table.rows, "Reading", leave=False, unit=" rows", disable=None, delay=1)
    last = None
    for count, (number, cells) in enumerate(rows):
        if count == MAX_ROWS:
            raise DialgymError(f"{table.path}: over the limit of {MAX_ROWS:,} rows")
        cells.append("")  # Column -1, which stands for those that the table lacks.
        row = _Row(number, *map(sys.intern, pick(cells)))
        if not row.id:
            # Merged cells leave the id on a dialogue's first row only.
            if last is None or not (read_number(row.turn) or 0) > (read_number(last.turn) or 0):
                raise DialgymError(f"{table.place(number)}: the dialogue's id is empty")
            row = row._replace(id=last.id)
            table.asides["took a missing id from the row above"].append(number)
        dialogues[row.id].append(last := row)
    if not dialogues:
        raise DialgymError(f"{table.path}: the table has column names but no turns")
    alike: dict[str, str] = {}
    for name, own in dialogues.items():
        if alike.setdefault(loose_id(name), name) != name:
            table.asides["kept apart ids that are only spelt differently"].append(own[0].number)
    return dialogues


def _first_bad(rows: list[_Row]) -> int:
    """The number of the row that a dialogue was refused for."""
    for row in rows:
        turn = TurnLine(_acts(row.system), _acts(row.user), said=_acts(row.said))
        try:
            CorpusBuilder().add(Line(id=row.id, goal=_acts(row.goal), turns=[turn]))
        except DialgymError:
            return row.number
    return rows[0].number


@lru_cache(maxsize=65_536)
def _acts(cell: str) -> str:
    return "" if is_unknown(cell) else cell


class _RowReader:
    def __init__(self, table: InputTable, ratings: dict[str, float], has_confidences: bool) -> None:
        self._table, self._ratings, self._has_confidences = table, ratings, has_confidences
        self._turn_numbers = Memo(read_number)

    def line(self, rows: list[_Row]) -> Line:
        if any(row.turn for row in rows):
            in_order = sorted(rows, key=self._turn_number)
            same_turns = groupby(in_order, self._turn_number)
            turns = [self._turn(*self._once_each(list(same))) for _, same in same_turns]
        else:
            turns = list(map(self._turn, self._first_copy(rows)))
        if len(turns[-1].user) == 1 and not turns[-1].user[0][0] and not turns[-1].user_text:
            turns[-1].user = []  # The call ended there; earlier, an empty cell is silence.
        return Line(
            id=rows[0].id,
            caller=self._shared(rows, "caller", tidy) or "",
            rating=self._shared(rows, "rating", self._ratings.get),
            success=self._shared(rows, "success", read_verdict),
            goal=self._shared(rows, "goal", str) or "",
            turns=turns,
        )

    def _once_each(self, rows: list[_Row]) -> list[_Row]:
        """The different rows of one turn."""
        if len(rows) == 1:
            return rows
        firsts: dict[object, _Row] = {}
        for row in rows:
            content = row.system or rows[0].system, _spoken(row), self._confidence(row)
            if firsts.setdefault(content, row) is not row:
                self._table.asides[_REPEATED].append(row.number)
        return list(firsts.values())

    def _first_copy(self, rows: list[_Row]) -> list[_Row]:
        """Without turn numbers, a repeat is the whole dialogue again, further down the table."""
        breaks = (n for n, (a, b) in enumerate(pairwise(rows), 1) if b.number > a.number + 1)
        first = rows[: next(breaks, len(rows))]
        copies = len(rows) // len(first)
        if min(copies, len(first)) > 1 and [r[1:] for r in rows] == [r[1:] for r in first] * copies:
            self._table.asides[_REPEATED] += [row.number for row in rows[len(first) :]]
            return first
        return rows

    def _turn(self, row: _Row, *others: _Row) -> TurnLine:
        for other in others:
            if not other.confidence or other.system not in ("", row.system):
                first = f"{self._table.unit} {row.number}"
                self._refuse(other, f"turn {row.turn} of {row.id!r} is in {first} too")
        return TurnLine(
            _acts(row.system),
            [(_acts(reading.user), self._confidence(reading)) for reading in (row, *others)],
            said=_acts(row.said) or None,
            system_text=row.system_text,
            user_text=row.user_text,
            transcript=row.transcript,
        )

    def _turn_number(self, row: _Row) -> float:
        number = self._turn_numbers[row.turn]
        if number is None:
            self._refuse(row, f"the turn must be a number, not {row.turn[:60]!r}")
        return number

    def _confidence(self, row: _Row) -> float:
        number = read_number(row.confidence.removesuffix("%"), True) if row.confidence else None
        if number is None and (not row.confidence or is_unknown(row.confidence)):
            if self._has_confidences and _acts(row.user):
                self._table.asides["took a missing confidence for 1"].append(row.number)
            return 1.0
        if number is None or not 0 <= number <= (100 if "%" in row.confidence else MAX_CONFIDENCE):
            self._refuse(row, f"a confidence lies from 0 to 1, unlike {row.confidence[:60]!r}")
        return number / 100 if "%" in row.confidence else number

    def _shared(self, rows: list[_Row], role: str, read: Callable[[str], T | None]) -> T | None:
        """What a dialogue's rows say of the whole, wherever they say it."""
        shared = None
        for cell, row in dict(zip(map(attrgetter(role), rows), rows, strict=True)).items():
            if cell and not is_unknown(cell):
                if (value := read(cell)) is None:
                    self._refuse(row, f"{role} must be yes or no, not {cell[:60]!r}")
                if shared is None:
                    shared = value
                elif fold(str(shared)) != fold(str(value)):
                    self._refuse(row, f"another row of {row.id!r} has the {role} {shared!r}")
        return shared

    def _refuse(self, row: _Row, cause: str) -> NoReturn:
        raise DialgymError(f"{self._table.place(row.number)}: {cause}")
