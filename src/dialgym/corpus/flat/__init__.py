"""Logs in a flat table, with one row for each turn or for each message."""

from collections.abc import Mapping

from dialgym.corpus.building import CorpusBuilder
from dialgym.corpus.corpus import Corpus
from dialgym.corpus.flat.columns import COLUMNS, find_columns
from dialgym.corpus.flat.rows import group_rows
from dialgym.corpus.flat.turns import MessageRows, TurnRows
from dialgym.errors import DialgymError, check_choice
from dialgym.files import PathLike
from dialgym.tables.reading import open_table


def read_flat_log(
    path: PathLike,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    roles: Mapping[str, str] | None = None,
    first: str | None = None,
) -> Corpus:
    """Read a CSV, xlsx, JSON or SQLite table of acts, intents or text.

    With the columns id, system and user, each row is a turn, and rows with the same id and turn
    are an N-best list. With the columns id, speaker and text, each row is a message. Ratings,
    callers, successes, goals and tags may stand on any row of their dialogue.

    Args:
        columns: The table's own name for any of `COLUMNS`, such as {"user": "nlu_output"}.
        roles: Who the table's own speakers are, such as {"Kunde": "user", "Berater": "bot"}.
        first: Who speaks first within a row, "system" or "user". By default it is the system in a
            table of acts, and otherwise whoever's column comes first.
    """
    for kind in columns or ():
        check_choice("kind of column", kind, COLUMNS)
    check_choice("first speaker", first or "system", ("system", "user"))
    names = COLUMNS | {kind: [name] for kind, name in (columns or {}).items()}
    with open_table(path, list(names.values()), sheet, encoding) as table:
        found = find_columns(table, names, columns or {})
        grouped = group_rows(table, found)
        reader = (
            MessageRows(table, found, grouped, roles)
            if "speaker" in found
            else TurnRows(table, found, grouped, first)
        )
        builder = CorpusBuilder()
        for name in list(grouped.rows):
            rows = grouped.rows.pop(name)
            line = reader.line(rows)
            try:
                builder.add(line)
            except DialgymError as error:
                raise DialgymError(f"{table.place(reader.first_bad(rows))}: {error}") from None
    return Corpus(**vars(builder.finish()))
