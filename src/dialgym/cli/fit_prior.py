"""`dialgym fit-prior`: refit the prior that rewards from text start from."""

import argparse
from pathlib import Path

from dialgym.cli.options import Outcome, add_out


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a folder with USS, ConvAI2 and DSTC2 in it"
    )
    add_out(parser, "FILE", "the prior, as .npz")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.fitting.prior_fitting import fit_prior, public_corpora
    from dialgym.files import check_free_file

    check_free_file(args.out, args.overwrite)
    corpora = public_corpora(args.data)
    fit_prior(corpora).save(args.out, args.overwrite)
    rated = {name: int(corpus.rated.sum()) for name, corpus in corpora.items()}
    return Outcome(
        {"rated": rated}, f"Fitted the prior to {', '.join(rated)}, and wrote {args.out}"
    )
