"""`compare`: run a grid, and report its winner, means, paired differences and curves."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from dialgym.errors import DialgymError
from dialgym.experiments.axes import Grid
from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.cells import (
    Cell,
    by_condition,
    cells_of,
    in_words,
    label,
    settings_of,
)
from dialgym.experiments.reports.controls import MEANINGS, once_each, run_controls
from dialgym.experiments.reports.curves import add_axis_curves, add_learning_curves, add_means
from dialgym.experiments.reports.publishing import check_resumable, publish
from dialgym.experiments.reports.report import Report, listed
from dialgym.experiments.reports.tables import P_VALUE, Row, flatten
from dialgym.experiments.reports.verdict import add_next_step, add_verdict
from dialgym.experiments.statistics import holm, paired_p_value
from dialgym.files import PathLike

_FORMATS = {"success": "z.1%", "ratings": ",.0f"}
_SIGNED = {"score": "+z.3f", "success": "+z.1%", "score_p": P_VALUE, "success_p": P_VALUE}
_HEADINGS = {"baseline": "compared with", "score_p": "p-value", "success_p": "p-value"}


def compare(
    grid: Grid,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    controls: bool = True,
) -> Report:
    """Run a grid and report on it; `report.fields` has the rows, the winners and any failures.

    Args:
        out: A folder for the stored runs, the page, the tables and the figures. If it holds an
            earlier grid, matching runs are reused, and the earlier report moves into `earlier/`.
        workers, scheduler: As for `Runner`.
        overwrite: Replace the earlier report instead, and accept a folder with other things in it.
        controls: Also run `unrated`, `shuffled` and `priority`, wherever they make sense.
    """
    runner, runs = Runner(out, workers, scheduler), grid.runs()
    if runner.folder is not None:
        check_resumable(runner.folder, overwrite)
    results = runner.run(runs, keep_failures=True)
    cells, failures = cells_of(results)
    if not cells:
        raise DialgymError(f"every run failed: {results[0].error}")
    envs = ", ".join(dict.fromkeys(run.env for run in runs))
    fields = {"failed": failures, "runs": len(runs), "reused": runner.reused}
    report = Report(f"Agents and rewards on {envs}", fields)
    # A runner of their own keeps the controls out of the grid's counts, and out of runs.csv.
    beside = run_controls(cells, Runner(out, workers, scheduler)) if controls else ([], {})
    _fill(report, cells, *beside)
    options: list[object] = [] if controls else ["--no-controls"]
    options += ["--scheduler", scheduler] if scheduler else []
    add_next_step(report, cells, grid, [*options, "--out", out or "results"])
    if runner.folder is not None:
        publish(report, runner, msgspec.to_builtins(grid), keep_earlier=not overwrite)
    return report


def _fill(report: Report, cells: list[Cell], controls: list[Cell], absent: dict[str, str]) -> None:
    judged = any(not math.isnan(cell.mean("success")) for cell in cells)
    outcomes = ["score", "success"] if judged else ["score"]
    # A setting such as a learning rate is shown as it was given.
    exact = {k: "g" for cell in cells for k, v in cell.settings.items() if isinstance(v, float)}
    headings = _HEADINGS | {name: in_words(name) for name in [*cells[0].settings, "ratings"]}
    add_verdict(report, cells, controls)
    distinct = once_each(controls)
    _add_summary(report, cells, distinct, [*outcomes, "turns"], exact | _FORMATS, headings)
    for name, error in absent.items():
        report.text(f"The control {name} cannot run here: {error}")
    add_means(report, cells + distinct, outcomes)
    add_axis_curves(report, cells, controls, outcomes)
    differences = _differences(cells, outcomes)
    report.fields["differences"] = list(map(flatten, differences))
    if differences:
        report.table(
            "differences",
            differences,
            "Each row minus what it is compared with, seed by seed, with 95% intervals. Success "
            "differs in percentage points. A p-value under 0.05 means that the gap is unlikely to "
            "be chance (a paired t test, with Holm's correction for the number of rows).",
            exact | _SIGNED,
            title="Paired differences",
            headings=headings,
        )
    add_learning_curves(report, cells, outcomes)
    add_failures(report)
    times = [c.settings | {"seconds": np.median([r.seconds for r in c.results])} for c in cells]
    caption = "How long the median run took, on the machine that did it."
    report.table("", times, caption, exact, title="Running time", headings=headings, folded=True)


def add_failures(report: Report) -> None:
    if failures := report.fields["failed"]:
        exact = {name: "g" for row in failures for name in row if isinstance(row[name], float)}
        headings = {name: in_words(name) for name in failures[0]}
        caption = "These are left out above, and are tried again next time."
        report.table("failures", failures, caption, exact, title="Failed runs", headings=headings)


def _add_summary(
    report: Report,
    cells: list[Cell],
    controls: list[Cell],
    outcomes: list[str],
    formats: dict[str, str],
    headings: Mapping[str, str | None],
) -> None:
    def row(cell: Cell) -> dict[str, Any]:
        own = settings_of(cell.results[0].run)
        return (
            {name: own.get(name) for name in cells[0].settings}
            | {"seeds": len(cell.results)}
            | {outcome: cell.estimate(outcome) for outcome in outcomes}
            | {"ratings": cell.mean("ratings")}
        )

    rows, beneath = list(map(row, cells)), [row(cell) | cell.method for cell in controls]
    report.fields |= {"rows": list(map(flatten, rows)), "controls": list(map(flatten, beneath))}
    seeds = {row["seeds"] for row in rows + beneath}
    # A column that only repeats the caption, or another column, is not shown.
    idle = {
        "seeds": len(seeds) == 1,
        "ratings": all(row["ratings"] == (row.get("rated") or 0) for row in rows + beneath),
    }
    headings = {**headings, **{name: None for name in idle if idle[name]}}
    caption = (
        f"Each trained policy held {cells[0].results[0].run.test_dialogues:,} new dialogues. The "
        "score is the task's own measure of a dialogue, and higher is better."
    )
    if max(seeds) > 1:
        over = listed([*map(str, sorted(seeds))], "or")
        caption += f" Each figure is a mean over {over} seeds, with its 95% interval in brackets."
    if shown := dict.fromkeys(cell.method["control"] for cell in controls):
        meanings = listed([f"{name} is {MEANINGS[name]}" for name in shown])
        caption += f" The last rows are controls, which a good method should beat: {meanings}."
    for control in beneath:
        if control["control"] == "shuffled":
            control["reward"] += ", shuffled"
    title = "How each method did"
    report.table(
        "summary", rows, caption, formats, controls=beneath, title=title, headings=headings
    )


def _differences(cells: list[Cell], outcomes: list[str]) -> list[Row]:
    """Each method against the first in the same condition; or, for one method, each condition."""
    groups = by_condition(cells)
    alone = len(groups) == len(cells)
    pairs = [(c, group[0]) for group in ([cells] if alone else groups.values()) for c in group[1:]]
    rows = [
        cell.settings | {"baseline": label(baseline.settings if alone else baseline.method)}
        for cell, baseline in pairs
    ]
    for outcome in outcomes:
        p_values = holm([paired_p_value(*cell.beside(other, outcome)) for cell, other in pairs])
        for row, (cell, baseline), p in zip(rows, pairs, p_values.tolist(), strict=True):
            row |= {outcome: cell.lead(baseline, outcome), f"{outcome}_p": p}
    return list(rows)
