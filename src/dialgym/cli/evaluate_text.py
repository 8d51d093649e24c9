"""`dialgym evaluate ENV`: score a function or an endpoint on a text environment."""

import argparse
import re
from pathlib import Path
from typing import Any

from dialgym.cli.options import Outcome, count, env_settings, flag, given
from dialgym.cli.run_options import add_set, value
from dialgym.errors import DialgymError, check_choice

_OF_ENDPOINTS: dict[str, dict[str, Any]] = {
    "url": {"help": "an OpenAI-compatible endpoint, such as http://localhost:8000/v1"},
    "model": {"metavar": "NAME", "help": "the endpoint's name for the model"},
    "key_env": {
        "metavar": "VARIABLE",
        "help": "the environment variable that holds the endpoint's key (default: OPENAI_API_KEY "
        "for api.openai.com, and no key for any other server)",
    },
}
_OF_TRIALS: dict[str, dict[str, Any]] = {
    "split": {"metavar": "NAME", "help": "the wordings and goals: 'test' (default) or 'train'"},
    "trials": {"type": count, "metavar": "K", "help": "dialogues with each caller, for pass^k"},
    "parallel": {
        "type": count,
        "metavar": "N",
        "help": "dialogues at a time (default: 8 for an endpoint, 1 for a function)",
    },
    "timeout": {"type": float, "metavar": "SECONDS", "help": "for each reply (default: 120)"},
    "retries": {"type": count, "metavar": "N", "help": "for each reply (default: 3)"},
    "out": {"type": Path, "metavar": "DIR", "help": "a folder for the report and the transcripts"},
    "overwrite": {"action": "store_true", "default": None, "help": "replace earlier results"},
}
_INTERRUPTED = 130


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("on a text environment")
    for name, settings in (_OF_ENDPOINTS | _OF_TRIALS).items():
        group.add_argument(flag(name), **settings)
    add_set(group, "such as request.temperature=0, or env.typos=0.2")


def is_meant(args: argparse.Namespace) -> bool:
    """Whether the arguments name a text environment, and not a saved run."""
    options = [*given(args, *_OF_ENDPOINTS, *_OF_TRIALS), *["set"] * bool(args.set)]
    if re.search(r"Text-v\d+$", str(args.folder)):
        return bool(options) or not args.folder.is_dir()
    if options and args.folder.is_dir():
        raise DialgymError(f"{flag(options[0])} is for a text environment, and not a saved run")
    return bool(options)


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.reports.report import PAGE
    from dialgym.experiments.text.asking import NoReplyError
    from dialgym.experiments.text.evaluation import evaluate_text
    from dialgym.experiments.text.report import TRANSCRIPTS, text_report

    if args.env:
        raise DialgymError(f"--env is for a saved run: {args.folder} is the environment here")
    assigned: dict[str, dict[str, Any]] = {"request": {}, "env": {}}
    for owner, name, text in args.set:
        check_choice("owner of a setting", owner, assigned)
        assigned[owner][name] = value(text)
    options = env_settings(args) | assigned["env"] | given(args, "dialogues", "seed", *_OF_TRIALS)
    try:
        result = evaluate_text(_agent(args, assigned["request"]), str(args.folder), **options)
        status = int(bool(result.unfinished))
    except (NoReplyError, KeyboardInterrupt) as stop:
        if not getattr(getattr(stop, "evaluation", None), "finished", None):
            raise
        result = vars(stop)["evaluation"]
        status = _INTERRUPTED if isinstance(stop, KeyboardInterrupt) else 1
    report = text_report(result)
    where = "To keep the transcripts, and read those that failed, add --out DIR"
    if args.out:
        where = f"See {args.out / PAGE} and {args.out / TRANSCRIPTS}"
    return Outcome(report.fields, f"{report}\n\n{where}", status)


def _agent(args: argparse.Namespace, parameters: dict[str, Any]) -> Any:
    from dialgym.experiments.text.endpoint import Endpoint
    from dialgym.registry import import_named, names_a_module

    if args.url and args.model and not args.agent:
        settings = given(args, "key_env", "timeout")
        return Endpoint(args.url, args.model, parameters=parameters, **settings)
    if given(args, *_OF_ENDPOINTS) or parameters or not names_a_module(args.agent or ""):
        raise DialgymError(
            "name either an endpoint, with --url and --model, or a function of messages and "
            "tools, with --agent module:function"
        )
    found = import_named("agent", args.agent)
    return found() if isinstance(found, type) else found
