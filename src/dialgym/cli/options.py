"""What the commands share: their outcome, and options that mean the same everywhere."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """A command's result: `fields` for --json, `text` for a person."""

    fields: Mapping[str, Any]
    text: str
    status: int = 0


def count(text: str) -> int:
    """An argparse type: a whole number, 0 or more."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def names(text: str) -> list[str]:
    """An argparse type: names separated by commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def flag(name: str) -> str:
    """The option that sets this attribute of the parsed arguments."""
    return "--" + name.replace("_", "-")


def given(args: argparse.Namespace, *options: str) -> dict[str, Any]:
    """Those of the options that the user gave."""
    return {name: getattr(args, name) for name in options if getattr(args, name) is not None}


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=count, default=0, help="fixes every draw (default: 0)")


def add_out(
    parser: argparse.ArgumentParser, metavar: str, what: str, required: bool = True
) -> None:
    parser.add_argument("--out", type=Path, metavar=metavar, required=required, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")


def add_table(group: argparse._ActionsContainer) -> None:
    group.add_argument("--sheet", metavar="NAME", help="the sheet or table, in a file of several")
    group.add_argument("--encoding", metavar="NAME", help="of a text file (default: UTF-8)")


# The options that are passed on to gym.make, under the same names.
ENV_OPTIONS: dict[str, dict[str, Any]] = {
    "domain": {
        "metavar": "FILE",
        "help": "a table, a domain file, or a name from `dialgym list`; for a trip, several with "
        "commas, or their folder",
    },
    "user": {"metavar": "DIR", "help": "a fitted user, 'standard' or 'unfriendly'"},
    "channel": {"metavar": "NAME", "help": "'dstc2', 'towninfo', 'perfect' or a fitted user's"},
    "max_turns": {"type": count, "metavar": "N", "help": "the turn at which callers give up"},
    "taste": {"type": count, "metavar": "N", "help": "the hidden taste that the score follows"},
    "error_rate": {"type": float, "metavar": "P", "help": "the share of acts that are misheard"},
    "masks": {"action": argparse.BooleanOptionalAction, "help": "mask pointless actions"},
    "observation": {"metavar": "NAME", "help": "TownInfo: 'counts', 'index' or 'belief'"},
}


def add_env(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "env", metavar="ENV", help="Restaurants-v1, Trips-v0 or another Gymnasium id"
    )
    add_env_settings(parser)


def add_env_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("environment settings")
    for name, settings in ENV_OPTIONS.items():
        group.add_argument(flag(name), **settings)


def env_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for gym.make that the user gave."""
    return given(args, *ENV_OPTIONS)
