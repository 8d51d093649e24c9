"""`dialgym import`: turn logs into a corpus."""

import argparse
from pathlib import Path

import numpy as np

from dialgym.cli.options import Outcome, add_out, add_table
from dialgym.corpus.chats.building import KEYS
from dialgym.corpus.chats.speakers import CHOICES
from dialgym.corpus.convlab import read_convlab
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.corpus.flat import read_flat_log
from dialgym.corpus.flat.columns import COLUMNS
from dialgym.corpus.messages import read_messages
from dialgym.corpus.public import USS_NAMES, read_betold, read_convai2, read_uss
from dialgym.corpus.rasa import read_rasa
from dialgym.errors import a_few
from dialgym.files import check_free_file

_JSON, _ARCHIVE = "JSON, JSON Lines or a folder", "an archive or a folder"
# Each format's reader, which takes the format's options under their own names.
_FORMATS = {
    "messages": (read_messages, "chats, as lists of messages with a role and content", _JSON),
    "rasa": (read_rasa, "Rasa's trackers or events", _JSON),
    "table": (read_flat_log, "a table with a row a turn or a message", "CSV, xlsx, JSON or SQLite"),
    "convlab": (read_convlab, "ConvLab's unified format", "its zip archive, or its JSON"),
    "dstc2": (read_dstc2, "the Dialog State Tracking Challenge 2", _ARCHIVE),
    "uss": (read_uss, "the User Satisfaction Simulation corpus", _ARCHIVE),
    "convai2": (read_convai2, "the ConvAI2 competition's chats with volunteers", _ARCHIVE),
    "betold": (read_betold, "BETOLD, a booking bot's intents", _ARCHIVE),
}
_OPTIONS = ("columns", "keys", "roles", "first", "sheet", "encoding", "split", "domain", "name")


def configure(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_subparsers(required=True, dest="format", metavar="FORMAT")
    commands = {}
    for name, (read, summary, path) in _FORMATS.items():
        commands[name] = command = formats.add_parser(name, help=summary, description=summary)
        command.set_defaults(read=read)
        command.add_argument("path", type=Path, metavar="PATH", help=path)
        add_out(command, "FILE", "the corpus to write")
        command.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
        )
    messages, table, convlab = commands["messages"], commands["table"], commands["convlab"]
    _add_pairs(messages, "key", "KIND=NAME", f"the file's own name for one of: {', '.join(KEYS)}")
    _add_pairs(
        table, "column", "KIND=NAME", f"the table's own name for one of: {', '.join(COLUMNS)}"
    )
    for command in (messages, table):
        _add_pairs(command, "role", "NAME=WHO", f"who a speaker is, one of: {', '.join(CHOICES)}")
    table.add_argument("--first", choices=("system", "user"), help="who speaks first within a row")
    add_table(table)
    for command in (messages, commands["rasa"]):
        command.add_argument("--encoding", metavar="NAME", help="of the file (default: UTF-8)")
    for command in (convlab, commands["dstc2"]):
        command.add_argument("--split", metavar="NAME", help="such as train (default: all)")
    convlab.add_argument("--domain", metavar="NAME", help="only dialogues that keep to this domain")
    commands["uss"].add_argument(
        "--name", choices=USS_NAMES, required=True, help="the part to read"
    )


def run(args: argparse.Namespace) -> Outcome:
    check_free_file(args.out, args.overwrite)
    options = {name: value for name, value in vars(args).items() if name in _OPTIONS and value}
    pairs = {name: dict(value) for name, value in options.items() if isinstance(value, list)}
    corpus = args.read(args.path, **(options | pairs))
    corpus.save(args.out, args.overwrite)
    turns, rated = len(corpus.require_turns()), int(corpus.rated.sum())
    text = f"Wrote {len(corpus):,} dialogues ({turns:,} turns, {rated:,} rated) to {args.out}"
    if not rated and (known := np.count_nonzero(~np.isnan(corpus.successes))):
        text += f"\nSuccess or failure is known for {known:,} dialogues"
    if (ratings := corpus.require_turns().ratings) is not None:
        text += f"\nRated turns: {np.count_nonzero(~np.isnan(ratings)):,}"
    return Outcome(
        {"dialogues": len(corpus), "turns": turns, "rated": rated},
        text + (f"\nTags: {a_few(corpus.tags, 20)}" if corpus.tags else ""),
    )


def _add_pairs(command: argparse.ArgumentParser, option: str, form: str, text: str) -> None:
    def pair(written: str) -> tuple[str, str]:
        left, _, right = written.partition("=")
        if not right:
            raise argparse.ArgumentTypeError(f"{written!r} is not like {form}")
        return left.strip().lower(), right

    command.add_argument(
        f"--{option}", dest=f"{option}s", type=pair, action="append", metavar=form, help=text
    )
