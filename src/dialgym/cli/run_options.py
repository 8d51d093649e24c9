"""The options of the commands that train: `train`, `compare` and `reproduce`."""

import argparse
from collections.abc import Callable
from typing import Any

import msgspec

from dialgym.cli.options import count, names

#: By the name of the field of `Run` that each sets.
RUN_OPTIONS: dict[str, dict[str, Any]] = {
    "dialogues": {
        "type": count,
        "metavar": "N",
        "help": "the corpus's size for a corpus reward (default: 2,300), and otherwise the number "
        "of on-line dialogues (default: the agent's own)",
    },
    "rated": {"type": count, "metavar": "P", "help": "the most ratings to use (default: any)"},
    "rater": {
        "metavar": "NAME",
        "help": "honest, noisy, careless, lenient, or the control shuffled (default: honest for "
        "corpus rewards, and noisy for on-line ones)",
    },
    "choose": {
        "action": argparse.BooleanOptionalAction,
        "help": "let a reward that can do so pick the dialogues to rate (default: yes)",
    },
    "corpus": {"metavar": "FILE", "help": "learn from these dialogues, and not simulated ones"},
    "exploration": {"metavar": "NAME", "help": "in a simulated corpus: balanced or uniform"},
    "practice": {
        "type": count,
        "metavar": "N",
        "help": "the dialogues that an interacting agent holds under a corpus reward",
    },
}


def add_test_dialogues(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--test-dialogues",
        type=count,
        metavar="N",
        help="fresh dialogues to score a policy on (default: 1,000)",
    )


def add_set(parser: argparse._ActionsContainer, what: str) -> None:
    parser.add_argument(
        "--set",
        type=_assignment,
        action="append",
        default=[],
        metavar="OWNER.NAME=VALUE",
        help=what,
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=count, metavar="N", help="default: one for each core")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def several(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    """An argparse type: values of another type, separated by commas."""

    def values(text: str) -> list[Any]:
        return [parse(word) for word in names(text)]

    values.__name__ = parse.__name__  # argparse names the type in its errors.
    return values


def value(text: str) -> Any:
    """JSON where the text is that, in any letter case for true, false and null; else the text."""
    word = text.strip().lower()
    try:
        return msgspec.json.decode(word if word in ("true", "false", "null") else text)
    except msgspec.DecodeError:
        try:
            return float(text)  # JSON has no `.5`.
        except ValueError:
            return text


def _assignment(text: str) -> tuple[str, str, str]:
    """An argparse type: OWNER.NAME=VALUE."""
    target, equals, assigned = text.partition("=")
    owner, _, name = target.strip().rpartition(".")
    if not (equals and owner and name):
        raise argparse.ArgumentTypeError(f"{text!r} is not like agent.gamma=0.95")
    return owner, name, assigned
