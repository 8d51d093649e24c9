"""`dialgym choose`: pick the dialogues most worth rating, and write them as a sheet."""

import argparse
from dataclasses import replace

from dialgym.cli.options import Outcome, add_out, add_seed, count
from dialgym.cli.rated_logs import add_rated_logs, encoder_of, load_rated_logs, load_ratings
from dialgym.errors import DialgymError


def configure(parser: argparse.ArgumentParser) -> None:
    add_rated_logs(parser)
    parser.add_argument(
        "--count", "--rated", type=count, default=25, metavar="N", help="to pick (default: 25)"
    )
    parser.add_argument(
        "--for",
        dest="purpose",
        choices=("reward", "estimate"),
        help="reward (the default): those that teach it most; estimate: a random sample",
    )
    parser.add_argument("--by", metavar="TAG", help="for an estimate: draw evenly from its values")
    parser.add_argument("--afresh", action="store_true", help="ignore the corpus's own ratings")
    add_seed(parser)
    add_out(parser, "SHEET", "a .csv or .xlsx file to fill in")


def run(args: argparse.Namespace) -> Outcome:
    import numpy as np

    from dialgym.experiments.estimation.samples import Groups
    from dialgym.experiments.estimation.survey import Survey
    from dialgym.experiments.fitting.rating_sheet import write_rating_sheet
    from dialgym.files import check_free_file
    from dialgym.rewards import Bayesian, choose
    from dialgym.rewards.offline.reader import transcript_features

    if args.by and args.purpose == "reward":
        raise DialgymError("--by draws a sample for an estimate: leave out --for reward")
    check_free_file(args.out, args.overwrite)
    if args.by or args.purpose == "estimate":
        corpus, _, notes, fields = load_ratings(args, own_ratings=not args.afresh)
        groups, rng = Groups.of(corpus, args.by).numbers, np.random.default_rng(args.seed)
        survey = Survey(corpus, transcript_features(corpus.visible(), encoder_of(args)))
        picks, chances, votes = survey.draw(corpus, args.count, groups, rng)
        corpus, uses = replace(corpus, votes=votes), "estimate, fit-reward or choose"
    else:
        corpus, _, notes, fields = load_rated_logs(args, own_ratings=not args.afresh)
        model = Bayesian(encoder=encoder_of(args))
        picks, uses = choose(corpus.visible(), args.count, args.seed, model), "choose or fit-reward"
        chances = np.zeros(len(picks))
    words = fields["sheet"]["words"] if args.ratings else None
    write_rating_sheet(corpus, picks, args.out, args.overwrite, words, chances)
    rated = int(corpus.rated.sum())
    kept = f", above the {rated:,} that are rated already" if rated else ""
    text = (
        f"{notes}\nWrote {len(picks):,} dialogues to rate to {args.out}{kept}.\n"
        f"Fill in their ratings, then pass the sheet as --ratings to {uses}."
    )
    ids = corpus.ids[picks].tolist()
    return Outcome(fields | {"chosen": len(picks), "rated": rated, "ids": ids}, text.strip())
