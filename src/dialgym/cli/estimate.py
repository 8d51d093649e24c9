"""`dialgym estimate`: the mean rating of all dialogues, and which version is better."""

import argparse

from dialgym.cli.options import Outcome, add_out
from dialgym.cli.rated_logs import add_rated_logs, encoder_of, load_ratings, new_sheet, same_logs


def configure(parser: argparse.ArgumentParser) -> None:
    add_rated_logs(parser, tracking=False)
    parser.add_argument(
        "--by", metavar="TAG", help="compare its values, such as the bot's versions"
    )
    parser.add_argument(
        "--target", choices=("rating", "success"), help="default: the ratings, if there are any"
    )
    parser.add_argument(
        "--assume-random",
        action="store_true",
        help="go on even if the rated dialogues clearly differ from the others",
    )
    add_out(parser, "DIR", "a folder for the report", required=False)


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.estimation.estimate import estimate
    from dialgym.experiments.reports.report import PAGE
    from dialgym.files import check_free_folder, new_folder

    if args.out:
        check_free_folder(args.out, args.overwrite)
    corpus, _, notes, fields = load_ratings(args)
    report = estimate(corpus, args.by, args.target, encoder_of(args), args.assume_random)
    if notes:
        report.text(notes)
    if count := report.fields["to_draw"]:
        words, groups = "To draw them", len(report.fields["rows"])
        if report.fields["sample"] == "assumed":
            words = "A recorded sample cannot build on these ratings. To draw a whole one"
        words += f", evenly from all {groups} groups:" if groups > 2 else ":"
        draw = "--for", "estimate", "--by", args.by, "--count", count, "--out", new_sheet()
        report.next_step(words, "choose", *same_logs(args), *draw)
    where = ""
    if args.out:
        with new_folder(args.out, args.overwrite) as folder:
            report.write(folder)
        where = f"\n\nSee {args.out / PAGE}"
    return Outcome(fields | report.fields, f"{report}{where}")
