"""The input that several commands share: a corpus, tracked if it can be, and its ratings."""

import argparse
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dialgym.cli.options import add_table, flag, names
from dialgym.corpus import Corpus, Layout
from dialgym.corpus.ratings import join_ratings, with_blanks_allowed_for
from dialgym.errors import DialgymError
from dialgym.rewards.text.choice import AUTO

_OPTIONS = "ratings", "id_column", "rating_column", "rater_column", "sheet", "encoding", "encoder"
_TRIPS = "Trips-v0"


class RatedLogs(NamedTuple):
    """Corpora, and what became of their turns and ratings, as text and for --json."""

    corpus: Corpus
    test: Corpus | None
    notes: str
    fields: dict[str, Any]


def add_logs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a JSON Lines corpus")
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        help="for text: english, multilingual, a model on the Hugging Face Hub, a folder, or none "
        "(default: by the language)",
    )


def add_rated_logs(parser: argparse.ArgumentParser, tracking: bool = True) -> None:
    add_logs(parser)
    if tracking:
        group = parser.add_argument_group("giving logs states and actions")
        group.add_argument("--env", help="TownInfo-v0, or Restaurants-v0 (the default)")
        group.add_argument("--domain", metavar="FILE", help="whose slots (default: the logs')")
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


def encoder_of(args: argparse.Namespace) -> str | None:
    return None if args.encoder == "none" else args.encoder or AUTO


def load_ratings(args: argparse.Namespace, own_ratings: bool = True) -> RatedLogs:
    """Unless `own_ratings`, the corpus is taken as unrated but for a sheet's ratings."""
    corpus = Corpus.load(args.corpus, recognised=False, strict=own_ratings and not args.ratings)
    if not own_ratings:
        corpus = corpus.keep_ratings([])
    if args.ratings is None:
        return RatedLogs(corpus, None, "", {})
    columns = args.id_column, args.rating_column, args.rater_column
    corpus, sheet = join_ratings(corpus, args.ratings, *columns, args.sheet, args.encoding)
    # The sheet speaks for either target.
    corpus = replace(corpus, successes=np.full(len(corpus), np.nan))
    corpus = with_blanks_allowed_for(corpus, sheet.unanswered)
    return RatedLogs(corpus, None, str(sheet), {"sheet": sheet.fields()})


def load_rated_logs(
    args: argparse.Namespace,
    test_path: Path | None = None,
    own_ratings: bool = True,
    needs_steps: bool = False,
) -> RatedLogs:
    """`load_ratings`, with steps for logs that can have them."""
    from dialgym.envs.logs import can_track, track_with_report
    from dialgym.experiments.run.environments import make_env

    corpus, _, on_sheet, fields = load_ratings(args, own_ratings)
    notes = [on_sheet] if on_sheet else []
    test = None if test_path is None else Corpus.load(test_path, recognised=False, strict=True)
    if corpus.steps is not None and corpus.steps.layout.has_topics:
        # Trips cannot be tracked afresh, so these options only say where they were held.
        if args.env or args.domain:
            held_in = make_env(args.env or _TRIPS, {"domain": args.domain})
            corpus.steps.layout.check_fits(Layout.of(held_in), "the corpus")
        return RatedLogs(corpus, test, on_sheet, fields)
    env = args.env and make_env(args.env, {"domain": args.domain})
    slots: tuple[str, ...] = ()
    needs_steps = bool(needs_steps or env or args.domain)
    if env or args.domain or (corpus.steps is None and (needs_steps or can_track(corpus))):
        tracked, tracking = track_with_report(corpus, env, args.domain)
        # A bot that does something else than search a table may still have a slot or two.
        if needs_steps or 2 * tracking.unmapped < tracking.turns:
            corpus, slots = tracked, tracking.slots
            notes.append(str(tracking))
            fields |= tracking.fields()
    if test is not None and corpus.steps is not None and (test.steps is None or slots):
        test, tracking = track_with_report(test, env, slots=slots)
        notes.append(f"The test corpus: {tracking}")
    return RatedLogs(corpus, test, "\n".join(notes), fields)


def new_sheet() -> str:
    """A name for a sheet to rate that no earlier round has taken."""
    later = (f"to-rate-{number}.csv" for number in count(2))
    return next(name for name in chain(["to-rate.csv"], later) if not Path(name).exists())


def same_logs(args: argparse.Namespace, tracking: bool = True) -> list[object]:
    """The arguments with which another command reads these logs and ratings in the same way."""
    words: list[object] = [args.corpus]
    for name in ("env", "domain") * tracking + _OPTIONS:
        if value := getattr(args, name, None):
            words += flag(name), ",".join(value) if isinstance(value, list) else value
    return words


def env_for(corpus: Corpus, args: argparse.Namespace) -> list[str]:
    """The arguments that name an env with the corpus's layout, in capitals where none is known."""
    from dialgym.experiments.run.environments import make_env

    layout = corpus.require_steps().layout
    usual = [_TRIPS] if layout.has_topics else ["Restaurants-v1", "TownInfo-v0"]
    for env in [args.env] if args.env else usual:
        with suppress(DialgymError):
            found = Layout.of(make_env(env, {"domain": args.domain}))
            layout.check_fits(found, "the corpus")
            return [env, "--domain", args.domain] if args.domain else [env]
    return [usual[0], "--domain", "YOUR_VENUES"] if layout.slots else ["YOUR_ENV"]
