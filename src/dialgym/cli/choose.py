"""`dialgym choose`: pick the dialogues most worth rating, and write them as a sheet."""

import argparse

from dialgym.cli.options import Outcome, add_out, add_seed, count
from dialgym.cli.rated_logs import add_rated_logs, load_rated_logs


def configure(parser: argparse.ArgumentParser) -> None:
    add_rated_logs(parser)
    parser.add_argument(
        "--count", "--rated", type=count, default=25, metavar="N", help="to pick (default: 25)"
    )
    parser.add_argument("--afresh", action="store_true", help="ignore the corpus's own ratings")
    add_seed(parser)
    add_out(parser, "SHEET", "a .csv or .xlsx file to fill in")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.fitting.rating_sheet import write_rating_sheet
    from dialgym.files import check_free_file
    from dialgym.rewards.offline.choosing import choose

    check_free_file(args.out, args.overwrite)
    corpus, _, notes, fields = load_rated_logs(args, own_ratings=not args.afresh)
    picks = choose(corpus.visible(), args.count, args.seed)
    words = fields["sheet"]["words"] if args.ratings else None
    write_rating_sheet(corpus, picks, args.out, args.overwrite, words)
    rated = int(corpus.rated.sum())
    kept = f", above the {rated:,} that are rated already" if rated else ""
    text = (
        f"{notes}\nWrote {len(picks):,} dialogues to rate to {args.out}{kept}.\n"
        "Fill in their ratings, then pass the sheet as --ratings to choose or fit-reward."
    )
    ids = corpus.ids[picks].tolist()
    return Outcome(fields | {"chosen": len(picks), "rated": rated, "ids": ids}, text.strip())
