"""dialgym fit-reward: fit a reward to a corpus's ratings, and report on it."""

import argparse
from dataclasses import replace
from pathlib import Path

from dialgym.cli.options import Outcome, add_out, add_seed
from dialgym.cli.rated_logs import add_rated_logs, load_rated_logs
from dialgym.errors import DialgymError


def configure(parser: argparse.ArgumentParser) -> None:
    add_rated_logs(parser)
    parser.add_argument(
        "--reward",
        metavar="NAME",
        help="bayesian (the default), paradise, preference, shaping, distance, sparse or a plugin",
    )
    parser.add_argument(
        "--target", choices=("rating", "success"), default="rating", help="what to learn from"
    )
    parser.add_argument("--test", type=Path, metavar="CORPUS", help="in place of cross-validation")
    parser.add_argument(
        "--pairs", type=Path, metavar="SHEET", help="learn from the ids in columns better and worse"
    )
    parser.add_argument("--gamma", type=float, default=0.99, help="the agent's (default: 0.99)")
    add_seed(parser)
    add_out(parser, "DIR", "a folder for the reward and its report")


def run(args: argparse.Namespace) -> Outcome:
    import numpy as np

    from dialgym.experiments.fitting.rating_sheet import read_pairs
    from dialgym.experiments.reports.report import PAGE
    from dialgym.experiments.reward_fitting import fit_reward, fit_to_pairs
    from dialgym.files import check_free

    if args.pairs and (args.ratings or args.test or args.reward not in (None, "preference")):
        raise DialgymError("--pairs fits the preference reward, with no --ratings or --test")
    check_free(args.out, args.overwrite)
    corpus, test, notes, fields = load_rated_logs(args, args.test)
    if args.pairs:
        pairs = read_pairs(corpus, args.pairs, args.sheet, args.encoding)
        fitted = fit_to_pairs(corpus, pairs, args.gamma, args.seed, notes)
    else:
        if args.ratings:  # The sheet speaks for either target.
            corpus = replace(corpus, successes=np.full(len(corpus), np.nan))
        settings = args.gamma, args.seed, notes
        fitted = fit_reward(corpus, args.reward or "bayesian", args.target, test, *settings)
    fitted.save(args.out, args.overwrite)
    return Outcome(fields | fitted.report.fields, f"{fitted.report}\n\nSee {args.out / PAGE}")
