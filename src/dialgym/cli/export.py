"""`dialgym export`: a chat database as a corpus, or a corpus as a Minari dataset."""

import argparse
from pathlib import Path

from dialgym.chat.store import is_database
from dialgym.cli.options import Outcome, add_env_settings, add_out, env_settings
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError
from dialgym.files import check_free_file, check_free_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="FILE", help="a chat database; with --minari, also a corpus"
    )
    add_out(parser, "PATH", "the corpus to write; with --minari, the dataset's folder")
    parser.add_argument("--minari", action="store_true", help="write a Minari dataset")
    parser.add_argument("--env", help="with --minari: the environment that the dataset names")
    add_env_settings(parser)


def run(args: argparse.Namespace) -> Outcome:
    if args.out.exists() and args.out.samefile(args.source):
        raise DialgymError(f"{args.out} is the file to export: choose another --out")
    if (args.env and not args.minari) or (env_settings(args) and not args.env):
        raise DialgymError("environment settings need --env, and --env needs --minari")
    (check_free_folder if args.minari else check_free_file)(args.out, args.overwrite)
    corpus = _read(args)
    if args.minari:
        _write_dataset(corpus, args)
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
    return Corpus.load(args.source, recognised=False, strict=True)


def _write_dataset(corpus: Corpus, args: argparse.Namespace) -> None:
    from dialgym.corpus.minari import write_minari
    from dialgym.envs.logs import track
    from dialgym.experiments.run.environments import make_env
    from dialgym.saved import named_files

    settings = env_settings(args)
    # The dataset may be loaded from any folder.
    settings |= {name: str(path.resolve()) for name, path in named_files(settings).items()}
    env = make_env(args.env, settings) if args.env else None
    tracked = track(corpus, env) if corpus.steps is None else corpus
    write_minari(tracked, args.out, args.overwrite, env)
