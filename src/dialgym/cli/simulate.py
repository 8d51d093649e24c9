"""`dialgym simulate`: write a corpus of simulated dialogues."""

import argparse

from dialgym.cli.options import Outcome, add_env, add_out, add_seed, count, env_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_env(parser)
    parser.add_argument("--dialogues", type=count, required=True, metavar="N")
    parser.add_argument(
        "--rated", type=count, metavar="P", help="rate only the first P (default: all)"
    )
    parser.add_argument(
        "--exploration",
        choices=["balanced", "uniform"],
        default="balanced",
        help="balanced seldom closes, and asks no more often where slots are many (the default)",
    )
    add_seed(parser)
    add_out(parser, "FILE", "the corpus to write, as JSON Lines")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.envs.collection import collect
    from dialgym.experiments.run.environments import make_env
    from dialgym.files import check_free_file

    check_free_file(args.out, args.overwrite)
    env = make_env(args.env, env_settings(args))
    corpus = collect(
        env,
        args.dialogues,
        args.seed,
        exploration=args.exploration,
        rated=args.rated,
        progress=True,
    )
    corpus.save(args.out, args.overwrite)
    turns, rated = len(corpus.require_steps()), int(corpus.rated.sum())
    return Outcome(
        {"dialogues": len(corpus), "turns": turns, "rated": rated},
        f"Wrote {len(corpus):,} dialogues ({turns:,} turns, {rated:,} rated) to {args.out}",
    )
