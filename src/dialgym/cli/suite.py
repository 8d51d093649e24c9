"""`dialgym suite`: run agents on the named suite of tasks, and print one table."""

import argparse
from typing import Any

from dialgym.cli.compare import add_grid_options, outcome_of, with_options
from dialgym.cli.options import ENV_OPTIONS, Outcome, add_out, given, names


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An option with several values, separated by commas, gives a column for each."
    parser.add_argument(
        "--tasks",
        type=names,
        metavar="T,U",
        help="only those with one of these in their id, such as hotels,noisy (see dialgym list)",
    )
    add_grid_options(parser, seeds=5, rewards=" (default: true)")
    parser.add_argument("--taste", **ENV_OPTIONS["taste"])
    add_out(parser, "DIR", "a folder for the report; runs stored there are reused", required=False)


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.reports.suite import run_suite

    grid: dict[str, Any] = {"rewards": "true", "env_settings": given(args, "taste")}
    options = given(args, "tasks", "out", "workers", "scheduler", "overwrite")
    return outcome_of(run_suite(**with_options(grid, args), **options), args.out)
