"""`dialgym export`: a chat database as a corpus, or a corpus as a Minari dataset."""

import argparse
from pathlib import Path

from dialgym.chat.store import is_database
from dialgym.cli.options import Outcome, add_out
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError
from dialgym.files import check_free


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="FILE", help="a chat database; with --minari, also a corpus"
    )
    add_out(parser, "PATH", "the corpus to write; with --minari, the dataset's folder")
    parser.add_argument("--minari", action="store_true", help="write a Minari dataset")


def run(args: argparse.Namespace) -> Outcome:
    if args.out.exists() and args.out.samefile(args.source):
        raise DialgymError(f"{args.out} is the file to export: choose another --out")
    check_free(args.out, args.overwrite)
    corpus = _read(args)
    if args.minari:
        from dialgym.corpus.minari import write_minari
        from dialgym.envs.logs import track

        write_minari(track(corpus) if corpus.steps is None else corpus, args.out, args.overwrite)
    else:
        corpus.save(args.out, args.overwrite)
    rated = int(corpus.rated.sum())
    return Outcome(
        {"dialogues": len(corpus), "rated": rated},
        f"Wrote {len(corpus):,} dialogues ({rated:,} rated) to {args.out}",
    )


def _read(args: argparse.Namespace) -> Corpus:
    from dialgym.chat.export import read_chats

    if is_database(args.source):
        return read_chats(args.source)
    if not args.minari:
        raise DialgymError(f"{args.source} is not a chat database; for a corpus, add --minari")
    return Corpus.load(args.source)
