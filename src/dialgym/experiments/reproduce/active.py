"""On-line reward learning (Su et al., 2016): every reward under every rater, with GP-SARSA."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.plots import band, line_style
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.active_dstc2 import report_streaming
from dialgym.experiments.reproduce.active_embeddings import report_embeddings
from dialgym.experiments.reproduce.results import add_table, best_order, run_cells
from dialgym.experiments.run.controls import controls_of
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.run.training import Trained
from dialgym.experiments.statistics import mean_interval, paired
from dialgym.files import PathLike
from dialgym.pretraining import pretrained_embedding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEDS = 30
ENV, DIALOGUES = "Restaurants-v0", 850

_LATE = slice(500, DIALOGUES)
_COLLAPSE = 0.7
_RATERS = ("honest", "noisy", "careless", "lenient")
_BLIND = ("true", "rnn", "unrated")  # They ask nobody, so one run serves for every rater.
_ASKING: dict[str, dict[str, Any]] = {
    "agreed": {"reward": "agreed"},
    "subjective": {"reward": "subjective"},
    "gp": {"reward": "gp"},
    "gp-supervised": {"reward": "gp", "reward_settings": {"embedding": "supervised"}},
    "frugal": {"reward": "frugal"},
}
_CONTESTS = (("gp", "subjective"), ("frugal", "subjective"), ("frugal", "gp"))

#: For each method and rater, every seed's result.
Results: TypeAlias = Mapping[tuple[str, str | None], list[Result]]


def reproduce(runner: Runner, seeds: range, dstc2: PathLike | None = None) -> Report:
    """Run the experiment; with DSTC2's path, stream its real ratings too."""
    # Trained here first, so that the workers find them in the cache.
    networks = {
        name: pretrained_embedding(ENV, {}, name) for name in ("unsupervised", "supervised")
    }
    report, real = Report("On-line active reward learning"), Report("")
    if dstc2 is not None:
        report_streaming(real, dstc2, seeds)  # First, so that a wrong path fails at once.
    order = best_order(runner, ENV)
    results = run_cells(runner, (_runs(seed, order) for seed in seeds), _late_dialogues)
    _report_policies(report, results, len(seeds))
    _report_contests(report, results)
    report_embeddings(report, networks, ENV, seeds[0])
    report.parts += real.parts
    report.fields |= real.fields
    return report


def _runs(seed: int, order: list[str]) -> dict[tuple[str, str | None], Run]:
    run = partial(Run, ENV, "gp-sarsa", seed=seed, dialogues=DIALOGUES)
    controls = controls_of(run(reward="subjective"), order)
    runs: dict[tuple[str, str | None], Run] = {
        (method, rater): run(rater=rater, **settings)
        for rater in _RATERS
        for method, settings in _ASKING.items()
    }
    runs |= {(reward, None): run(reward=reward) for reward in ("true", "rnn")}
    runs |= {(name, None): controls[name] for name in ("unrated", "priority")}
    shuffled = ("subjective", "gp", "frugal")
    return runs | {(name, "shuffled"): run(reward=name, rater="shuffled") for name in shuffled}


def _late_dialogues(trained: Trained) -> dict[str, Any]:
    if trained.run.agent == "priority":  # It is given its order, and holds no training dialogues.
        return {"late": trained.result["success"], "late_score": trained.result["score"]}
    history = trained.history
    return {"late": history.successes[_LATE].mean(), "late_score": history.scores[_LATE].mean()}


def _report_policies(report: Report, results: Results, seeds: int) -> None:
    rows: list[Row] = [
        {
            "reward": method,
            "rater": rater,
            "success": mean_interval(column(runs, "late")).as_share(),
            "score": mean_interval(column(runs, "late_score")),
            "queries": mean_interval(column(runs, "ratings")),
            "collapses": int((column(runs, "late") < _COLLAPSE).sum()),
        }
        for (method, rater), runs in results.items()
    ]
    add_table(
        report,
        "rows",
        rows,
        f"True success and return over dialogues 500-850, exploration included, with 95% intervals "
        f"over {seeds} seeds. A collapse is a seed under 70%. The controls are unrated, the "
        "shuffled rater and priority, which is scored on fresh dialogues.",
        {"success": ".1%", "score": ".1f", "queries": ".0f"},
    )
    size = (9.0, 5.6)
    report.figure("success", partial(_draw, results, "success"), "True success in training.", size)
    report.figure("queries", partial(_draw, results, "ratings"), "Ratings asked so far.", size)


def _draw(results: Results, what: str, figure: "Figure") -> None:
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, rater in zip(panels.flat, _RATERS, strict=True):
        for number, method in enumerate((*_ASKING, *_BLIND)):
            curves = [done.curve for done in results[method, None if method in _BLIND else rater]]
            x, y = np.array(curves[0].dialogues), np.array([getattr(c, what) for c in curves])
            if what == "success":  # Stretches of 17 dialogues are too noisy to read.
                x, y = x.reshape(-1, 5).mean(axis=1), 100 * y.reshape(len(y), -1, 5).mean(axis=2)
            if y.any():
                band(axes, x, y, label=method, **line_style(number))
        axes.set_title(f"{rater} rater")
    figure.supxlabel("dialogues", size="medium")
    figure.supylabel("true success (%)" if what == "success" else what, size="medium")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right center")


def _report_contests(report: Report, results: Results) -> None:
    rows: list[Row] = [
        {
            "reward": method,
            "against": rival,
            "rater": rater,
            "points": paired(*(100 * column(runs, "late") for runs in sides)),
            "score": paired(*(column(runs, "late_score") for runs in sides)),
        }
        for method, rival in _CONTESTS
        for rater in _RATERS
        for sides in [(results[method, rater], results[rival, rater])]
    ]
    caption = "Differences in success and return, paired by seed."
    add_table(report, "differences", rows, caption, {"points": "+.1f", "score": "+.2f"})
