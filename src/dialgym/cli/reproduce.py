"""`dialgym reproduce`: run one of the experiments that come with dialgym."""

import argparse
from importlib import import_module
from pathlib import Path

from dialgym.cli.options import Outcome, add_out, count, given, names
from dialgym.cli.run_options import add_workers
from dialgym.errors import DialgymError, check_count

# Each is a module of dialgym.experiments.reproduce, with `SEEDS` and `reproduce(runner, seeds)`.
_PRESETS = {
    "shaping": "three rewards from a rated corpus (El Asri et al., 2013)",
    "active": "on-line active reward learning (Su et al., 2016)",
    "trips": "Trips beside MultiWOZ, and the value of ratings there",
    "transfer": "a policy and a reward from the built-in town, on domains with other slots",
    "ratings": "the benchmark: the value of ratings against their number, for every reward",
    "transcripts": "rewards from text and intents, and estimates, on public rated corpora",
}


def configure(parser: argparse.ArgumentParser) -> None:
    summaries = "; ".join(f"{name}: {summary}" for name, summary in _PRESETS.items())
    parser.add_argument("experiment", choices=_PRESETS, help=summaries)
    parser.add_argument("--seeds", type=count, metavar="N", help="default: the experiment's own")
    parser.add_argument("--seed", type=count, default=0, help="the first of them (default: 0)")
    parser.add_argument(
        "--rewards", type=names, metavar="R,S", help="ratings: more rewards, by name or module:Name"
    )
    parser.add_argument(
        "--small",
        action="store_const",
        const=True,
        help="ratings, transcripts, transfer: a quick, small form",
    )
    parser.add_argument(
        "--dstc2", type=Path, metavar="PATH", help="DSTC2's folder or archive, for the real ratings"
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="transcripts: the corpora (default: ../shared/data)",
    )
    parser.add_argument(
        "--domain", type=names, metavar="A,B", help="transfer: tables (default: hotels,laptops)"
    )
    add_workers(parser)
    add_out(parser, "DIR", "a folder for the report, plots, CSV files and runs", required=False)


def run(args: argparse.Namespace) -> Outcome:
    from inspect import signature

    from dialgym.experiments.axes import MOST_RUNS
    from dialgym.experiments.grid import Runner
    from dialgym.experiments.reports.publishing import check_resumable, publish
    from dialgym.experiments.reports.report import PAGE
    from dialgym.files import check_free

    preset = import_module(f"dialgym.experiments.reproduce.{args.experiment}")
    seeds = preset.SEEDS if args.seeds is None else args.seeds
    check_count("--seeds", seeds, most=MOST_RUNS // 100)
    options = given(args, "rewards", "small", "dstc2", "data", "domain")
    for name in options.keys() - signature(preset.reproduce).parameters.keys():
        raise DialgymError(f"the {args.experiment} experiment has no use for --{name}")
    if args.dstc2 is not None:
        args.dstc2.stat()  # Fail before the long work, not after.
    if args.out is not None:
        check_resumable(args.out, args.overwrite)
        check_free(args.out / PAGE, args.overwrite)
    runner = Runner(args.out, args.workers, args.scheduler)
    report = preset.reproduce(runner, range(args.seed, args.seed + seeds), **options)
    where = "Add --out DIR to keep the plots and CSV files."
    if args.out is not None:
        settings = {"experiment": args.experiment, "seeds": seeds, "seed": args.seed}
        settings |= given(args, "rewards", "small", "domain")
        publish(report, runner, settings, keep_earlier=False)
        where = f"See {args.out / PAGE}"
    return Outcome(report.fields | {"reused": runner.reused}, f"{report}\n\n{where}")
