"""`dialgym evaluate`: score a saved run on fresh dialogues, in its own setting or another."""

import argparse
from pathlib import Path

from dialgym.cli.options import Outcome, add_env_settings, count, env_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that train wrote")
    parser.add_argument("--dialogues", type=count, metavar="N", help="default: as in training")
    parser.add_argument(
        "--seed", type=count, help="fixes the dialogues (default: those that train scored it on)"
    )
    parser.add_argument("--env", metavar="ENV", help="default: the run's own")
    parser.add_argument("--agent", metavar="MODULE:NAME", help="if the run's is not installed")
    add_env_settings(parser)


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.run.training import evaluate_saved, means_of

    evaluation = evaluate_saved(
        args.folder, args.dialogues, args.seed, args.env, args.agent, **env_settings(args)
    )
    return Outcome(means_of(evaluation) | {"intervals": evaluation.intervals}, str(evaluation))
