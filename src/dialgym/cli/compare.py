"""`dialgym compare`: run a grid of agents, rewards and settings, and report on it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from dialgym.cli.options import (
    ENV_OPTIONS,
    Outcome,
    add_out,
    count,
    env_settings,
    flag,
    given,
    names,
)
from dialgym.cli.run_options import (
    RUN_OPTIONS,
    add_set,
    add_test_dialogues,
    add_workers,
    several,
    value,
)
from dialgym.errors import DialgymError, check_choice

if TYPE_CHECKING:
    from dialgym.experiments.reports.report import Report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Separate several values of an option by commas: each is an axis of the grid."
    parser.add_argument("env", metavar="ENV", help="an env's id, or a TOML file with the grid")
    add_grid_options(parser, seeds=10)
    parser.add_argument(
        "--controls",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="also run unrated, shuffled and priority, wherever they make sense (default: yes)",
    )
    add_out(parser, "DIR", "a folder for the report; runs stored there earlier are reused")
    group = parser.add_argument_group("environment settings")
    for name, settings in ENV_OPTIONS.items():
        group.add_argument(flag(name), **_as_axis(settings))


def add_grid_options(parser: argparse.ArgumentParser, seeds: int, rewards: str = "") -> None:
    """The options that `suite` has too. The arguments are for their help alone."""
    parser.add_argument(
        "--agents", "--agent", type=names, metavar="A,B", help="see dialgym list; or module:Name"
    )
    parser.add_argument(
        "--rewards",
        "--reward",
        type=names,
        metavar="R,S",
        help=f"names, or fitted rewards{rewards}",
    )
    parser.add_argument("--seeds", type=count, metavar="N", help=f"default: {seeds}")
    parser.add_argument("--seed", type=count, help="the first of them (default: 0)")
    for name, settings in RUN_OPTIONS.items():
        flags = ["--raters", "--rater"] if name == "rater" else [f"--{name}"]
        parser.add_argument(*flags, **_as_axis(settings))
    add_test_dialogues(parser)
    add_set(parser, "for the env, or a plugin by its name: env.masks=true,false or ppo.gamma=0.9,1")
    add_workers(parser)


def _as_axis(settings: dict[str, Any]) -> dict[str, Any]:
    if "action" in settings:
        return settings
    return settings | {"type": several(settings.get("type", str))}


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.axes import Grid, read_grid
    from dialgym.experiments.reports.comparison import compare

    in_file = args.env.lower().endswith(".toml")
    grid: dict[str, Any] = read_grid(args.env) if in_file else {"env": names(args.env)}
    grid.setdefault("env_settings", {}).update(env_settings(args))
    where = args.out, args.workers, args.scheduler, args.overwrite
    return outcome_of(compare(Grid.of(with_options(grid, args)), *where, args.controls), args.out)


def with_options(grid: dict[str, Any], args: argparse.Namespace) -> dict[str, Any]:
    """A grid's settings, with those that `add_grid_options` has read put over them."""
    options = ["raters" if name == "rater" else name for name in RUN_OPTIONS]
    grid |= given(args, "agents", "rewards", "seeds", "seed", "test_dialogues", *options)
    for needed in ("agents", "rewards"):
        if needed not in grid:
            raise DialgymError(f"name the {needed} to compare with --{needed} (see dialgym list)")
    for owner, name, text in args.set:
        for settings in _settings_of(owner, grid):
            settings[name] = _values(text)
    return grid


def outcome_of(report: "Report", out: Path | None) -> Outcome:
    from dialgym.experiments.reports.report import PAGE

    fields, where = report.fields, "Add --out DIR to keep the runs, and to write a report."
    if out is not None:
        where = f"{fields['reused']:,} of {fields['runs']:,} runs reused. See {out / PAGE}"
    return Outcome(fields, f"{report}\n\n{where}", status=bool(fields["failed"]))


def _settings_of(owner: str, grid: dict[str, Any]) -> list[dict[str, Any]]:
    """The tables that `--set OWNER...` writes to: `agent` and `reward` mean every one."""
    owners = {"env": [grid["env_settings"]]}
    for kind in ("agent", "reward"):
        listed, tables = grid[f"{kind}s"], grid.setdefault(f"{kind}_settings", {})
        members = [listed] if isinstance(listed, str) else listed
        owners |= {name: [tables.setdefault(name, {})] for name in members}
        owners[kind] = [tables[name] for name in members]
    check_choice("owner in --set", owner, owners)
    return owners[owner]


def _values(text: str) -> list[Any]:
    try:
        return msgspec.json.decode(f"[{text}]", type=list[Any])
    except msgspec.DecodeError:
        return several(value)(text)
