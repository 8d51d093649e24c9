"""`dialgym evaluate`: score a saved run on fresh dialogues, or an agent on a text environment."""

import argparse
from pathlib import Path

from dialgym.cli import evaluate_text
from dialgym.cli.options import Outcome, add_env_settings, count, env_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        metavar="DIR|ENV",
        help="a folder that train wrote, or a text environment such as RestaurantsText-v0",
    )
    parser.add_argument(
        "--dialogues", type=count, metavar="N", help="default: as in training, or 100 callers"
    )
    parser.add_argument(
        "--seed", type=count, help="fixes the dialogues (default: those that train scored it on)"
    )
    parser.add_argument("--env", metavar="ENV", help="default: the run's own")
    parser.add_argument(
        "--agent",
        metavar="MODULE:NAME",
        help="the run's, if it is not installed, or a function of messages and tools",
    )
    evaluate_text.configure(parser)
    add_env_settings(parser)


def run(args: argparse.Namespace) -> Outcome:
    if evaluate_text.is_meant(args):
        return evaluate_text.run(args)

    from dialgym.experiments.run.training import evaluate_saved, means_of

    evaluation = evaluate_saved(
        args.folder, args.dialogues, args.seed, args.env, args.agent, **env_settings(args)
    )
    return Outcome(means_of(evaluation) | {"intervals": evaluation.intervals}, str(evaluation))
