"""`dialgym chat`: talk to a policy in the terminal."""

import argparse
import sys
from pathlib import Path
from typing import Any

from dialgym.cli.options import Outcome, add_seed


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
    parser.add_argument("--domain", metavar="FILE", help="a domain, or a table of venues")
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


def origin(args: argparse.Namespace) -> dict[str, Any]:
    """Those options as arguments of `ChatService`."""
    return {
        "database": args.db,
        "domain": args.domain,
        "run": args.saved_run,
        "from_scratch": args.from_scratch,
        "seed": args.seed,
    }


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.chat.service import ChatService
    from dialgym.chat.terminal import converse

    with ChatService(**origin(args)) as service:
        out = sys.stderr if args.json else sys.stdout
        return Outcome(converse(service, out, args.explain, ask_rating=args.db is not None), "")
