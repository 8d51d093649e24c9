"""`dialgym fit-reward`: fit a reward to a corpus's ratings, and report on it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from dialgym.cli.options import Outcome, add_out, add_seed
from dialgym.cli.rated_logs import (
    add_rated_logs,
    encoder_of,
    env_for,
    load_rated_logs,
    new_sheet,
    same_logs,
)
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError

if TYPE_CHECKING:
    from dialgym.experiments.reports.report import Report

_MOST_GROUPS = 12
_A_ROUND, _A_SAMPLE = 25, 100


def configure(parser: argparse.ArgumentParser) -> None:
    add_rated_logs(parser)
    parser.add_argument(
        "--reward",
        metavar="NAME",
        help="bayesian (the default), paradise, preference, shaping, distance, sparse or a plugin",
    )
    parser.add_argument(
        "--target", choices=("rating", "success"), help="what to learn from (default: the ratings)"
    )
    parser.add_argument("--test", type=Path, metavar="CORPUS", help="in place of cross-validation")
    parser.add_argument(
        "--pairs", type=Path, metavar="SHEET", help="learn from the ids in columns better and worse"
    )
    parser.add_argument(
        "--start-from",
        type=Path,
        metavar="DIR",
        help="a bayesian reward, of any slots, to go on from",
    )
    parser.add_argument("--gamma", type=float, default=0.99, help="the agent's (default: 0.99)")
    add_seed(parser)
    add_out(parser, "DIR", "a folder for the reward and its report")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.fitting.rating_sheet import read_pairs
    from dialgym.experiments.reports.report import PAGE
    from dialgym.experiments.reward_fitting import fit_reward, fit_to_pairs
    from dialgym.files import check_free_folder

    other = args.ratings or args.test or args.start_from or args.target == "success"
    if args.pairs and (other or args.reward not in (None, "preference")):
        raise DialgymError(
            "--pairs fits the preference reward, with no --ratings, --target, --test or "
            "--start-from"
        )
    check_free_folder(args.out, args.overwrite)
    needs_steps = bool(args.pairs or args.start_from) or args.reward not in (None, "bayesian")
    corpus, test, notes, fields = load_rated_logs(args, args.test, not args.pairs, needs_steps)
    if args.pairs:
        pairs = read_pairs(corpus, args.pairs, args.sheet, args.encoding)
        fitted = fit_to_pairs(corpus, pairs, args.gamma, args.seed, notes)
    else:
        settings = args.gamma, args.seed, notes, encoder_of(args), args.start_from
        fitted = fit_reward(corpus, args.reward or "bayesian", args.target, test, *settings)
    _advise(fitted.report, corpus, args)
    fitted.save(args.out, args.overwrite)
    return Outcome(fields | fitted.report.fields, f"{fitted.report}\n\nSee {args.out / PAGE}")


def _advise(report: "Report", corpus: Corpus, args: argparse.Namespace) -> None:
    from dialgym.saved import path_text

    usable, reward = report.fields["usable"], path_text(args.out)
    predictive = report.fields.get("predictive")
    logs = [*same_logs(args), *_target(args)]
    train = ["train", *(env_for(corpus, args) if corpus.steps else ()), "--agent", "gp-sarsa"]
    score = "score", args.corpus, "--reward", reward, "--out", "scores.csv"
    if usable is None:
        words = "For a reward that judges new dialogues, fit the default one:"
        report.next_step(words, "fit-reward", *logs, "--out", f"{args.out}-bayesian")
    elif usable and corpus.steps:
        words = "Next, train a policy on it:"
        report.next_step(words, *train, "--reward", reward, "--out", "policy")
        if predictive:
            report.next_step("Or score these dialogues, or new ones:", *score)
    elif predictive:
        report.next_step("Next, score these dialogues, or new ones:", *score)
        _advise_estimate(report, corpus, args, "Or")
    elif not args.pairs and report.fields["rated"] < len(corpus):
        words = "Next, pick more dialogues to rate:"
        _advise_choose(report, corpus, args, words, _A_ROUND)
    elif corpus.steps:
        words = "Have more dialogues judged. Meanwhile, train without ratings:"
        report.next_step(words, *train, "--reward", "unrated", "--out", "policy")
    else:
        _advise_estimate(report, corpus, args, "It needs more rated dialogues. Meanwhile,")


def _advise_estimate(
    report: "Report", corpus: Corpus, args: argparse.Namespace, opening: str
) -> None:
    from dialgym.experiments.estimation.estimate import with_target
    from dialgym.experiments.estimation.samples import Groups, drawn_from

    tags = [name for name, column in corpus.tags.items() if 1 < len(set(column)) <= _MOST_GROUPS]
    by = ["--by", tags[0]] if tags else []
    aim = f"ask which {tags[0]} is rated best" if tags else "estimate the mean rating"
    try:
        drawn_from(with_target(corpus, args.target), Groups.of(corpus, None).numbers)
    except DialgymError:
        words = f"{opening} draw a random sample to rate, and then {aim}:"
        _advise_choose(report, corpus, args, words, _A_SAMPLE, "--for", "estimate", *by)
    else:
        logs = same_logs(args, tracking=False)
        report.next_step(f"{opening} {aim}:", "estimate", *logs, *_target(args), *by)


def _advise_choose(
    report: "Report", corpus: Corpus, args: argparse.Namespace, words: str, count: int, *how: str
) -> None:
    if count := min(count, len(corpus) - corpus.rated.sum()):
        sheet = "--count", count, "--out", new_sheet()
        report.next_step(words, "choose", *same_logs(args), *how, *sheet)


def _target(args: argparse.Namespace) -> list[str]:
    return ["--target", args.target] if args.target else []
