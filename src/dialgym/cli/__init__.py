"""The `dialgym` command. Each subcommand is a module with `configure(parser)` and `run(args)`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import msgspec

from dialgym.errors import NOTES, DialgymError, note
from dialgym.files import as_private_as

# Only the chosen command's module is imported, which keeps start-up short.
_COMMANDS = {
    "simulate": ("simulate", "write a corpus of simulated dialogues"),
    "train": ("train", "train an agent on a reward"),
    "evaluate": ("evaluate", "score a trained policy, or a language model, on fresh dialogues"),
    "compare": ("compare", "run a grid of agents, rewards and settings"),
    "suite": ("suite", "run agents on the named suite of tasks, and print one table"),
    "reproduce": ("reproduce", "run one of the published experiments"),
    "list": ("listing", "show the installed environments, agents and rewards"),
    "domain": ("domain", "turn a table of venues into a domain"),
    "import": ("importing", "turn logs into a corpus"),
    "fit-user": ("fit_user", "fit a simulated user and error channel to a corpus"),
    "fit-reward": ("fit_reward", "fit a reward to a corpus's ratings"),
    "fit-outcomes": (
        "fit_outcomes",
        "refit, in simulation, the outcome model that rewards start from",
    ),
    "fit-prior": ("fit_prior", "refit, on public corpora, the prior of rewards from text"),
    "score": ("score", "predict each dialogue's rating with a fitted reward"),
    "estimate": ("estimate", "estimate the mean rating, and which version is better"),
    "choose": ("choose", "pick the dialogues most worth rating"),
    "rate": ("rate", "rate a random sample of a corpus in the browser"),
    "chat": ("chat", "talk to a policy in the terminal"),
    "serve": ("serve", "serve the chat page, and learn from its callers"),
    "export": ("export", "turn a chat database into a corpus, or a corpus into a Minari dataset"),
    "backup": ("backup", "copy a chat database, even while a server is using it"),
}


class _Notes(logging.Handler):
    """Prints the readers' notes, and keeps them for --json."""

    def __init__(self) -> None:
        super().__init__()
        self.printed: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.printed.append(record.getMessage())
        print(f"dialgym: note: {self.printed[-1]}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="dialgym",
        description="Learn a dialogue reward from a few noisy ratings, and train a policy on it.",
    )
    parser.add_argument("--version", action="version", version=f"dialgym {version('dialgym')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"dialgym.cli.{module_name}")
            module.configure(command)
            command.add_argument("--json", action="store_true", help="print one JSON object")
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    paths = [path for name, path in vars(args).items() if isinstance(path, Path) and name != "out"]
    note.cache_clear()
    NOTES.addHandler(notes := _Notes())
    try:
        # Results repeat what callers typed, so they are no easier to read than their sources.
        with as_private_as(*filter(Path.is_file, paths)):
            outcome = args.run(args)
    except (DialgymError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        cause = f"{error.filename}: {error.strerror}" if named else error  # type: ignore[union-attr]
        print(f"dialgym: error: {cause}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("dialgym: interrupted", file=sys.stderr)
        return 130
    finally:
        NOTES.removeHandler(notes)
    text = outcome.text
    if args.json:
        fields = {**outcome.fields, "notes": notes.printed} if notes.printed else outcome.fields
        text = msgspec.json.encode(fields, enc_hook=lambda array: array.tolist()).decode()
    try:
        print(text, end="\n" if text else "", flush=True)
    except BrokenPipeError:  # As after `| head`. Python would flush, and fail, again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return int(outcome.status)
