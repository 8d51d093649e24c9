"""Ratings from a sheet, joined to a corpus by id."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dialgym.arrays import offsets_of
from dialgym.corpus.columns import Votes
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.ids import ID_COLUMNS, IdFinder
from dialgym.corpus.scales import is_rating, read_ratings, words_among
from dialgym.errors import DialgymError, a_few
from dialgym.files import PathLike
from dialgym.tables.cells import fold, is_unknown, name_key, read_number, tidy
from dialgym.tables.reading import InputTable, open_table

MAX_RATINGS = 2_000_000

RATING_COLUMNS = ("rating", "ratings", "score", "stars", "satisfaction")
#: The columns of the sheets that dialgym writes.
SHEET_COLUMNS = ["id", "rating", "rater", "transcript", "chance"]
#: How a sheet writes a chance of 0.
NOT_RANDOM = "not random"
_ROUNDED_AWAY = re.compile(r"0[.,]00+|0([.,]0+)? ?%")
_RATER_COLUMNS = ("rater", "rater id", "rater name", "rated by", "annotator", "judge", "reviewer")
_PEOPLE = ("rater", "annotator", "judge")
_NUMBERED = re.compile(rf"(rating|score|{'|'.join(_PEOPLE)})(\d+|[a-z])")
_MENTIONS_RATING = re.compile(r"(^|[\W_])(rating|score)([\W_]|$)")
_ABOUT_RATING = re.compile(r"date|time|note|comment|reason|count|mean|average|predicted")
_SHOWN = 5
_COMPARED = 4000  # Characters of a transcript; a long one has been cut further on.


@dataclass(frozen=True)
class RatingsReport:
    """What became of a sheet's rows.

    Attributes:
        columns: The columns that the ratings came from.
        votes: The number of ratings used, and `rated` the number of dialogues that they rate.
        blank: The number of rows without a rating.
        words: The number that each word was read as.
        unmatched: A line for each rated row whose id is not in the corpus.
        conflicts: A line for each row that rates a dialogue again, and differently, with no other
            rater's name. Both ratings are kept.
        repeats: A line for each row that says what its rater has said already. It counts once.
        unanswered: The number of dialogues that were drawn at random, but that nobody rated.
    """

    path: str
    columns: tuple[str, ...]
    votes: int
    rated: int
    blank: int
    words: dict[str, float]
    unmatched: tuple[str, ...]
    conflicts: tuple[str, ...]
    repeats: tuple[str, ...]
    unanswered: int = 0

    @property
    def problems(self) -> tuple[str, ...]:
        return self.unmatched + self.conflicts + self.repeats

    def fields(self) -> dict[str, Any]:
        """Counts, and the problems themselves, for --json."""
        counts = {name: len(getattr(self, name)) for name in ("unmatched", "conflicts", "repeats")}
        totals = {"votes": self.votes, "rated": self.rated, "blank": self.blank}
        totals["unanswered"] = self.unanswered
        return {**totals, **counts, "words": self.words, "problems": self.problems}

    def __str__(self) -> str:
        lines = [
            f"{self.path}: {self.votes:,} ratings of {self.rated:,} dialogues, from "
            f"{', '.join(map(repr, self.columns))}; {self.blank:,} rows without a rating"
        ]
        if self.unanswered:
            lines.append(
                f"  Drawn at random but left blank: {self.unanswered:,}. An estimate is biased if "
                "they differ from the rated ones."
            )
        if self.words:
            lines.append(f"  Read as: {', '.join(f'{w} = {n:g}' for w, n in self.words.items())}")
        for title, rows in (
            ("Unmatched rows, left out", self.unmatched),
            ("Conflicting rows, kept as further votes", self.conflicts),
            ("Repeated rows, counted once", self.repeats),
        ):
            if rows:
                more = f" (the first {_SHOWN}; --json lists all)" if len(rows) > _SHOWN else ""
                lines += [f"  {title}: {len(rows):,}{more}", *(f"    {r}" for r in rows[:_SHOWN])]
        return "\n".join(lines)


class _Entry(NamedTuple):
    row: int
    dialogue: int
    rater: str
    cell: str
    transcript: str
    chance: float


def join_ratings(
    corpus: Corpus,
    path: PathLike,
    id_column: str | None = None,
    rating_column: str | Sequence[str] | None = None,
    rater_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> tuple[Corpus, RatingsReport]:
    """The corpus with a sheet's ratings in place of its own, and what became of each row.

    Several raters may have a row each, or a column each. Columns are found by name unless given.
    A column `chance` has the chance with which each row's dialogue was drawn.
    """
    chosen = [rating_column] if isinstance(rating_column, str) else list(rating_column or ())
    id_names = [id_column] if id_column else ID_COLUMNS
    expected = [id_names, *([name] for name in chosen), *([] if chosen else [RATING_COLUMNS])]
    finder = IdFinder(map(str, corpus.ids))
    entries: list[_Entry] = []
    unmatched: list[str] = []
    blank, drawn = 0, set[int | None]()
    with open_table(path, expected, sheet, encoding) as table:
        ids = table.require(id_names, "--id-column")
        columns = [table.require([name]) for name in chosen] or _rating_columns(table)
        raters = table.require([rater_column]) if rater_column else table.find(_RATER_COLUMNS)
        chances = table.find(["chance"])
        is_ours = table.columns[:4] == SHEET_COLUMNS[:4]
        for number, cells in table.rows:
            chance = math.nan if chances is None else _chance(table, number, cells[chances])
            if chance > 0:
                drawn.add(finder.find(cells[ids]))
            given = [column for column in columns if is_rating(table, number, cells[column])]
            if not given:
                blank += 1
            elif (dialogue := finder.find(cells[ids])) is None:
                unmatched.append(f"{table.unit} {number}: no dialogue {cells[ids][:60]!r}")
            else:
                if corpus.ids[dialogue] != cells[ids]:
                    table.asides["matched an id that is spelt another way"].append(number)
                shown = cells[SHEET_COLUMNS.index("transcript")][:_COMPARED] if is_ours else ""
                for column in given:
                    who = [] if raters is None else [tidy(cells[raters])]
                    who += [table.columns[column]] if len(columns) > 1 else []
                    rater = " ".join(who)
                    entries.append(_Entry(number, dialogue, rater, cells[column], shown, chance))
            if len(entries) + len(unmatched) > MAX_RATINGS:
                raise DialgymError(f"{path}: over the limit of {MAX_RATINGS:,} ratings")
        if unmatched and not entries:
            raise DialgymError(
                f"{path}: none of its {len(unmatched):,} rated rows is about this corpus "
                f"({unmatched[0]}), whose ids are like {a_few(map(repr, corpus.ids[:2].tolist()))}"
            )
        _check_same_dialogues(corpus, table, entries)
        written = [entry.cell for entry in entries]
        numbers = read_ratings(written, lambda n: table.place(entries[n].row), table.decimal_comma)
        votes, conflicts, repeats = _count_votes(corpus, entries, numbers, table)
    rated = replace(corpus, votes=votes)
    return rated, RatingsReport(
        str(path),
        tuple(table.columns[column] for column in columns),
        len(votes.values),
        int(rated.rated.sum()),
        blank,
        words_among(numbers),
        tuple(unmatched),
        tuple(conflicts),
        tuple(repeats),
        len(drawn - {None, *votes.dialogues.tolist()}),
    )


def _chance(table: InputTable, row: int, cell: str) -> float:
    if is_unknown(cell):
        return math.nan
    if _ROUNDED_AWAY.fullmatch(cell):
        raise DialgymError(
            f"{table.place(row)}: the chance has been rounded to {cell}; save the sheet with all "
            f"its decimals, or write {NOT_RANDOM!r} if this dialogue was not drawn at random"
        )
    number = 0 if fold(cell) == NOT_RANDOM else read_number(cell.removesuffix("%"), True)
    most = 100 if cell.endswith("%") else 1
    if number is None or not 0 <= number <= most:
        raise DialgymError(
            f"{table.place(row)}: a chance lies from 0 to 1, or is {NOT_RANDOM!r}, "
            f"unlike {cell[:60]!r}"
        )
    return number / most


def with_blanks_allowed_for(corpus: Corpus, unanswered: int) -> Corpus:
    """With each chance lowered to that of being drawn and rated, were blanks left at random."""
    votes = corpus.votes
    drawn = (votes.chances > 0) & (votes.chances < 1)
    drawn = drawn if drawn.any() else votes.chances > 0
    answered = len(np.unique(votes.dialogues[drawn]))
    chances = np.where(drawn, answered / max(answered + unanswered, 1), 1) * votes.chances
    return replace(corpus, votes=replace(votes, chances=chances))


def _check_same_dialogues(corpus: Corpus, table: InputTable, entries: list[_Entry]) -> None:
    """Refuse a sheet that was written for another corpus with the same ids, such as 1, 2 and 3."""
    letters = partial(re.sub, r"[^a-zA-Z0-9]", "")  # Saving may change accents and line ends.
    sample = [e for e in entries if e.transcript.startswith(("System: ", "User: "))][:20]
    strangers = [
        row
        for row, dialogue, _, _, shown, _ in sample
        if not letters("".join(corpus.transcript(dialogue))).startswith(letters(shown))
    ]
    if 2 * len(strangers) > len(sample):
        raise DialgymError(
            f"{table.place(strangers[0])}: the corpus has another dialogue under this id, so the "
            "sheet is for another corpus; if it is not, delete its column 'transcript'"
        )


def _rating_columns(table: InputTable) -> list[int]:
    """`rating`, or else the only kind of column that could hold ratings; and its numbered twins."""
    kinds: dict[str, list[int]] = defaultdict(list)
    for column, name in enumerate(map(fold, table.columns)):
        key, mentions = name_key(name), _MENTIONS_RATING.search(name)
        if numbered := _NUMBERED.fullmatch(key):
            kinds[numbered[1]].append(column)
        elif key in RATING_COLUMNS or (mentions and not _ABOUT_RATING.search(name)):
            kinds[key].append(column)
    # Beside a column of ratings, `rater 2` is somebody's name.
    rivals = [kind for kind in kinds if kind not in _PEOPLE] or list(kinds)
    if not rivals:
        return [table.require(["rating", "success"], "--rating-column")]
    names = a_few(repr(table.columns[kinds[kind][0]]) for kind in rivals)
    if len(rivals) > 1 and "rating" not in rivals:
        raise DialgymError(
            f"{table.path}: {names} could each be the rating; name the right one, or one for "
            "each rater, with --rating-column"
        )
    if len(rivals) > 1:
        table.asides[f"of {names}, took only the rating; see --rating-column"] = []
    chosen = kinds["rating" if "rating" in rivals else rivals[0]]
    return [table.require([table.columns[column]]) for column in chosen]  # Unless two share a name.


def _count_votes(
    corpus: Corpus, entries: list[_Entry], numbers: dict[str, float], table: InputTable
) -> tuple[Votes, list[str], list[str]]:
    unit = table.unit
    kept: list[_Entry] = []
    conflicts: list[str] = []
    repeats: list[str] = []
    raters: dict[str, str] = {}
    earlier: dict[tuple[int, str], dict[float, int]] = defaultdict(dict)
    for entry in entries:
        rater = raters.setdefault(fold(entry.rater).rstrip("."), entry.rater)
        rating = numbers[entry.cell]
        rows = earlier[entry.dialogue, rater]
        if rows:
            by = f" by {rater!r}" if rater else ""
            what = f"{unit} {entry.row}: {corpus.ids[entry.dialogue]!s} is rated {rating:g}{by}"
            if rating not in rows:
                first, row = next(iter(rows.items()))
                conflicts.append(f"{what}, but {first:g} in {unit} {row}")
            elif rater:
                repeats.append(f"{what}, as in {unit} {rows[rating]}")
                continue
            else:
                table.asides["took an unsigned repeat for another rater's vote"].append(entry.row)
        rows.setdefault(rating, entry.row)
        kept.append(entry._replace(rater=rater))
    kept.sort(key=lambda entry: entry.dialogue)
    dialogues = np.array([entry.dialogue for entry in kept], dtype=np.int64)
    votes = Votes(
        offsets_of(np.bincount(dialogues, minlength=len(corpus))),
        np.array([numbers[entry.cell] for entry in kept], dtype=np.float64),
        np.array([entry.rater for entry in kept], dtype=object),
        np.array([entry.chance for entry in kept], dtype=np.float64),
    )
    return votes, conflicts, repeats
