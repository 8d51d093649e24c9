"""`dialgym import`: turn logs into a corpus."""

import argparse
from pathlib import Path

from dialgym.cli.options import Outcome, add_out
from dialgym.files import check_free


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("format", choices=["dstc2"])
    parser.add_argument("path", type=Path, metavar="PATH", help="an archive or a folder")
    parser.add_argument("--split", metavar="NAME", help="train, dev or test (default: all)")
    add_out(parser, "FILE", "the corpus to write")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.corpus.dstc2 import read_dstc2

    check_free(args.out, args.overwrite)
    corpus = read_dstc2(args.path, args.split)
    corpus.save(args.out, args.overwrite)
    turns, rated = len(corpus.require_turns()), int(corpus.rated.sum())
    return Outcome(
        {"dialogues": len(corpus), "turns": turns, "rated": rated},
        f"Wrote {len(corpus):,} dialogues ({turns:,} turns, {rated:,} rated) to {args.out}",
    )
