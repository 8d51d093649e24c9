"""Sheets for people to fill in: dialogues to rate, and pairs that they have compared."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.corpus.ids import IdFinder
from dialgym.corpus.ratings import NOT_RANDOM, SHEET_COLUMNS
from dialgym.errors import DialgymError
from dialgym.files import PathLike, new_file, write_csv
from dialgym.tables.reading import open_table

_BETTER = ("better", "better id", "winner", "preferred", "chosen")
_WORSE = ("worse", "worse id", "loser", "rejected")
_MOST_PAIRS = 1_000_000
_LONGEST_CELL = 32_000  # Excel's limit is 32,767.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDTHS = {"A": 36, "B": 10, "C": 14, "D": 110, "E": 14}


def write_rating_sheet(
    corpus: Corpus,
    picks: Ints,
    path: PathLike,
    overwrite: bool = False,
    words: Mapping[str, float] | None = None,
    chances: ArrayLike = 0.0,
) -> None:
    """Write the picked dialogues, each with its transcript and an empty rating, as CSV or xlsx.

    The ratings that the corpus has follow them, since a sheet replaces a corpus's own.
    They are written as the `words` that they were read from, so that the sheet keeps one scale.

    Args:
        chances: The chance with which each pick was drawn; 0 for picks that are no random draw.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".xlsx"):
        raise DialgymError(f"{path}: a sheet's name must end in .csv or .xlsx")
    write = write_csv if suffix == ".csv" else _write_workbook
    drawn = np.broadcast_to(np.asarray(chances, dtype=np.float64), len(picks))
    cells = _rows(corpus, picks, drawn, words or {})
    rows = (dict(zip(SHEET_COLUMNS, row, strict=True)) for row in cells)
    with new_file(path, overwrite) as draft:
        write(draft, rows)


def read_pairs(
    corpus: Corpus, path: PathLike, sheet: str | None = None, encoding: str | None = None
) -> Ints:
    """The positions [n, 2] of the dialogues in a sheet's columns `better` and `worse`."""
    finder = IdFinder(map(str, corpus.ids))
    pairs: list[list[int | None]] = []
    with open_table(path, [_BETTER, _WORSE], sheet, encoding) as table:
        columns = table.require(_BETTER), table.require(_WORSE)
        for number, cells in table.rows:
            names = [cells[column] for column in columns]
            if not any(names):
                continue
            pairs.append(pair := [finder.find(name) for name in names])
            if None in pair:
                unknown = names[pair.index(None)][:60]
                raise DialgymError(f"{table.place(number)}: the corpus has no dialogue {unknown!r}")
            if pair[0] == pair[1]:
                raise DialgymError(f"{table.place(number)}: a dialogue is compared with itself")
            if len(pairs) > _MOST_PAIRS:
                raise DialgymError(f"{path}: over the limit of {_MOST_PAIRS:,} pairs")
        if not pairs:
            raise DialgymError(f"{path}: the table has column names but no pairs")
    return np.array(pairs, dtype=np.int64)


def _rows(
    corpus: Corpus, picks: Ints, chances: Floats, words: Mapping[str, float]
) -> Iterator[tuple[object, ...]]:
    for position, chance in zip(picks, chances.tolist(), strict=True):
        transcript = _within_a_cell("\n".join(corpus.transcript(position)))
        yield str(corpus.ids[position]), None, None, transcript, _chance_cell(chance)
    votes, spelt = corpus.votes, {number: word for word, number in words.items()}
    for name, rating, rater, chance in zip(
        corpus.ids[votes.dialogues],
        votes.values.tolist(),
        votes.raters,
        votes.chances.tolist(),
        strict=True,
    ):
        yield str(name), spelt.get(rating, rating), rater, None, _chance_cell(chance)


def _chance_cell(chance: float) -> float | str | None:
    return None if math.isnan(chance) else chance or NOT_RANDOM


def _within_a_cell(text: str) -> str:
    """Text of which the middle is left out if need be, since the end tells how a call went."""
    if len(text.encode("utf-16", "replace")) <= 2 * _LONGEST_CELL:
        return text
    part = _LONGEST_CELL // 4  # Excel counts an emoji as two characters.
    return f"{text[:part]}\n[{len(text) - 2 * part:,} characters are left out]\n{text[-part:]}"


def _write_workbook(path: Path, rows: Iterator[dict[str, Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment

    book = Workbook(write_only=True)
    sheet, wrapped = book.create_sheet("ratings"), Alignment(wrap_text=True, vertical="top")
    sheet.freeze_panes = "A2"
    for letter, width in _WIDTHS.items():
        sheet.column_dimensions[letter].width = width

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", value))
        # Otherwise text that starts with = would be stored as a formula.
        text.data_type, text.alignment = "s", wrapped
        return text

    sheet.append(SHEET_COLUMNS)
    for row in rows:
        sheet.append([cell(value) for value in row.values()])
    book.save(path)
