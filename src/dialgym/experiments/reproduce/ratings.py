"""The benchmark's report: the value of ratings against their number, off-line and on-line."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from dialgym.corpus.dstc2 import read_dstc2
from dialgym.envs.logs import track
from dialgym.experiments.grid import Runner
from dialgym.experiments.reports import plots
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row, flatten
from dialgym.experiments.reproduce import ratings_checks as checks
from dialgym.experiments.reproduce.benchmark import (
    OWN,
    PANELS,
    PUBLISHED,
    Method,
    Panel,
    Scores,
    measure,
)
from dialgym.experiments.reproduce.results import add_table
from dialgym.experiments.run.spec import Plugin
from dialgym.experiments.statistics import paired, paired_ratio
from dialgym.files import PathLike
from dialgym.simulation.tastes import is_novel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SEEDS = max(panel.tastes for panel in PANELS.values())

_FEW, _MANY = 100, 400
# For each panel of the small run: its tastes, and its methods.
_SMALL = {
    "towninfo": (30, ["bayesian", "distance", "paradise"]),
    "restaurants": (9, ["bayesian", "distance"]),
    "online": (9, ["frugal", "subjective"]),
}
_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY, _BLACK, _GREY = plots.COLOURS
# The methods that are drawn, beside a third party's. Ours are blue.
_COLOURS = {
    "bayesian": _BLUE,
    "bayesian, random picks": _SKY,
    **dict(zip(PUBLISHED, (_GREY, _ORANGE, _RED, _GREEN, _PINK), strict=True)),
    "frugal": _BLUE,
    "frugal, lenient rater": _SKY,
    **{"gp": _RED, "subjective": _ORANGE, "agreed": _GREY},
}
_LOWEST = -1.0
_LEVELS = {-1: "−1", -0.5: "−0.5", 0: "0: no\nratings", 0.5: "0.5", 1: "1: true\nreward"}


def reproduce(
    runner: Runner,
    seeds: range,
    rewards: Sequence[Plugin] = (),
    small: bool = False,
    dstc2: PathLike | None = None,
) -> Report:
    """Run the benchmark.

    Args:
        rewards: Further rewards to join it.
        small: Run a few tastes and rewards, and none of the checks that need runs of their own.
        dstc2: DSTC2's path, to try choosing on its real ratings too.
    """
    logs = None if dstc2 is None else track(read_dstc2(dstc2))
    chosen = map(_small, _SMALL) if small else PANELS.values()
    panels = [measure(runner, panel.joined_by(rewards), seeds) for panel in chosen]
    report = report_on(panels)
    if small:
        words = "So few tastes give wide intervals. Next, run the whole benchmark:"
        report.next_step(words, "reproduce", "ratings", "--out", "benchmark")
    else:
        words = "Next, put a reward of your own beside these:"
        report.next_step(words, "reproduce", "ratings", "--small", "--rewards", "YOUR_REWARD")
        checks.add_soundness(report, runner, panels, seeds)
        checks.add_safety(report, runner, seeds)
    if logs is not None:
        checks.add_real_ratings(report, logs, seeds)
    return report


def _small(name: str) -> Panel:
    tastes, names = _SMALL[name]
    panel = PANELS[name].only(names, [25, _FEW])
    return replace(panel, tastes=tastes, methods=[*panel.methods, panel.methods[0].shuffled()])


def report_on(panels: Sequence[Scores]) -> Report:
    """The conclusion, the figure and the tables of any panels."""
    report = Report("The value of ratings", {"rows": []})
    report.verdict("\n".join(map(_conclusion, panels)))
    report.text(
        "Each run has a hidden taste, which only its ratings reveal. A value of 0 is the score of "
        "the better control, which reads no rating, and 1 is that of the same learner on the "
        "taste's true reward. Brackets hold 95% intervals over tastes. Accuracy is the reward's "
        "correlation with the true score, on the trained policy's own dialogues."
    )
    caption = f"Bands are our rewards' 95% intervals. A triangle is a value below {_LOWEST:.0f}."
    report.figure(
        "ratings", partial(_draw, panels), caption, title="Value by the number of ratings"
    )
    for scores in panels:
        panel, rows = scores.panel, scores.rows()
        learning = "on-line" if panel.dialogues else "off-line"
        report.fields["rows"] += [
            {"task": panel.env, "learning": learning} | flatten(row) for row in rows
        ]
        report.heading(panel.title)
        report.table(
            "",
            [row for row in rows if row["ratings"]],
            f"The learner is {panel.agent}, on {len(scores(scores.control))} tastes. The rater is "
            f"noisy unless it says otherwise. The better control is {scores.control}.",
            dict.fromkeys(("value", "score", "accuracy"), "z.2f")
            | {"success": ".0%", "asked": ".0f"},
            controls=[row for row in rows if not row["ratings"]],
            title="How each reward did",
        )
    report.data("values", report.fields["rows"])
    _add_novel_tastes(report, panels)
    _add_steps(report, panels)
    _add_shortfalls(report, panels)
    return report


def _conclusion(scores: Scores) -> str:
    ours = scores.panel.methods[0]
    ratings = _FEW if _FEW in ours.budgets else max(ours.budgets)
    words = (
        f"{scores.panel.title}: {ratings} noisy ratings give {ours.name} "
        f"{scores.value(ours.name, ratings):z.0%} of what the true reward gains over no ratings."
    )
    rivals = [
        (method.name, budget)
        for method in scores.panel.methods
        for budget in method.budgets
        if method.reward != ours.reward and not method.variant
    ]
    if rivals:
        name, budget = max(rivals, key=lambda cell: float(scores(*cell).mean()))
        value = scores.value(name, budget).mean
        words += f" Its best rival is {name}, which gains {value:z.0%} with {budget} ratings."
    return words


def _add_novel_tastes(report: Report, panels: Sequence[Scores]) -> None:
    rows: list[Row] = []
    for scores in panels:
        novel, familiar = scores.among(is_novel), scores.among(lambda taste: not is_novel(taste))
        ours = scores.panel.methods[0]
        for ratings in ours.budgets if len(novel(OWN)) and len(familiar(OWN)) else ():
            rows.append(
                {"task": scores.panel.title, "reward": ours.name, "ratings": ratings}
                | {"familiar": familiar.value(ours.name, ratings)}
                | {"novel": novel.value(ours.name, ratings)}
            )
    if rows:
        report.heading("Raters who mind something new")
        caption = (
            "The value on tastes like those that the prior was fitted to, and on the third that "
            "also mind a thing that no outcome measures. Only the remainder can learn that."
        )
        add_table(
            report,
            "novel",
            rows,
            caption,
            dict.fromkeys(("familiar", "novel"), "z.2f"),
            title="Value on familiar and novel tastes",
        )


def _add_steps(report: Report, panels: Sequence[Scores]) -> None:
    rows: list[Row] = []
    for scores in panels:
        ours = [m for m in scores.panel.methods if m.reward == scores.panel.methods[0].reward]
        for method in ours:
            for fewer, more in pairwise(method.budgets):
                sides = scores(method.name, more), scores(method.name, fewer)
                rows.append(
                    {"task": scores.panel.title, "reward": method.name, "from": fewer, "to": more}
                    | {"gain": scores.gain(*sides), "hurts": bool(paired(*sides).high < 0)}
                )
    report.heading("Do more ratings ever hurt?")
    caption = "The gain in value, paired by taste. A step hurts if it clearly lowers the score."
    add_table(report, "steps", rows, caption, {"gain": "z.2f"}, title="The gain from more ratings")


def _add_shortfalls(report: Report, panels: Sequence[Scores]) -> None:
    rows: list[Row] = []
    for scores in panels:
        ours = scores.panel.methods[0].name
        published = {n: scores(n, _MANY) for n in PUBLISHED if (n, _MANY) in scores.results}
        if published and (ours, _FEW) in scores.results:
            rival = max(published, key=lambda name: float(published[name].mean()))
            own, few, many = scores(OWN), scores(ours, _FEW), published[rival]
            rows.append(
                {"task": scores.panel.title, "rival": rival}
                | {"ours": scores.gain(own, few), "theirs": scores.gain(own, many)}
                | {"ratio": paired_ratio(own - few, own - many), "lead": scores.gain(few, many)}
            )
    if rows:
        report.heading("A quarter of the ratings")
        caption = (
            f"The shortfall from a value of 1: ours with {_FEW} ratings, and that of the best "
            f"published reward with {_MANY}."
        )
        formats = dict.fromkeys(("ours", "theirs", "ratio", "lead"), "z.2f")
        add_table(report, "shortfalls", rows, caption, formats, title="What is left to learn")


def _draw(panels: Sequence[Scores], figure: "Figure") -> None:
    grid = plots.panels(figure, len(panels), 3, height=4.2, sharey=True)
    known = {method.name for panel in PANELS.values() for method in panel.methods}
    for axes, scores in zip(grid, panels, strict=True):
        methods = [
            method
            for method in scores.panel.methods
            if method.name in _COLOURS or not (method.name in known or method.variant)
        ]
        for method in methods:
            _line(axes, scores, method, ours=method is methods[0])
        for level in 0, 1:
            axes.axhline(level, color=_BLACK, linewidth=0.9, linestyle="--", zorder=1)
        plots.log_axis(axes, sorted({budget for method in methods for budget in method.budgets}))
        axes.set_title(scores.panel.title, fontweight="bold")
        axes.set_xlabel("ratings")
        axes.legend(loc="upper left", bbox_to_anchor=(0, -0.2), borderaxespad=0)
    highest = max(np.nanmax(line.get_ydata(), initial=1) for axes in grid for line in axes.lines)
    grid[0].set_yticks(list(_LEVELS), list(_LEVELS.values()))
    grid[0].set(ylabel="value of the ratings", ylim=(_LOWEST, highest + 0.25))


def _line(axes: "Axes", scores: Scores, method: Method, ours: bool) -> None:
    x, colour = np.array(method.budgets), _COLOURS.get(method.name, _BLACK)
    mean, low, high = np.transpose([scores.value(method.name, n) for n in method.budgets])
    width = 2.8 if ours else 1.3
    axes.plot(x, mean, "o-", color=colour, linewidth=width, label=method.name, zorder=2 + ours)
    below = x[mean < _LOWEST]
    axes.plot(below, [_LOWEST] * len(below), "v", color=colour, clip_on=False, in_layout=False)
    if ours:
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
