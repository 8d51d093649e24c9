"""`dialgym import`: turn logs into a corpus."""

import argparse
from pathlib import Path

from dialgym.cli.options import Outcome, add_out, add_table
from dialgym.corpus import Corpus
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.corpus.flat import COLUMNS, read_flat_log
from dialgym.files import check_free_file


def configure(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_subparsers(required=True, dest="format", metavar="FORMAT")
    dstc2 = formats.add_parser("dstc2", help="the Dialog State Tracking Challenge 2")
    dstc2.add_argument("path", type=Path, metavar="PATH", help="an archive or a folder")
    dstc2.add_argument("--split", metavar="NAME", help="train, dev or test (default: all)")
    table = formats.add_parser("table", help="a table with one row a turn")
    table.add_argument("path", type=Path, metavar="PATH", help="CSV, xlsx, JSON or SQLite")
    table.add_argument(
        "--column",
        type=_column,
        action="append",
        default=[],
        metavar="KIND=NAME",
        help=f"the table's own name for one of: {', '.join(COLUMNS)}",
    )
    add_table(table)
    for command in (dstc2, table):
        add_out(command, "FILE", "the corpus to write")
        command.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
        )


def run(args: argparse.Namespace) -> Outcome:
    check_free_file(args.out, args.overwrite)
    corpus = _read(args)
    corpus.save(args.out, args.overwrite)
    turns, rated = len(corpus.require_turns()), int(corpus.rated.sum())
    return Outcome(
        {"dialogues": len(corpus), "turns": turns, "rated": rated},
        f"Wrote {len(corpus):,} dialogues ({turns:,} turns, {rated:,} rated) to {args.out}",
    )


def _read(args: argparse.Namespace) -> Corpus:
    if args.format == "dstc2":
        return read_dstc2(args.path, args.split)
    return read_flat_log(args.path, dict(args.column), args.sheet, args.encoding)


def _column(text: str) -> tuple[str, str]:
    kind, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not like user=nlu_output")
    return kind.strip().lower(), name
