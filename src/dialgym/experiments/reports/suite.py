"""`run_suite`: run agents on the named suite of tasks, and report them in one table."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import asdict, replace

from dialgym import SUITE
from dialgym.errors import DialgymError
from dialgym.experiments.axes import Grid
from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.cells import Cell, cells_of, grouped, label
from dialgym.experiments.reports.commands import compare_command
from dialgym.experiments.reports.comparison import add_failures
from dialgym.experiments.reports.curves import add_means
from dialgym.experiments.reports.publishing import check_resumable, publish
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import flatten
from dialgym.experiments.reports.verdict import add_suite_verdict
from dialgym.experiments.run.spec import Plugin, Result, Run
from dialgym.files import PathLike

#: One method's cell for each task that it finished; and, if that was all of them, their mean.
_Column: TypeAlias = dict[str, Cell]

_DEFAULTS: dict[str, Any] = {"rewards": "true", "seeds": 5}
_BASELINE, _MEAN = "handcrafted", "Mean"
_OUTCOMES = ("score", "success", "turns", "ratings")
_SHOWN = {"score": "±z.1f", "success": "±.0%"}


def run_suite(
    agents: Plugin | list[Plugin],
    tasks: str | Iterable[str] | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Report:
    """Train and score agents on each task in `dialgym.SUITE`, beside the handcrafted policy.

    Args:
        tasks: Only these: ids, or parts of them in any letter case, such as "hotels".
        out, workers, scheduler, overwrite: As for `compare`.
        settings: Other fields of `Grid`. By default there are five seeds, and the true reward.
    """
    ids = _chosen(SUITE if tasks is None else tasks)
    grid = Grid.of(asdict(Grid(ids, agents, **_DEFAULTS | settings)))
    for name in grid.env_settings.keys() - {"taste"}:
        raise DialgymError(f"the suite's tasks are fixed: to change {name}, use dialgym compare")
    if isinstance(taste := grid.env_settings.get("taste"), list) and len(taste) > 1:
        raise DialgymError("scores under different tastes cannot be compared: give one taste")
    runner, runs = Runner(out, workers, scheduler), grid.runs()
    if runner.folder is not None:
        check_resumable(runner.folder, overwrite)
    results = runner.run([*runs, *_baselines(runs)], keep_failures=True)
    asked, added = results[: len(runs)], results[len(runs) :]
    cells, failures = cells_of(asked)
    if not cells:
        raise DialgymError(f"every run failed: {results[0].error}")
    fields = {"failed": failures, "runs": len(results), "reused": runner.reused}
    report = Report("Agents on the suite", fields)
    columns = _columns(cells_of(added)[0], ids) | _columns(cells, ids)
    _add_table(report, grid, ids, columns)
    _add_findings(report, grid, ids, columns)
    add_failures(report)
    if runner.folder is not None:
        publish(report, runner, msgspec.to_builtins(grid), keep_earlier=not overwrite)
    return report


def _chosen(tasks: str | Iterable[str]) -> list[str]:
    found = set()
    for part in [tasks] if isinstance(tasks, str) else tasks:
        if not (matches := {task for task in SUITE if part.lower() in task.lower()}):
            raise DialgymError(f"no task of the suite has {part!r} in its id: see dialgym list")
        found |= matches
    if not found:
        raise DialgymError("name at least one task, or leave out --tasks to run them all")
    return [task for task in SUITE if task in found]


def _baselines(runs: list[Run]) -> list[Run]:
    """The handcrafted policy on the same test callers, unless it is among the runs already."""
    if any(run.agent == _BASELINE for run in runs):
        return []
    same: dict[str, Any] = {n: getattr(runs[0], n) for n in ("test_dialogues", "env_settings")}
    tests = dict.fromkeys((run.env, run.seed) for run in runs)
    return [Run(env, _BASELINE, "true", seed, **same) for env, seed in tests]


def _columns(cells: list[Cell], ids: list[str]) -> dict[str, _Column]:
    """Each method's, under a name such as `lspi`, or `lspi, bayesian, rated=50`."""

    def method(cell: Cell) -> dict[str, Any]:
        usual = {"env"} | ({"reward"} if cell.method["reward"] == "true" else set())
        return {name: value for name, value in cell.settings.items() if name not in usual}

    columns = {}
    for name, own in grouped(cells, lambda cell: label(method(cell))).items():
        by_seed = grouped((r for cell in own for r in cell.results), lambda r: r.run.seed)
        # A mean that left out a failed task could not be compared with the others.
        means = [_mean(results) for results in by_seed.values() if len(results) == len(ids)]
        columns[name] = {cell.results[0].run.env: cell for cell in own}
        columns[name] |= {_MEAN: Cell(method(own[0]), {}, means)} if means else {}
    return columns


def _mean(results: list[Result]) -> Result:
    return Result(results[0].run, {name: fmean(r[name] for r in results) for name in _OUTCOMES})


def _add_table(report: Report, grid: Grid, ids: list[str], columns: dict[str, _Column]) -> None:
    tasks = [*ids, _MEAN] if len(ids) > 1 else ids
    found = [
        {"task": task, "method": name, "seeds": len(column[task].results)}
        | {outcome: column[task].estimate(outcome) for outcome in _OUTCOMES}
        for task in tasks
        for name, column in columns.items()
        if task in column
    ]
    report.fields["rows"] = list(map(flatten, found))
    report.data("summary", found)
    keys = {f"{name} {outcome}": (name, outcome) for name in columns for outcome in _SHOWN}
    rows = [
        {"task": task}
        | {
            key: columns[name][task].estimate(outcome) if task in columns[name] else None
            for key, (name, outcome) in keys.items()
        }
        for task in tasks
    ]
    caption = (
        "Under each agent's name is its score, where higher is better, and beside that its success "
        f"rate. Each trained policy held {grid.test_dialogues:,} new dialogues."
    )
    if grid.seeds > 1:
        caption += f" Each figure is a mean over {grid.seeds} seeds, ± half its 95% interval."
    report.table(
        "suite",
        rows,
        caption,
        {key: _SHOWN[outcome] for key, (_, outcome) in keys.items()},
        title="How each agent did on each task",
        headings={key: name if kind == "score" else kind for key, (name, kind) in keys.items()},
    )


def _add_findings(report: Report, grid: Grid, ids: list[str], columns: dict[str, _Column]) -> None:
    means = [column[_MEAN] for column in columns.values() if _MEAN in column]
    baseline = next((c for name, c in columns.items() if name.split(",")[0] == _BASELINE), {})
    pairs = {
        name: [
            (column[task], baseline[task]) for task in ids if task in column and task in baseline
        ]
        for name, column in columns.items()
        if column is not baseline
    }
    add_suite_verdict(report, means, len(ids), _BASELINE, pairs)
    if means:
        add_means(report, means, list(_SHOWN))
    leads = [
        {cell.results[0].run.env: cell.lead(other, "score").mean for cell, other in own}
        for own in pairs.values()
        if own
    ]
    if leads:
        best = max(leads, key=lambda own: fmean(own.values()))
        task = min(best, key=best.__getitem__)
        words = f"Next, see the learning curves on a task where {_BASELINE} is hard to beat:"
        report.next_step(words, *compare_command(replace(grid, env=task)), "--out", task)
