"""The input that `fit-reward` and `choose` share: a corpus, tracked if need be, and its ratings."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dialgym.cli.options import add_table, flag, names
from dialgym.corpus import Corpus, Layout
from dialgym.corpus.ratings import join_ratings
from dialgym.errors import DialgymError

_OPTIONS = (
    *("env", "domain", "ratings", "id_column", "rating_column", "rater_column"),
    *("sheet", "encoding"),
)


class RatedLogs(NamedTuple):
    """Corpora with steps, and what became of their turns and ratings, as text and for --json."""

    corpus: Corpus
    test: Corpus | None
    notes: str
    fields: dict[str, Any]


def add_rated_logs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a JSON Lines corpus")
    group = parser.add_argument_group("giving logs states and actions")
    group.add_argument("--env", help="TownInfo-v0, or Restaurants-v0 (the default)")
    group.add_argument("--domain", metavar="FILE", help="whose slots to track (default: the logs')")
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


def load_rated_logs(
    args: argparse.Namespace, test_path: Path | None = None, own_ratings: bool = True
) -> RatedLogs:
    """Unless `own_ratings`, the corpus is taken as unrated but for a sheet's ratings."""
    from dialgym.envs.logs import track_with_report
    from dialgym.experiments.run.environments import make_env

    own_ratings = own_ratings and args.ratings is None
    corpus = Corpus.load(args.corpus, recognised=False, strict=own_ratings)
    if not own_ratings:
        corpus = corpus.keep_ratings([])
    notes: list[str] = []
    fields: dict[str, Any] = {}
    if args.ratings is not None:
        columns = args.id_column, args.rating_column, args.rater_column
        corpus, sheet = join_ratings(corpus, args.ratings, *columns, args.sheet, args.encoding)
        notes.append(str(sheet))
        fields["sheet"] = sheet.fields()
    test = None if test_path is None else Corpus.load(test_path, recognised=False, strict=True)
    env = args.env and make_env(args.env, {"domain": args.domain})
    slots: tuple[str, ...] = ()
    if corpus.steps is None or env or args.domain:
        corpus, tracking = track_with_report(corpus, env, args.domain)
        slots = tracking.slots
        notes.append(str(tracking))
        fields |= tracking.fields()
    if test is not None and (test.steps is None or slots):
        test, tracking = track_with_report(test, env, slots=slots)
        notes.append(f"The test corpus: {tracking}")
    return RatedLogs(corpus, test, "\n".join(notes), fields)


def same_logs(args: argparse.Namespace) -> list[object]:
    """The arguments with which another command reads these logs and ratings in the same way."""
    words: list[object] = [args.corpus]
    for name in _OPTIONS:
        if value := getattr(args, name):
            words += flag(name), ",".join(value) if isinstance(value, list) else value
    return words


def env_for(corpus: Corpus, args: argparse.Namespace) -> list[str]:
    """The arguments that name an env with the corpus's layout, in capitals where none is known."""
    from dialgym.experiments.run.environments import make_env

    layout = corpus.require_steps().layout
    for env in [args.env] if args.env else ["Restaurants-v1", "TownInfo-v0"]:
        with suppress(DialgymError):
            found = Layout.of(make_env(env, {"domain": args.domain}))
            layout.check_fits(found, "the corpus")
            return [env, "--domain", args.domain] if args.domain else [env]
    return ["Restaurants-v1", "--domain", "YOUR_VENUES"] if layout.slots else ["YOUR_ENV"]
