"""A comparison's figures: means, a curve over each numeric axis, and learning curves."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Floats
from dialgym.experiments.reports.cells import Cell, by_condition, grouped, label
from dialgym.experiments.reports.plots import band, forest, line_style, log_axis
from dialgym.experiments.reports.report import Report
from dialgym.experiments.run.spec import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

_SMOOTHED_OVER = 50  # Dialogues.
# More than this cannot be read in a figure; the tables and CSV files have them all.
_MOST_ROWS, _MOST_PANELS, _MOST_LINES = 80, 12, 24
_NUMBERED = {"env.taste"}  # Its numbers are names, with no order.
_CONTROL_DASHES = {"unrated": "--", "shuffled": ":", "priority": "-."}

#: Plots one outcome of one method's cells, in a given style.
Plot = Callable[["Axes", list[Cell], str, dict[str, Any]], "Line2D"]


def add_means(report: Report, cells: list[Cell], outcomes: list[str]) -> None:
    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1, len(outcomes), sharey=True, squeeze=False)[0]
        for axes, outcome in zip(panels, outcomes, strict=True):
            forest(axes, {label(cell.settings): cell.estimate(outcome) for cell in cells})
            axes.set_xlabel(outcome)

    if len(cells) <= _MOST_ROWS:
        report.figure("means", draw, "Means and intervals.", (7.5, 0.9 + 0.25 * len(cells)))


def add_axis_curves(
    report: Report, cells: list[Cell], controls: list[Cell], outcomes: list[str]
) -> None:
    """A figure for each setting that takes several numbers, be it the env's or a plugin's."""
    for axis in cells[0].settings:
        values = {cell.settings[axis] for cell in cells} - {None}
        if len(values) < 2 or axis in _NUMBERED or {*map(type, values)} - {int, float}:
            continue
        panels = grouped(cells + controls, lambda cell: label(cell.condition, axis))  # noqa: B023
        draw, size = _panels(panels, outcomes, partial(_plot_over, axis, sorted(values)), axis)
        name = "by-" + re.sub(r"\W", "-", axis)
        report.figure(name, draw, f"Means against {axis}, with 95% intervals over seeds.", size)


def add_learning_curves(report: Report, cells: list[Cell], outcomes: list[str]) -> None:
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
    if any(cell.mean("ratings") for cell in learners):
        outcomes = [*outcomes, "ratings"]
    draw, size = _panels(by_condition(learners), outcomes, _plot_learning)
    caption = (
        "True outcomes of the training dialogues themselves, exploration included, over at least "
        f"the last {_SMOOTHED_OVER}, with 95% intervals over seeds. Agents that do not interact "
        "have none. All are in curves.csv."
    )
    report.heading("Learning curves", printed=False)
    report.figure("curves", draw, caption, size)


def _panels(
    panels: dict[str, list[Cell]], outcomes: list[str], plot: Plot, axis: str = ""
) -> tuple[Callable[["Figure"], None], tuple[float, float]]:
    """A drawing and its size: a row for each panel, a column an outcome, and a line a method."""
    lines = {
        title: grouped(cells, lambda cell: label(cell.method, axis))
        for title, cells in list(panels.items())[:_MOST_PANELS]
    }
    methods = list(dict.fromkeys(method for panel in lines.values() for method in panel))
    styles: dict[str, dict[str, Any]] = {}
    for number, method in enumerate(methods):
        if method in _CONTROL_DASHES:
            styles[method] = {"color": "#777777", "linestyle": _CONTROL_DASHES[method]}
        elif number < _MOST_LINES:
            styles[method] = line_style(number)

    def draw(figure: "Figure") -> None:
        rows = figure.subplots(len(lines), len(outcomes), sharey="col", squeeze=False)
        legend = {}
        for row, (title, panel) in zip(rows, lines.items(), strict=True):
            row[0].set_title(title)
            for axes, outcome in zip(row, outcomes, strict=True):
                for method in filter(panel.__contains__, styles):
                    legend[method] = plot(axes, panel[method], outcome, styles[method])
                axes.set_ylabel(outcome)
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3)

    return draw, (7.5, 0.4 + 2.3 * len(lines) + 0.07 * len(styles))


def _plot_over(
    axis: str,
    values: list[float],
    axes: "Axes",
    cells: list[Cell],
    outcome: str,
    style: dict[str, Any],
) -> "Line2D":
    points = {cell.settings[axis]: cell for cell in cells if cell.settings.get(axis) is not None}
    marker = "o" if points and "control" not in cells[0].method else ""
    points = points or dict.fromkeys(values, cells[0])  # A method without this setting is level.
    x = sorted(points)
    runs = np.full((max(len(cell.results) for cell in cells), len(x)), np.nan)
    for place, value in enumerate(x):
        results = points[value].results
        runs[: len(results), place] = [result[outcome] for result in results]
    line = band(axes, x, runs, marker=marker, **style)
    if values[0] > 0 and _unevenness(np.log(values)) < _unevenness(values) - 0.1:
        log_axis(axes, values)
    axes.set_xlabel(axis)
    return line


def _unevenness(values: ArrayLike) -> float:
    """How unequal the gaps between sorted values are, from 0 to 1."""
    gaps = np.diff(values)
    return float(np.ptp(gaps) / gaps.sum())


def _plot_learning(
    axes: "Axes", cells: list[Cell], outcome: str, style: dict[str, Any]
) -> "Line2D":
    curves = [result.curve for cell in cells for result in cell.results]
    # An agent that stops by its own rule has other stretches in each seed.
    x = min((curve.dialogues for curve in curves), key=lambda held: held[-1])
    runs = [np.interp(x, curve.dialogues, _smoothed(curve, outcome)) for curve in curves]
    axes.set_xlabel("dialogues")
    return band(axes, x, runs, **style)


def _smoothed(curve: Curve, outcome: str) -> Floats:
    values = np.array(getattr(curve, outcome), dtype=np.float64)
    if outcome == "ratings":
        return values
    window = np.ones(math.ceil(_SMOOTHED_OVER / curve.dialogues[0]))
    totals, counts = (np.convolve(v, window)[: len(values)] for v in (values, np.ones_like(values)))
    return totals / counts
