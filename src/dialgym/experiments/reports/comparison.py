"""`compare`: run a grid, and report its means, paired differences and learning curves."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from dialgym.arrays import Floats
from dialgym.errors import DialgymError
from dialgym.experiments.axes import Grid
from dialgym.experiments.grid import Runner, column, grouped
from dialgym.experiments.reports.plots import band, forest, line_style
from dialgym.experiments.reports.publishing import check_resumable, publish, settings_of
from dialgym.experiments.reports.report import Report, flatten
from dialgym.experiments.run.spec import Curve, Result
from dialgym.experiments.statistics import Estimate, mean_interval, paired
from dialgym.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OUTCOMES = ("score", "success", "turns")
_FORMATS = {"success": "z.1%", "ratings": ",.0f"}
_SIGNED = {"score": "+z.3f", "success": "+z.1%"}
_SMOOTHED_OVER = 50  # Dialogues.
# More than this cannot be read in a figure; the tables and CSV files have them all.
_MOST_ROWS, _MOST_PANELS, _MOST_LINES = 80, 12, 24


@dataclass(frozen=True)
class _Cell:
    """One combination of settings, with the finished runs of all its seeds.

    Attributes:
        method: The agent and the reward, and those of their settings that vary in the grid.
        condition: The other settings that vary.
    """

    method: dict[str, Any]
    condition: dict[str, Any]
    results: list[Result]

    def estimate(self, outcome: str) -> Estimate:
        estimate = mean_interval(column(self.results, outcome))
        return estimate.as_share() if outcome == "success" else estimate

    @property
    def settings(self) -> dict[str, Any]:
        return self.method | self.condition


def compare(
    grid: Grid,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Report:
    """Run a grid and report on it; `report.fields` has the rows, and any failures.

    Args:
        out: A folder for the stored runs, the page and the CSV files. If it holds an earlier
            grid, matching runs are reused, and the earlier report moves into `earlier/`.
        workers, scheduler: As for `Runner`.
        overwrite: Replace the earlier report instead, and accept a folder with other things in it.
    """
    runner, runs = Runner(out, workers, scheduler), grid.runs()
    if runner.folder is not None:
        check_resumable(runner.folder, overwrite)
    results = runner.run(runs, keep_failures=True)
    if all(result.error is not None for result in results):
        raise DialgymError(f"every run failed: {results[0].error}")
    report = _report(grid, results)
    report.fields["reused"] = runner.reused
    if runner.folder is not None:
        publish(report, runner, msgspec.to_builtins(grid), keep_earlier=not overwrite)
    return report


def _report(grid: Grid, results: list[Result]) -> Report:
    cells, failures = _cells(results)
    judged = any(not math.isnan(result["success"]) for cell in cells for result in cell.results)
    outcomes = [outcome for outcome in _OUTCOMES if judged or outcome != "success"]
    rows = [
        cell.settings
        | {"seeds": len(cell.results)}
        | {outcome: cell.estimate(outcome) for outcome in outcomes}
        | {"ratings": float(column(cell.results, "ratings").mean())}
        for cell in cells
    ]
    differences = list(_differences(cells, outcomes[:-1]))
    envs = ", ".join(dict.fromkeys(result.run.env for result in results))
    report = Report(f"Agents and rewards on {envs}")
    report.fields = {
        "rows": list(map(flatten, rows)),
        "differences": list(map(flatten, differences)),
        "failed": failures,
        "runs": len(results),
    }
    # A setting such as a learning rate is shown as it was given.
    exact = {k: "g" for cell in cells for k, v in cell.settings.items() if isinstance(v, float)}
    caption = (
        f"True outcomes on {grid.test_dialogues:,} fresh dialogues a run: means over seeds, with "
        "95% intervals."
    )
    report.table("summary", rows, caption, exact | _FORMATS)
    if len(cells) <= _MOST_ROWS:
        draw = partial(_draw_means, cells, outcomes[:-1])
        report.figure("means", draw, "Means and intervals.", (7.5, 0.9 + 0.25 * len(cells)))
    if differences:
        report.heading("Paired differences", printed=False)
        caption = "Each row minus its baseline, seed by seed, with 95% intervals."
        report.table("differences", differences, caption, exact | _SIGNED)
    _add_curves(report, cells, outcomes[:-1])
    if failures:
        report.heading("Failed runs")
        report.table(
            "failures", failures, "These are left out above, and are tried again next time.", exact
        )
    report.heading("Time", printed=False)
    times = [c.settings | {"seconds": np.median([r.seconds for r in c.results])} for c in cells]
    report.table("", times, "Of the median run, where and when it was done.", exact, printed=False)
    return report


def _cells(results: list[Result]) -> tuple[list[_Cell], list[dict[str, Any]]]:
    """The combinations that have a finished run, and a row for each way in which any failed."""
    groups = grouped(results, lambda run: msgspec.json.encode(settings_of(run))).values()
    settings = [settings_of(group[0].run) for group in groups]
    names = dict.fromkeys(name for row in settings for name in row)
    varied = [name for name in names if len({repr(row.get(name)) for row in settings}) > 1]
    own = [name for name in varied if name.partition(".")[0] in ("agent", "reward", "choose")]
    cells, failures = [], []
    for row, group in zip(settings, groups, strict=True):
        method = {name: row.get(name) for name in ("agent", "reward", *own)}
        condition = {name: row.get(name) for name in varied if name not in own}
        cell = _Cell(method, condition, [result for result in group if result.error is None])
        if cell.results:
            cells.append(cell)
        errors = Counter(result.error for result in group if result.error is not None)
        failures += [cell.settings | {"runs": n, "error": error} for error, n in errors.items()]
    return cells, failures


def _label(settings: dict[str, Any]) -> str:
    words = [
        value if name in ("agent", "reward") else f"{name.rpartition('.')[2]}={value}"
        for name, value in settings.items()
        if value is not None
    ]
    return ", ".join(words)


def _by_condition(cells: list[_Cell]) -> dict[str, list[_Cell]]:
    groups: dict[str, list[_Cell]] = {}
    for cell in cells:
        groups.setdefault(_label(cell.condition), []).append(cell)
    return groups


def _differences(cells: list[_Cell], outcomes: list[str]) -> Iterator[dict[str, Any]]:
    """Each method against the first in the same condition; or, for one method, each condition."""
    groups = _by_condition(cells)
    alone = len(groups) == len(cells)
    for baseline, *others in [cells] if alone else groups.values():
        by_seed = {result.run.seed: result for result in baseline.results}
        for cell in others:
            ours = [result for result in cell.results if result.run.seed in by_seed]
            theirs = [by_seed[result.run.seed] for result in ours]
            gaps = {name: paired(column(ours, name), column(theirs, name)) for name in outcomes}
            name = _label(baseline.settings if alone else baseline.method)
            yield cell.settings | {"baseline": name} | gaps


def _add_curves(report: Report, cells: list[_Cell], outcomes: list[str]) -> None:
    learners = [cell for cell in cells if all(result.curve.dialogues for result in cell.results)]
    if not learners:
        return
    report.data(
        "curves",
        (
            cell.settings
            | {"seed": result.run.seed}
            | dict(zip(("trained", "score", "success", "ratings"), point, strict=True))
            for cell in learners
            for result in cell.results
            for point in zip(*msgspec.structs.astuple(result.curve), strict=True)
        ),
    )
    panels = dict(list(_by_condition(learners).items())[:_MOST_PANELS])
    if any(result["ratings"] for cell in learners for result in cell.results):
        outcomes = [*outcomes, "ratings"]
    methods = list(dict.fromkeys(_label(cell.method) for cell in learners))[:_MOST_LINES]
    report.heading("Learning curves", printed=False)
    report.figure(
        "curves",
        partial(_draw_curves, panels, methods, outcomes),
        "True outcomes of the training dialogues themselves, exploration included, over at least "
        f"the last {_SMOOTHED_OVER}, with 95% intervals over seeds. Agents that do not interact "
        "have none. All are in curves.csv.",
        (7.5, 0.4 + 2.3 * len(panels) + 0.07 * len(methods)),
    )


def _draw_means(cells: list[_Cell], outcomes: list[str], figure: "Figure") -> None:
    panels = figure.subplots(1, len(outcomes), sharey=True, squeeze=False)[0]
    for axes, outcome in zip(panels, outcomes, strict=True):
        forest(axes, {_label(cell.settings): cell.estimate(outcome) for cell in cells})
        axes.set_xlabel(outcome)


def _smoothed(curve: Curve, outcome: str) -> Floats:
    values = np.array(getattr(curve, outcome), dtype=np.float64)
    if outcome == "ratings":
        return values
    window = np.ones(math.ceil(_SMOOTHED_OVER / curve.dialogues[0]))
    totals, counts = (np.convolve(v, window)[: len(values)] for v in (values, np.ones_like(values)))
    return totals / counts


def _draw_curves(
    panels: dict[str, list[_Cell]], methods: list[str], outcomes: list[str], figure: "Figure"
) -> None:
    rows = figure.subplots(len(panels), len(outcomes), sharey="col", squeeze=False)
    legend = {}
    for row, (condition, cells) in zip(rows, panels.items(), strict=True):
        row[0].set_title(condition)
        for axes, outcome in zip(row, outcomes, strict=True):
            for cell in cells:
                if (method := _label(cell.method)) not in methods:
                    continue
                # An agent that stops by its own rule has other stretches in each seed.
                curves = [result.curve for result in cell.results]
                x = min((curve.dialogues for curve in curves), key=lambda held: held[-1])
                runs = [
                    np.interp(x, curve.dialogues, _smoothed(curve, outcome)) for curve in curves
                ]
                legend[method] = band(axes, x, runs, **line_style(methods.index(method)))
            axes.set(xlabel="dialogues", ylabel=outcome)
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3)
