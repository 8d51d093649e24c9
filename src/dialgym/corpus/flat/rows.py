"""The rows of a flat log, grouped by dialogue, with the tags that its other columns give."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from operator import itemgetter
from typing import NamedTuple

from tqdm import tqdm

from dialgym.corpus.ids import loose_id
from dialgym.corpus.schema import LONGEST_TAG
from dialgym.errors import DialgymError
from dialgym.tables.cells import read_number
from dialgym.tables.reading import InputTable

MAX_ROWS = 20_000_000


class Row(NamedTuple):
    """The row's number, then a cell for each kind of column."""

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
    turn_rating: str
    success: str
    goal: str
    speaker: str
    text: str
    intent: str
    action: str
    time: str


class Grouped(NamedTuple):
    """Each dialogue's rows by its id; and for each tag, each dialogue's value."""

    rows: dict[str, list[Row]]
    tags: dict[str, dict[str, str]]


def group_rows(table: InputTable, found: Mapping[str, int]) -> Grouped:
    """Any other column is a tag, if no dialogue has two values in it."""
    dialogues: dict[str, list[Row]] = defaultdict(list)
    used = {at for kind, at in found.items() if kind != "time"}
    tags: dict[int, dict[str, str]] = {
        at: {} for at, name in enumerate(table.columns) if name and at not in used
    }
    pick = itemgetter(*(found.get(kind, -1) for kind in Row._fields[1:]))
    rows = tqdm(table.rows, "Reading", leave=False, unit=" rows", disable=None, delay=1)
    last = None
    for count, (number, cells) in enumerate(rows):
        if count == MAX_ROWS:
            raise DialgymError(f"{table.path}: over the limit of {MAX_ROWS:,} rows")
        cells.append("")  # Column -1, which stands for those that the table lacks.
        row = Row(number, *map(sys.intern, pick(cells)))
        if not row.id:
            # Merged cells leave the id on a dialogue's first row only.
            if last is None or not (read_number(row.turn) or 0) > (read_number(last.turn) or 0):
                raise DialgymError(f"{table.place(number)}: the dialogue's id is empty")
            row = row._replace(id=last.id)
            table.asides["took a missing id from the row above"].append(number)
        dialogues[row.id].append(last := row)
        for at, values in list(tags.items()):
            if (cell := cells[at]) and (
                values.setdefault(row.id, cell) != cell or len(cell) > LONGEST_TAG
            ):
                del tags[at]
    if not dialogues:
        raise DialgymError(f"{table.path}: the table has column names but no turns")
    alike: dict[str, str] = {}
    for name, own in dialogues.items():
        if alike.setdefault(loose_id(name), name) != name:
            table.asides["kept apart ids that are only spelt differently"].append(own[0].number)
    named = {table.columns[at]: values for at, values in tags.items()}
    dates = {name: date for name, own in dialogues.items() if (date := _first_date(own))}
    if dates and not any(name.lower() == "date" for name in named):
        named["date"] = dates
    table.leave_out([*used, *tags, *([found["time"]] if dates else [])], "--column")
    return Grouped(dialogues, named)


def _first_date(rows: list[Row]) -> str:
    start = read_time(min(rows[0].time, rows[-1].time))
    return start.date().isoformat() if start else ""


def read_time(cell: str) -> datetime | None:
    """A time as ISO 8601 writes it, the only form whose day and month cannot be mistaken."""
    if cell[4:5] != "-":
        return None
    try:
        time = datetime.fromisoformat(cell)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC)
