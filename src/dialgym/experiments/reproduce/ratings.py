"""Policy quality against ratings spent, for every method, off-line and on-line."""

from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from dialgym.arrays import Floats
from dialgym.experiments.grid import Runner, column, grouped
from dialgym.experiments.reports.plots import COLOURS, band, log_axis
from dialgym.experiments.reports.report import Report, flatten
from dialgym.experiments.reproduce import active, ratings_checks
from dialgym.experiments.reproduce.ratings_tasks import (
    CHOSEN,
    CLASSIC,
    NEUTRAL_CHOSEN,
    NEUTRAL_RANDOM,
    RANDOM,
    Cell,
    Task,
    best_classic,
)
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.statistics import bootstrap, paired
from dialgym.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SEEDS = 100

_SLOW_SEEDS = 30
_BUDGETS, _FEW, _MANY = (25, 50, 100, 200, 400), 100, 400
_OFFLINE = (CHOSEN, RANDOM, NEUTRAL_CHOSEN, "paradise", "preference", *CLASSIC)
# `true` and `rnn` ask nobody, and the budget ends the training of `subjective` and `agreed`.
_ONLINE: dict[str, tuple[int | None, ...]] = {
    "frugal": (10, 25, 50, None),
    "gp": (25, 100, None),
    "subjective": (25, 50, 150, 400, 850),
    "agreed": (25, 50, 150, 400, 850),
    "true": (None,),
    "rnn": (None,),
}
_NEED_TORCH = ("gp", "rnn")
_BLUE, _RED, _GREEN, _PINK, _ORANGE, _SKY, _BLACK, _GREY = COLOURS
_LOOKS: dict[str, dict[str, Any]] = {
    CHOSEN: {"color": _BLUE, "linewidth": 2.6},
    RANDOM: {"color": _SKY, "linewidth": 2.0},
    NEUTRAL_CHOSEN: {"color": _BLUE, "linestyle": "--", "linewidth": 1.2},
    "paradise": {"color": _GREEN},
    "preference": {"color": _PINK},
    "distance": {"color": _RED},
    "shaping": {"color": _ORANGE},
    "sparse": {"color": _GREY},
    "frugal": {"color": _BLUE, "linewidth": 2.6},
    "gp": {"color": _RED},
    "subjective": {"color": _ORANGE},
    "agreed": {"color": _GREY},
    "true": {"color": _BLACK, "linestyle": "--", "linewidth": 1},
    "rnn": {"color": _GREEN, "linestyle": ":", "linewidth": 1.2},
}

Curves = Mapping[str, list[list[Result]]]


def reproduce(runner: Runner, seeds: range, dstc2: PathLike | None = None) -> Report:
    """Run the experiment; with DSTC2's path, try choosing on its real ratings too."""
    report, slow = Report("A better policy from fewer ratings"), seeds[:_SLOW_SEEDS]
    logs = None if dstc2 is None else ratings_checks.real_logs(dstc2)
    cells = [(method, rated) for method in _OFFLINE for rated in _BUDGETS]
    cells += [(NEUTRAL_RANDOM, rated) for rated in (_FEW, _MANY)]
    regrets, curves = Task().regrets(runner, cells, seeds), _online_curves(runner, slow)
    caption = (
        f"Policy quality against ratings spent: means over {len(seeds)} seeds off-line and "
        f"{len(slow)} on-line, with 95% intervals."
    )
    report.figure("ratings", partial(_draw, regrets, curves), caption, (9.6, 4.3))
    _report_offline(report, regrets)
    _report_online(report, curves)
    ratings_checks.report_other_tasks(report, runner, seeds, slow)
    ratings_checks.report_rater_panel(report, runner, slow)
    ratings_checks.report_summary(report, runner, slow)
    ratings_checks.report_long_training(report, runner, seeds, logs)
    if logs is not None:
        ratings_checks.report_real_ratings(report, logs, seeds)
    return report


def _online_curves(runner: Runner, seeds: range) -> Curves:
    """For each reward and budget, every seed's result."""
    names = [name for name in _ONLINE if name not in _NEED_TORCH or find_spec("torch")]
    runs = [
        Run(active.ENV, "gp-sarsa", name, seed, active.DIALOGUES, rated, "noisy")
        for seed in seeds
        for name in names
        for rated in _ONLINE[name]
    ]
    groups = grouped(runner.run(runs), lambda run: (run.reward, run.rated))
    return {name: [groups[name, rated] for rated in _ONLINE[name]] for name in names}


def _report_offline(report: Report, regrets: Mapping[Cell, Floats]) -> None:
    estimates = {cell: bootstrap(values) for cell, values in regrets.items()}
    rows = [{"reward": m, "ratings": n, "regret": found} for (m, n), found in estimates.items()]
    report.fields["rows"] = [flatten(row) for row in rows]
    report.data("offline", rows)
    report.heading("Off-line: TownInfo, LSPI, 2,300 dialogues")
    wide = [
        {"reward": name} | {str(n): estimates.get((name, n)) for n in (_BUDGETS[0], _FEW, _MANY)}
        for name in dict.fromkeys(name for name, _ in regrets)
    ]
    caption = (
        "Regret, the score lost against the best policy on the counts, by number of ratings. "
        "Neutral is the prior of Bayesian(cautious=False)."
    )
    report.table("", wide, caption)
    rival = best_classic(regrets, _MANY)
    lead = paired(regrets[rival, _MANY], regrets[CHOSEN, _FEW])
    report.fields["headline"] = {"rival": rival} | flatten({"lead": lead})
    report.text(
        f"With {_FEW} ratings, bayesian's regret is {estimates[CHOSEN, _FEW]}. With {_MANY}, "
        f"that of {rival}, the best of the paper's three, is {estimates[rival, _MANY]}: "
        f"higher by {lead}."
    )


def _report_online(report: Report, curves: Curves) -> None:
    rows = [
        {
            "reward": name,
            "budget": results[0].run.rated,
            "ratings": float(column(results, "ratings").mean()),
            "success": bootstrap(column(results, "success")),
            "score": bootstrap(column(results, "score")),
        }
        for name, curve in curves.items()
        for results in curve
    ]
    report.fields["online"] = [flatten(row) for row in rows]
    report.heading(f"On-line: Restaurants, GP-SARSA, {active.DIALOGUES} dialogues, noisy rater")
    caption = "The trained policy on fresh dialogues. Subjective and agreed stop with their budget."
    report.table("online", rows, caption, {"ratings": ".0f", "success": ".1%", "score": ".1f"})
    if missing := [name for name in _ONLINE if name not in curves]:
        report.text(f"Left out, as torch is not installed: {', '.join(missing)}.")


def _draw(regrets: Mapping[Cell, Floats], curves: Curves, figure: "Figure") -> None:
    offline, online = figure.subplots(1, 2)
    for name in _OFFLINE:
        runs = np.column_stack([regrets[name, rated] for rated in _BUDGETS])
        _line(offline, name, _BUDGETS, runs)
    offline.set_title("From logs: TownInfo, LSPI, 2,300 dialogues", fontweight="bold")
    offline.set_ylabel("score lost against the best policy")
    offline.set_ylim(0.25, -0.01)  # Upside down, so that better is up in both panels.
    log_axis(offline, _BUDGETS)
    for name, curve in curves.items():
        spent = [column(results, "ratings").mean() for results in curve]
        runs = 100 * np.column_stack([column(results, "success") for results in curve])
        if any(spent):
            _line(online, name, spent, runs)
        else:
            online.axhline(runs.mean(), label=f"{name} (needs a simulator)", **_LOOKS[name])
    online.set_title("On-line: Restaurants, GP-SARSA, a noisy rater", fontweight="bold")
    online.set(ylabel="true success (%)", ylim=(50, 92))
    log_axis(online, (10, 25, 50, 100, 200, 400, active.DIALOGUES))
    for axes in offline, online:
        axes.set_xlabel("ratings spent")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, columnspacing=1.2)


def _line(axes: "Axes", name: str, spent: Any, runs: Floats) -> None:
    ours = name in (CHOSEN, "frugal")
    band(axes, spent, runs, label=name, marker="o", zorder=3 + ours, **_LOOKS[name])
