"""A comparison's figures: means, a curve over each numeric axis, and learning curves."""

import math
import re
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Floats
from dialgym.experiments.reports.cells import Cell, by_condition, grouped, in_words, label, possible
from dialgym.experiments.reports.plots import (
    PHONE,
    Drawing,
    band,
    forest,
    legend,
    line_style,
    log_axis,
    panels,
    percent,
    wrapped,
)
from dialgym.experiments.reports.report import Report
from dialgym.experiments.run.spec import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

_SMOOTHED_OVER = 50  # Dialogues.
# More than this cannot be read in a figure; the tables and CSV files have them all.
_MOST_ROWS, _MOST_GROUPS, _MOST_LINES = 80, 12, 24
_NUMBERED = {"env.taste"}  # Its numbers are names, with no order.
_CONTROL_DASHES = {"unrated": "--", "shuffled": ":", "priority": "-."}

#: Plots one outcome of one method's cells, in a given style.
Plot = Callable[["Axes", list[Cell], str, dict[str, Any]], "Line2D"]


def add_means(report: Report, cells: list[Cell], outcomes: list[str]) -> None:
    def draw(figure: "Figure") -> None:
        row = panels(figure, len(outcomes), len(outcomes), sharey=True)
        for axes, outcome in zip(row, outcomes, strict=True):
            forest(axes, {label(cell.settings): cell.estimate(outcome) for cell in cells})
            _name(axes.xaxis, outcome)

    if len(cells) <= _MOST_ROWS:
        caption = "Each dot is a mean, and its line is the 95% interval. Further right is better."
        report.figure("means", draw, caption, title="The methods side by side")


def _name(axis: "Axis", outcome: str) -> None:
    axis.set_label_text(in_words(outcome))
    if outcome == "success":
        percent(axis)


def add_axis_curves(
    report: Report, cells: list[Cell], controls: list[Cell], outcomes: list[str]
) -> None:
    """A figure for each setting that takes several numbers, be it the env's or a plugin's."""
    for axis in cells[0].settings:
        values = {cell.settings[axis] for cell in cells} - {None}
        if len(values) < 2 or axis in _NUMBERED or {*map(type, values)} - {int, float}:
            continue
        groups = grouped(cells + controls, lambda cell: label(cell.condition, axis))  # noqa: B023
        draw = _drawing(groups, outcomes, partial(_plot_over, axis, sorted(values)), axis)
        caption = "Each line is a method's mean over the seeds, and its band is the 95% interval."
        caption += " The grey lines are the controls." if controls else ""
        title = f"The effect of {in_words(axis)}"
        report.figure("by-" + re.sub(r"\W", "-", axis), draw, caption, title=title)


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
    caption = (
        "How well the training dialogues themselves went, exploration included. Each point "
        f"averages at least the last {_SMOOTHED_OVER}, and bands are 95% intervals over the seeds. "
        "Agents that learn from a fixed corpus have no curve."
    )
    draw = _drawing(by_condition(learners), outcomes, _plot_learning)
    report.figure("curves", draw, caption, title="Learning curves")


def _drawing(
    groups: dict[str, list[Cell]], outcomes: list[str], plot: Plot, axis: str = ""
) -> Drawing:
    """A row of panels for each group, a column for each outcome, and a line for each method."""
    lines = {
        title: grouped(cells, lambda cell: label(cell.method, axis))
        for title, cells in list(groups.items())[:_MOST_GROUPS]
    }
    methods = list(dict.fromkeys(method for panel in lines.values() for method in panel))
    styles: dict[str, dict[str, Any]] = {}
    for number, method in enumerate(methods):
        if method in _CONTROL_DASHES:
            styles[method] = {"color": "#777777", "linestyle": _CONTROL_DASHES[method]}
        elif number < _MOST_LINES:
            styles[method] = line_style(number)

    def draw(figure: "Figure") -> None:
        grid = panels(figure, len(lines) * len(outcomes), len(outcomes), height=2.5)
        drawn = {}
        for place, (title, outcome) in enumerate(product(lines, outcomes)):
            axes, column = grid[place], place % len(outcomes)
            if place != column:
                axes.sharey(grid[column])
            if not column:
                axes.set_title(wrapped(title, PHONE - 1))
            for method in filter(lines[title].__contains__, styles):
                drawn[method] = plot(axes, lines[title][method], outcome, styles[method])
            _name(axes.yaxis, outcome)
        legend(figure, drawn)

    return draw


def _plot_over(
    axis: str,
    values: list[float],
    axes: "Axes",
    cells: list[Cell],
    outcome: str,
    style: dict[str, Any],
) -> "Line2D":
    points = {cell.settings[axis]: cell for cell in cells if cell.settings.get(axis) is not None}
    control = "control" in cells[0].method
    marker = "o" if points and not control else ""
    points = points or dict.fromkeys(values, cells[0])  # A method without this setting is level.
    x = sorted(points)
    runs = np.full((max(len(cell.results) for cell in cells), len(x)), np.nan)
    for place, value in enumerate(x):
        results = points[value].results
        runs[: len(results), place] = [result[outcome] for result in results]
    if control:  # Its band would hide the methods'.
        runs = np.nanmean(runs, axis=0, keepdims=True)
    line = band(axes, x, runs, possible(outcome), marker=marker, **style)
    if values[0] > 0 and _unevenness(np.log(values)) < _unevenness(values) - 0.1:
        log_axis(axes, values)
    axes.set_xlabel(in_words(axis))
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
    axes.set_xlabel("training dialogues")
    return band(axes, x, runs, possible(outcome), **style)


def _smoothed(curve: Curve, outcome: str) -> Floats:
    values = np.array(getattr(curve, outcome), dtype=np.float64)
    if outcome == "ratings":
        return values
    window = np.ones(math.ceil(_SMOOTHED_OVER / curve.dialogues[0]))
    totals, counts = (np.convolve(v, window)[: len(values)] for v in (values, np.ones_like(values)))
    return totals / counts
