"""`dialgym chat`: talk to a policy in the terminal."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dialgym import chat
from dialgym.cli.options import ENV_OPTIONS, Outcome, add_seed
from dialgym.cli.serving import stopping_cleanly


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db", type=Path, metavar="FILE", help="keep the conversation here, and learn from it"
    )
    add_origin(parser)
    parser.add_argument(
        "--explain", action="store_true", help="show what was understood, believed and decided"
    )


def add_origin(parser: argparse.ArgumentParser) -> None:
    """The options that say what a chat starts from."""
    parser.add_argument("--domain", **ENV_OPTIONS["domain"])
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--run",
        dest="saved_run",
        type=Path,
        metavar="DIR",
        help="start from this saved run (default: train a policy in simulation)",
    )
    start.add_argument(
        "--from-scratch", action="store_true", help="start from a policy that knows nothing"
    )
    add_seed(parser)


@contextmanager
def open_service(
    args: argparse.Namespace, limits: chat.Limits | None = None, scale: str | None = None
) -> Iterator[chat.ChatService]:
    """The chat that those options describe."""
    start = {"run": args.saved_run, "from_scratch": args.from_scratch, "seed": args.seed}
    with (
        stopping_cleanly(),
        chat.ChatService(args.db, args.domain, scale=scale, limits=limits, **start) as service,
    ):
        yield service


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.chat.terminal import converse

    with open_service(args) as service:
        out = sys.stderr if args.json else sys.stdout
        return Outcome(converse(service, out, args.explain, ask_rating=args.db is not None), "")
