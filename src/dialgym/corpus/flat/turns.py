"""From the rows of one dialogue in a flat log to its turns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, groupby, pairwise
from operator import attrgetter
from typing import NoReturn, TypeVar

from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.chats.pairing import Message, pair_up
from dialgym.corpus.chats.speakers import speakers_by_name
from dialgym.corpus.flat.columns import acts_reader, contents_of, user_comes_first
from dialgym.corpus.flat.rows import Grouped, Row, read_time
from dialgym.corpus.memo import Memo
from dialgym.corpus.scales import is_rating, read_ratings, read_verdict, words_among
from dialgym.corpus.schema import MAX_CONFIDENCE, Line, TurnLine
from dialgym.errors import DialgymError
from dialgym.tables.cells import fold, is_unknown, read_number, tidy
from dialgym.tables.reading import InputTable

T = TypeVar("T")

_REPEATED = "counted repeated rows once"
_TURN_RATINGS = "; if the column rates single turns, name it with --column turn_rating=NAME"
_spoken = attrgetter(
    "user", "said", "user_text", "transcript", "speaker", "text", "intent", "action"
)


class Rows:
    """Reads what all of a dialogue's rows share. A subclass makes turns of them."""

    def __init__(self, table: InputTable, found: Mapping[str, int], grouped: Grouped) -> None:
        self._table, self._tags, self._has_confidences = table, grouped.tags, "confidence" in found
        self._turn_numbers = Memo(read_number)
        dialogues = grouped.rows.values()
        cells = {
            kind: Counter(map(attrgetter(kind), chain(*dialogues)))
            for kind in ("system", "user", "intent", "action")
            if kind in found
        }
        self._contents = contents_of(table, found, cells)
        self._readers = {
            kind: Memo(acts_reader(self._contents.get(kind, "acts")))
            for kind in ("system", "user", "intent", "action", "said", "goal")
        }
        # A rating on every row of its dialogue counts once.
        once = ({row.rating: row for row in reversed(rows)}.values() for rows in dialogues)
        self._ratings = self._numbers("rating", chain.from_iterable(once))
        self._turn_ratings = self._numbers("turn_rating", chain(*dialogues))

    def line(self, rows: list[Row]) -> Line:
        name = rows[0].id
        return Line(
            id=name,
            turns=self._turns(rows),
            caller=self._shared(rows, "caller", tidy) or "",
            tags={tag: values.get(name, "") for tag, values in self._tags.items()},
            rating=self._shared(rows, "rating", self._ratings.get),
            success=self._shared(rows, "success", read_verdict),
            goal=self._shared(rows, "goal", str) or "",
        )

    def first_bad(self, rows: list[Row]) -> int:
        """The number of the row that a dialogue was refused for."""
        for row in rows:
            line = Line(id=row.id, goal=self._acts(row, "goal"), turns=self._turns([row]))
            try:
                CorpusBuilder().add(line)
            except DialgymError:
                return row.number
        return rows[0].number

    def _turns(self, rows: list[Row]) -> list[TurnLine]:
        raise NotImplementedError

    def _numbers(self, kind: str, rows: Iterator[Row]) -> dict[str, float]:
        """The number for each cell of a column of ratings."""
        table, cell_of = self._table, attrgetter(kind)
        rated = [row for row in rows if is_rating(table, row.number, cell_of(row))]
        cells = list(map(cell_of, rated))
        numbers = read_ratings(cells, lambda n: table.place(rated[n].number), table.decimal_comma)
        if words := words_among(numbers):
            table.asides[f"read {', '.join(f'{word} as {n:g}' for word, n in words.items())}"] = []
        return numbers

    def _acts(self, row: Row, kind: str) -> str:
        try:
            return self._readers[kind][getattr(row, kind)]
        except DialgymError as error:
            self._refuse(row, str(error))

    def _once_each(self, rows: list[Row]) -> list[Row]:
        """The different rows of one turn."""
        if len(rows) == 1:
            return rows
        firsts: dict[object, Row] = {}
        for row in rows:
            content = row.system or rows[0].system, _spoken(row), self._confidence(row)
            if firsts.setdefault(content, row) is not row:
                self._table.asides[_REPEATED].append(row.number)
        return list(firsts.values())

    def _first_copy(self, rows: list[Row]) -> list[Row]:
        """Without turn numbers, a repeat is the whole dialogue again, further down the table."""
        breaks = (n for n, (a, b) in enumerate(pairwise(rows), 1) if b.number > a.number + 1)
        first = rows[: next(breaks, len(rows))]
        copies = len(rows) // len(first)
        if min(copies, len(first)) > 1 and [r[1:] for r in rows] == [r[1:] for r in first] * copies:
            self._table.asides[_REPEATED] += [row.number for row in rows[len(first) :]]
            return first
        return rows

    def _turn_number(self, row: Row) -> float:
        number = self._turn_numbers[row.turn]
        if number is None:
            self._refuse(row, f"the turn must be a number, not {row.turn[:60]!r}")
        return number

    def _confidence(self, row: Row) -> float:
        number = read_number(row.confidence.removesuffix("%"), True) if row.confidence else None
        if number is None and (not row.confidence or is_unknown(row.confidence)):
            if self._has_confidences and not is_unknown(row.user or row.intent):
                self._table.asides["took a missing confidence for 1"].append(row.number)
            return 1.0
        if number is None or not 0 <= number <= (100 if "%" in row.confidence else MAX_CONFIDENCE):
            self._refuse(row, f"a confidence lies from 0 to 1, unlike {row.confidence[:60]!r}")
        return number / 100 if "%" in row.confidence else number

    def _shared(self, rows: list[Row], kind: str, read: Callable[[str], T | None]) -> T | None:
        """What a dialogue's rows say of the whole, wherever they say it."""
        shared = None
        for cell, row in dict(zip(map(attrgetter(kind), rows), rows, strict=True)).items():
            if cell and not is_unknown(cell):
                if (value := read(cell)) is None:
                    self._refuse(row, f"{kind} must be yes or no, not {cell[:60]!r}")
                if shared is None:
                    shared = value
                elif fold(str(shared)) != fold(str(value)):
                    advice = _TURN_RATINGS if kind == "rating" else ""
                    self._refuse(
                        row, f"another row of {row.id!r} has the {kind} {shared!r}{advice}"
                    )
        return shared

    def _refuse(self, row: Row, cause: str) -> NoReturn:
        raise DialgymError(f"{self._table.place(row.number)}: {cause}")


class TurnRows(Rows):
    def __init__(
        self, table: InputTable, found: Mapping[str, int], grouped: Grouped, first: str | None
    ) -> None:
        super().__init__(table, found, grouped)
        self._user_first = first == "user"
        if not first and user_comes_first(found) and "acts" not in self._contents.values():
            table.asides["took the user to speak first in each row; see --first"] = []
            self._user_first = True

    def _turns(self, rows: list[Row]) -> list[TurnLine]:
        if any(row.turn for row in rows):
            in_order = sorted(rows, key=self._turn_number)
            same_turns = groupby(in_order, self._turn_number)
            turns = [self._turn(*self._once_each(list(same))) for _, same in same_turns]
        else:
            turns = list(map(self._turn, self._first_copy(rows)))
        if self._user_first:
            return _with_later_replies(turns)
        if len(turns[-1].user) == 1 and not turns[-1].user[0][0] and not turns[-1].user_text:
            turns[-1].user = []  # The call ended there; earlier, an empty cell is silence.
        return turns

    def _turn(self, row: Row, *others: Row) -> TurnLine:
        for other in others:
            if not other.confidence or other.system not in ("", row.system):
                first = f"{self._table.unit} {row.number}"
                self._refuse(other, f"turn {row.turn} of {row.id!r} is in {first} too")
        return TurnLine(
            self._acts(row, "system") or self._acts(row, "action"),
            [
                (
                    self._acts(reading, "user") or self._acts(reading, "intent"),
                    self._confidence(reading),
                )
                for reading in (row, *others)
            ],
            said=self._acts(row, "said") or None,
            system_text=row.system if self._contents.get("system") == "text" else row.system_text,
            user_text=row.user if self._contents.get("user") == "text" else row.user_text,
            transcript=row.transcript,
            rating=self._turn_ratings.get(row.turn_rating),
        )


def _with_later_replies(rows: list[TurnLine]) -> list[TurnLine]:
    """Where a row has the user's words and then the reply, the reply begins the next turn."""
    turns = [*rows, TurnLine("", [])]
    for turn, before in zip(turns[::-1], [*rows[::-1], TurnLine("", [])], strict=True):
        turn.system, turn.system_text, turn.rating = (
            before.system,
            before.system_text,
            before.rating,
        )
    last = turns[-1]
    return turns if last.system or last.system_text or last.rating is not None else rows


class MessageRows(Rows):
    def __init__(
        self,
        table: InputTable,
        found: Mapping[str, int],
        grouped: Grouped,
        roles: Mapping[str, str] | None,
    ) -> None:
        dialogues = grouped.rows.values()
        ratings = ({fold(r.rating) for r in rows if not is_unknown(r.rating)} for rows in dialogues)
        if "rating" in found and "turn_rating" not in found and any(len(r) > 1 for r in ratings):
            table.asides["took the ratings for those of single turns, since they vary"] = []
            for rows in dialogues:
                rows[:] = [row._replace(rating="", turn_rating=row.rating) for row in rows]
        super().__init__(table, found, grouped)
        by_name, self._speakers = speakers_by_name(roles), dict[str, str]()
        for name, row in {row.speaker: row for row in reversed([*chain(*dialogues)])}.items():
            try:
                self._speakers[name] = by_name[name]
            except DialgymError as error:
                self._refuse(row, str(error))
        # Beside an assistant, "system" is its prompt.
        self._bot = "bot" if "bot" in self._speakers.values() else "system"

    def _turns(self, rows: list[Row]) -> list[TurnLine]:
        messages = []
        for row in self._in_order(rows):
            if (speaker := self._speakers[row.speaker]) in ("user", self._bot):
                intent, action = self._acts(row, "intent"), self._acts(row, "action")
                acts = intent if speaker == "user" else action or intent
                rating = self._turn_ratings.get(row.turn_rating)
                confidence = self._confidence(row) if speaker == "user" else 1.0
                messages.append(Message(speaker == "user", row.text, acts, confidence, rating))
            else:
                self._table.asides[f"left out what {row.speaker!r} wrote"].append(row.number)
        return pair_up(messages)

    def _in_order(self, rows: list[Row]) -> list[Row]:
        if any(row.turn for row in rows):
            same_turns = groupby(sorted(rows, key=self._turn_number), self._turn_number)
            return [row for _, same in same_turns for row in self._once_each(list(same))]
        rows = self._first_copy(rows)
        times = [time for row in rows if (time := read_time(row.time))]
        if len(times) < len(rows) or times == sorted(times):
            return rows
        self._table.asides["put a dialogue's rows in order of time"].append(rows[0].number)
        # An export that lists the newest first also reverses messages of the same second.
        step = -1 if times == sorted(times, reverse=True) else 1
        return [rows[n] for n in sorted(range(len(rows))[::step], key=times.__getitem__)]
