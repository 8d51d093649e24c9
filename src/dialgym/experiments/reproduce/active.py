"""On-line reward learning (Su et al., 2016): every reward under every rater, with GP-SARSA."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.cells import possible
from dialgym.experiments.reports.plots import band, legend, line_style, panels, percent
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.active_dstc2 import report_streaming
from dialgym.experiments.reproduce.active_embeddings import report_embeddings
from dialgym.experiments.reproduce.results import add_table, best_order, run_cells, winner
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
    _conclude(report, results)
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


def _conclude(report: Report, results: Results) -> None:
    late = {name: column(results[name, "noisy"], "late") for name in _ASKING}
    top, words = winner(late, column(results["unrated", None], "late"), "{:.1%} success")
    asked = column(results[top, "noisy"], "ratings").mean()
    report.verdict(
        f"With a noisy rater, {words} It asks for {asked:.0f} ratings in {DIALOGUES} dialogues."
    )
    method = "--agent", "gp-sarsa", "--reward", top.removesuffix("-supervised")
    report.next_step(
        "Next, train a policy on that reward:", "train", ENV, *method, "--out", "policy"
    )


def _report_policies(report: Report, results: Results, seeds: int) -> None:
    rows: list[Row] = [
        {
            "reward": method,
            "rater": rater,
            "success": mean_interval(column(runs, "late")).as_share(),
            "score": mean_interval(column(runs, "late_score")),
            "queries": mean_interval(column(runs, "ratings")).within(0, DIALOGUES),
            "collapses": int((column(runs, "late") < _COLLAPSE).sum()),
        }
        for (method, rater), runs in results.items()
    ]
    add_table(
        report,
        "rows",
        rows,
        f"True success and score over dialogues 500-850, exploration included, with 95% intervals "
        f"over {seeds} seeds. A collapse is a seed under 70%. The controls are unrated, the "
        "shuffled rater and priority, which is scored on fresh dialogues.",
        {"success": ".1%", "score": ".1f", "queries": ".0f"},
        title="How each reward did",
        headings={"queries": "ratings asked"},
    )
    caption = "Each panel is one kind of rater. Lines are means over seeds, in their 95% intervals."
    draw = partial(_draw, results)
    report.figure("success", partial(draw, "success"), caption, title="Success during training")
    report.figure("queries", partial(draw, "ratings"), caption, title="Ratings asked for so far")


def _draw(results: Results, what: str, figure: "Figure") -> None:
    lines = {}
    for axes, rater in zip(panels(figure, 4, 2, sharey=True), _RATERS, strict=True):
        for number, method in enumerate((*_ASKING, *_BLIND)):
            curves = [done.curve for done in results[method, None if method in _BLIND else rater]]
            x, y = np.array(curves[0].dialogues), np.array([getattr(c, what) for c in curves])
            if what == "success":  # Stretches of 17 dialogues are too noisy to read.
                x, y = x.reshape(-1, 5).mean(axis=1), y.reshape(len(y), -1, 5).mean(axis=2)
                percent(axes.yaxis)
            if y.any():
                lines[method] = band(axes, x, y, possible(what), **line_style(number))
        axes.set(title=f"{rater} rater", xlabel="training dialogues", ylabel=what)
    legend(figure, lines)


def _report_contests(report: Report, results: Results) -> None:
    rows: list[Row] = [
        {
            "reward": method,
            "against": rival,
            "rater": rater,
            "points": paired(*(100 * column(runs, "late") for runs in sides)).within(-100, 100),
            "score": paired(*(column(runs, "late_score") for runs in sides)),
        }
        for method, rival in _CONTESTS
        for rater in _RATERS
        for sides in [(results[method, rater], results[rival, rater])]
    ]
    caption = "How far each reward is ahead of its rival, seed by seed, with 95% intervals."
    add_table(
        report,
        "differences",
        rows,
        caption,
        {"points": "+.1f", "score": "+.2f"},
        title="Paired differences",
        headings={"points": "success (points)"},
    )
