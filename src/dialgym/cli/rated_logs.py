"""The input that `fit-reward` and `choose` share: a corpus, tracked if need be, and its ratings."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from dialgym.cli.sheets import add_ratings, rated_by_sheet
from dialgym.corpus import Corpus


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
    add_ratings(parser)


def load_rated_logs(args: argparse.Namespace, test_path: Path | None = None) -> RatedLogs:
    from dialgym.envs.logs import track_with_report
    from dialgym.experiments.run.environments import make_env

    corpus, sheet = rated_by_sheet(Corpus.load(args.corpus, recognised=False), args)
    test = None if test_path is None else Corpus.load(test_path, recognised=False)
    notes, fields = ([], {}) if sheet is None else ([str(sheet)], {"sheet": sheet.fields()})
    env = args.env and make_env(args.env, {"domain": args.domain})
    slots: tuple[str, ...] = ()
    if corpus.steps is None or env or args.domain:
        corpus, tracking = track_with_report(corpus, env, args.domain)
        slots = tracking.slots
        notes.append(str(tracking))
        fields |= tracking.fields()
    if test is not None and (test.steps is None or slots):
        test, _ = track_with_report(test, env, slots=slots)
    return RatedLogs(corpus, test, "\n".join(notes), fields)
