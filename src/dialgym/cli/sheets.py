"""The options of commands that read a table, or a sheet of ratings."""

import argparse
from pathlib import Path

from dialgym.cli.options import names
from dialgym.corpus import Corpus
from dialgym.corpus.ratings import RatingsReport, join_ratings


def add_table(group: argparse._ActionsContainer) -> None:
    group.add_argument("--sheet", metavar="NAME", help="the sheet or table, in a file of several")
    group.add_argument("--encoding", metavar="NAME", help="of a text file (default: UTF-8)")


def add_ratings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("ratings from a sheet")
    group.add_argument(
        "--ratings", type=Path, metavar="SHEET", help="CSV or xlsx; replaces the corpus's ratings"
    )
    group.add_argument("--id-column", metavar="NAME", help="default: id, dialogue id and the like")
    group.add_argument(
        "--rating-column", type=names, metavar="A,B", help="default: rating; or one for each rater"
    )
    group.add_argument("--rater-column", metavar="NAME", help="default: rater, if there is one")
    add_table(group)


def rated_by_sheet(corpus: Corpus, args: argparse.Namespace) -> tuple[Corpus, RatingsReport | None]:
    """The corpus as `--ratings` rates it, and the report; without that option, as it is."""
    if args.ratings is None:
        return corpus, None
    columns = args.id_column, args.rating_column, args.rater_column
    return join_ratings(corpus, args.ratings, *columns, args.sheet, args.encoding)
