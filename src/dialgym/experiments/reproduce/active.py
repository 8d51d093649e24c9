"""On-line reward learning (Su et al., 2016): every reward under every rater, with GP-SARSA."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dialgym.envs.collection import collect
from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.plots import band, line_style
from dialgym.experiments.reports.report import Report, Row, flatten
from dialgym.experiments.reproduce.active_dstc2 import report_streaming
from dialgym.experiments.reproduce.active_embeddings import report_embeddings
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.run.training import Trained
from dialgym.experiments.statistics import bootstrap, paired
from dialgym.files import PathLike
from dialgym.pretraining import EMBEDDINGS, pretrained_embedding
from dialgym.simulation.turn import SUCCESS_REWARD, TURN_REWARD

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEDS = 30
ENV, DIALOGUES = "Restaurants-v0", 850

_EARLY, _LATE = slice(400, 500), slice(500, DIALOGUES)
_COLLAPSE = 0.7
RATERS = ("honest", "noisy", "careless", "lenient")
_LONG_SEEDS, _LONG_DIALOGUES = 3, 10 * DIALOGUES

# Each method's settings. The first four never ask, so one run serves for every rater.
_METHODS: dict[str, dict[str, Any]] = {
    "true": {"reward": "true"},
    "rnn": {"reward": "rnn"},
    "turn-penalty": {"reward": "frugal", "rated": 0, "reward_settings": {"success_reward": 0.0}},
    "no-ratings": {"reward": "frugal", "rated": 0},
    "agreed": {"reward": "agreed"},
    "subjective": {"reward": "subjective"},
    "gp": {"reward": "gp"},
    "gp-supervised": {"reward": "gp", "reward_settings": {"embedding": "supervised"}},
    "frugal": {"reward": "frugal"},
}
_BLIND, _RANDOM = tuple(_METHODS)[:4], "random-queries"
_NAMES = (*_METHODS, _RANDOM)
_CONTESTS = (
    ("gp", "subjective"),
    ("frugal", "true"),
    ("frugal", "subjective"),
    ("frugal", "gp"),
    ("frugal", _RANDOM),
)

Cell: TypeAlias = tuple[str, str]  # A method and a rater.
Results: TypeAlias = Mapping[Cell, list[Result]]


def _run(seed: int, rater: str | None, dialogues: int = DIALOGUES, **settings: Any) -> Run:
    return Run(ENV, "gp-sarsa", seed=seed, rater=rater, dialogues=dialogues, **settings)


def reproduce(runner: Runner, seeds: range, dstc2: PathLike | None = None) -> Report:
    """Run the experiment; with DSTC2's path, stream its real ratings too."""
    # Trained here first, so that the workers find them in the cache.
    networks = {name: pretrained_embedding(ENV, {}, name) for name in EMBEDDINGS}
    report, real = Report("On-line active reward learning"), Report("")
    if dstc2 is not None:
        report_streaming(real, dstc2, seeds)  # First, so that a wrong path fails at once.
    results = _run_all(runner, seeds)
    _report_policies(report, results, len(seeds))
    _report_contests(report, results)
    _report_long_runs(report, runner, seeds[:_LONG_SEEDS])
    report_embeddings(report, networks, ENV, seeds[0])
    report.parts += real.parts
    report.fields |= real.fields
    return report


def _run_all(runner: Runner, seeds: range) -> Results:
    def run_cells(cells: Mapping[Cell, list[Run]]) -> dict[Cell, list[Result]]:
        done = iter(runner.run([run for runs in cells.values() for run in runs], probe=_measure))
        return {cell: [next(done) for _ in runs] for cell, runs in cells.items()}

    results = run_cells(
        {
            (method, rater): [_run(seed, rater, **settings) for seed in seeds]
            for method, settings in _METHODS.items()
            for rater in (["honest"] if method in _BLIND else RATERS)
        }
    )
    results |= {(method, rater): results[method, "honest"] for method in _BLIND for rater in RATERS}
    return results | run_cells(
        {(_RANDOM, rater): list(map(_at_random, results["frugal", rater])) for rater in RATERS}
    )


def _at_random(frugal: Result) -> Run:
    """The same learner, asking blindly as often as it chose to on this seed."""
    settings = {"random_share": frugal["ratings"] / DIALOGUES}
    return _run(frugal.run.seed, frugal.run.rater, reward="frugal", reward_settings=settings)


def _measure(trained: Trained) -> dict[str, Any]:
    history, judge = trained.history, getattr(trained.paying, "judge", None)
    locked = False
    if (learner := getattr(judge, "learner", None)) and history.ratings_used:
        verdicts = learner.probabilities(_LATE.start) > 0.5
        locked = history.ratings[_LATE.start] == history.ratings_used and len(set(verdicts)) == 1
    return {
        "early": history.successes[_EARLY].mean(),
        "late": history.successes[_LATE].mean(),
        "late_score": history.scores[_LATE].mean(),
        "locked": bool(locked),
    }


def _report_policies(report: Report, results: Results, seeds: int) -> None:
    rows = [
        {
            "reward": method,
            "rater": rater,
            "success": bootstrap(column(runs, "late")),
            "success_by_500": float(column(runs, "early").mean()),
            "score": bootstrap(column(runs, "late_score")),
            "queries": bootstrap(column(runs, "ratings")),
            "collapses": int((column(runs, "late") < _COLLAPSE).sum()),
            "lock_outs": int(column(runs, "locked").sum()),
        }
        for rater in RATERS
        for method in _NAMES
        for runs in [results[method, rater]]
    ]
    report.fields["rows"] = [flatten(row) for row in rows]
    report.table(
        "rewards",
        rows,
        f"True success and return over dialogues 500-850, exploration included, with 95% intervals "
        f"over {seeds} seeds; success_by_500 is over dialogues 400-500. A collapse is a seed under "
        "70%. A lock-out is one that asks nothing after dialogue 500 and judges all those alike.",
        {"success": ".1%", "success_by_500": ".1%", "score": ".1f", "queries": ".0f"},
    )
    size = (9.0, 5.6)
    report.figure("success", partial(_draw, results, "success"), "True success in training.", size)
    report.figure("queries", partial(_draw, results, "ratings"), "Ratings asked so far.", size)


def _draw(results: Results, what: str, figure: "Figure") -> None:
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, rater in zip(panels.flat, RATERS, strict=True):
        for number, method in enumerate(_NAMES):
            curves = [result.curve for result in results[method, rater]]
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
        for rater in RATERS
        for sides in [(results[method, rater], results[rival, rater])]
    ]
    report.fields["differences"] = [flatten(row) for row in rows]
    caption = "Differences in success and return, paired by seed."
    report.table("differences", rows, caption, {"points": "+.1f", "score": "+.2f"})


def _measure_returns(trained: Trained) -> dict[str, Any]:
    assert trained.paying is not None
    corpus = collect(trained.paying, 1000, trained.run.seed_for("test"), policy=trained.agent)
    turns = corpus.require_steps().lengths
    true = TURN_REWARD * turns + SUCCESS_REWARD * corpus.successes
    return {"learnt": corpus.ratings.mean(), "true": true.mean()}


def _report_long_runs(report: Report, runner: Runner, seeds: range) -> None:
    asking = [(reward, rater) for rater in ("noisy", "lenient") for reward in ("gp", "frugal")]
    cells = [("true", None), ("rnn", None), *asking]
    runs = [
        _run(seed, rater, reward=reward, dialogues=_LONG_DIALOGUES)
        for reward, rater in cells
        for seed in seeds
    ]
    results = iter(runner.run(runs, probe=_measure_returns))
    shown = {"learnt_return": "learnt", "true_return": "true"}
    shown |= {"success": "success", "turns": "turns", "queries": "ratings"}
    rows = [
        {"reward": reward, "rater": rater}
        | {name: float(column(group, outcome).mean()) for name, outcome in shown.items()}
        for reward, rater in cells
        for group in [[next(results) for _ in seeds]]
    ]
    report.fields["long_runs"] = rows
    report.table(
        "long-runs",
        rows,
        f"Can the reward be gamed? The greedy policy after {_LONG_DIALOGUES:,} dialogues, over "
        f"{len(seeds)} seeds. Stalling would show in turns, and driving callers away in success.",
        {"success": ".1%", "queries": ".0f"},
    )
