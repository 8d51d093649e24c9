"""`dialgym backup`: copy a chat database, even while a server is using it."""

import argparse
from pathlib import Path

from dialgym.chat.database import back_up
from dialgym.chat.store import ChatStore
from dialgym.cli.options import Outcome, add_out


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("database", type=Path, metavar="FILE", help="a chat database")
    add_out(parser, "FILE", "the copy to write")


def run(args: argparse.Namespace) -> Outcome:
    back_up(args.database, args.out, args.overwrite)
    with ChatStore.for_reading(args.out) as copy:
        dialogues = copy.dialogue_count()
    return Outcome({"dialogues": dialogues}, f"Copied {dialogues:,} dialogues to {args.out}")
