"""Logs in a flat table, one row a turn."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np
from tqdm import tqdm

from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.memo import Memo
from dialgym.corpus.ratings import ID_COLUMNS, RATING_COLUMNS
from dialgym.corpus.scales import read_ratings, read_verdict
from dialgym.corpus.schema import MAX_CONFIDENCE, Line, TurnLine
from dialgym.domain.vocabulary import FIELD_MASK, Kind
from dialgym.errors import DialgymError, check_choice
from dialgym.files import PathLike
from dialgym.tables.cells import is_unknown, read_number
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
        found = {role: table.find(spellings) for role, spellings in names.items()}
        for role in (*_REQUIRED, *(columns or ())):
            if found[role] is None:
                table.require([(columns or {}).get(role, role)], f"--column {role}=NAME")
        dialogues = _group_rows(table, [-1 if at is None else at for at in found.values()])
    places: dict[str, str] = {}
    for row in chain.from_iterable(dialogues.values()):
        if row.rating and row.rating not in places:
            places[row.rating] = table.place(row.number)
    known = {cell: place for cell, place in places.items() if not is_unknown(cell)}
    reader, builder = _RowReader(table, read_ratings(known, table.decimal_comma)), CorpusBuilder()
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
                f"{path}: the column {table.columns[found[role] or 0]!r} has no acts such as "
                f"inform(food=thai); name the right one with --column {role}=NAME"
            )
    return corpus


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
        dialogues[row.id].append(last := row)
    if not dialogues:
        raise DialgymError(f"{table.path}: the table has column names but no turns")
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
    def __init__(self, table: InputTable, ratings: dict[str, float]) -> None:
        self._table, self._ratings = table, ratings
        self._turn_numbers = Memo(read_number)

    def line(self, rows: list[_Row]) -> Line:
        if any(row.turn for row in rows):
            in_order = sorted(rows, key=self._turn_number)
            turns = [self._turn(*same) for _, same in groupby(in_order, self._turn_number)]
        else:
            turns = list(map(self._turn, rows))
        if len(turns[-1].user) == 1 and not turns[-1].user[0][0] and not turns[-1].user_text:
            turns[-1].user = []  # The call ended there; earlier, an empty cell is silence.
        return Line(
            id=rows[0].id,
            caller=self._shared(rows, "caller", str) or "",
            rating=self._shared(rows, "rating", self._ratings.get),
            success=self._shared(rows, "success", read_verdict),
            goal=self._shared(rows, "goal", str) or "",
            turns=turns,
        )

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
        number = read_number(row.confidence.removesuffix("%"), True) if row.confidence else 1.0
        if number is None and is_unknown(row.confidence):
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
                if shared not in (None, value):
                    self._refuse(row, f"another row of {row.id!r} has the {role} {shared!r}")
                shared = value
        return shared

    def _refuse(self, row: _Row, cause: str) -> NoReturn:
        raise DialgymError(f"{self._table.place(row.number)}: {cause}")
