"""`dialgym fit-user`: fit a simulated user and an error channel to a corpus, and report on them."""

import argparse
from pathlib import Path

from dialgym.cli.options import Outcome, add_out, add_seed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a JSON Lines corpus")
    parser.add_argument("--test", type=Path, metavar="CORPUS", help="in place of cross-validation")
    parser.add_argument(
        "--domain", metavar="FILE", help="its slots and venues (default: the logs' own slots)"
    )
    add_seed(parser)
    add_out(parser, "DIR", "a folder for the user, the channel and their report")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.corpus import Corpus
    from dialgym.experiments.fitting.user_fitting import fit_and_report
    from dialgym.experiments.reports.report import PAGE
    from dialgym.files import check_free_folder
    from dialgym.saved import path_text

    check_free_folder(args.out, args.overwrite)
    corpus = Corpus.load(args.corpus, recognised=False)
    test = None if args.test is None else Corpus.load(args.test, recognised=False)
    fitted = fit_and_report(corpus, test, args.domain, args.seed)
    if fitted.report.fields["usable"]:
        # In v0 the fitted user is the only kind of caller, as it was when it was judged.
        words = "Next, train a policy against it:"
        env = ["Restaurants-v0", "--user", path_text(args.out)]
    else:
        words, env = "Meanwhile, train against the built-in callers:", ["Restaurants-v1"]
    env += ["--domain", args.domain] if args.domain else []
    method = "--agent", "gp-sarsa", "--reward", "true"
    fitted.report.next_step(words, "train", *env, *method, "--out", "policy")
    fitted.save(args.out, args.overwrite)
    return Outcome(fitted.report.fields, f"{fitted.report}\n\nSee {args.out / PAGE}")
