"""`dialgym score`: each dialogue's predicted rating, under a fitted reward."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from dialgym.cli.options import Outcome, add_out
from dialgym.errors import DialgymError

_COLUMNS = "id", "predicted", "low", "high"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", type=Path, metavar="CORPUS", help="a JSON Lines corpus")
    parser.add_argument(
        "--reward", type=Path, required=True, metavar="DIR", help="what fit-reward wrote"
    )
    parser.add_argument(
        "--encoder", metavar="DIR", help="where the reward's encoder is, if it has moved"
    )
    add_out(parser, "FILE", f"a .csv file with the columns {', '.join(_COLUMNS)}")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.corpus import Corpus
    from dialgym.files import new_file, write_csv
    from dialgym.rewards.offline.bayesian import Bayesian
    from dialgym.saved import load_reward

    if args.out.suffix.lower() != ".csv":
        raise DialgymError(f"{args.out}: the name of a file of scores must end in .csv")
    model, count = load_reward(args.reward), 0
    if args.encoder and isinstance(model, Bayesian):
        model.move_encoder(args.encoder)

    def rows() -> Iterator[dict[str, object]]:
        nonlocal count
        for part in Corpus.stream(args.corpus):
            scores = ([float(f"{x:.5g}") for x in column] for column in model.score(part))
            for row in zip(part.ids.tolist(), *scores, strict=True):
                yield dict(zip(_COLUMNS, row, strict=True))
            count += len(part)

    with new_file(args.out, args.overwrite) as draft:
        write_csv(draft, rows(), _COLUMNS)
    assert model.calibration is not None
    lowest, highest = model.calibration.lowest, model.calibration.highest
    meaning = f"a rating from {lowest:g} to {highest:g}, and 95% of ratings fall from low to high"
    if model.calibration.errors is None:
        meaning = f"the expected mean of ratings that are {lowest:g} or {highest:g}"
        meaning = "the chance of success" if (lowest, highest) == (0, 1) else meaning
        meaning += ", and low and high hold its 95% interval"
    return Outcome(
        {"dialogues": count}, f"Scored {count:,} dialogues in {args.out}. A score is {meaning}."
    )
