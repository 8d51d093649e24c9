"""`dialgym fit-outcomes`: refit the outcome model that `bayesian` and `frugal` start from."""

import argparse

from dialgym.cli.options import Outcome, add_out, count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dialogues", type=count, default=4000, metavar="N", help="for each policy (default: 4000)"
    )
    parser.add_argument(
        "--tastes", type=count, default=200, metavar="N", help="tuning tastes (default: 200)"
    )
    add_out(parser, "FILE", "the model, as JSON")


def run(args: argparse.Namespace) -> Outcome:
    import msgspec

    from dialgym.experiments.fitting.outcome_fitting import fit_outcomes
    from dialgym.files import new_file

    with new_file(args.out, args.overwrite) as draft:
        model = fit_outcomes(args.dialogues, args.tastes)
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(model), indent=1) + b"\n")
    usual = {
        name: {outcome.name: outcome.sign * outcome.usual for outcome in task.outcomes}
        for name, task in model.tasks.items()
    }
    lines = [f"{task}: {', '.join(weights)}" for task, weights in usual.items()]
    return Outcome({"usual": usual}, "\n".join([*lines, f"Wrote {args.out}"]))
