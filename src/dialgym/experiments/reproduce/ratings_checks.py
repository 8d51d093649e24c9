"""The checks of `reproduce ratings`: other tasks and raters, summaries, exploits, real ratings."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from dialgym.corpus import Corpus
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.envs.collection import collect
from dialgym.envs.logs import track
from dialgym.experiments.fitting.measures import spearman
from dialgym.experiments.fitting.reward_quality import Trial
from dialgym.experiments.fitting.reward_report import add_growth
from dialgym.experiments.grid import Runner, column, grouped
from dialgym.experiments.reports.report import Report, Row, flatten
from dialgym.experiments.reproduce.ratings_tasks import (
    CHOSEN,
    CLASSIC,
    RANDOM,
    RESTAURANTS,
    Task,
    best_classic,
)
from dialgym.experiments.run.environments import make_vector_env
from dialgym.experiments.run.evaluation import evaluate
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import Trained
from dialgym.experiments.statistics import bootstrap, paired
from dialgym.files import PathLike
from dialgym.plugins import CorpusReward, agent_class, reward_plugin
from dialgym.rewards.offline.bayesian import Bayesian

_TASKS = {
    "noisy ratings": Task(rater="noisy"),
    "five-point ratings": Task(rater="lenient"),
    "DSTC2 channel": Task(settings=(("channel", "dstc2"),)),
    "hurried": Task.scored_by("hurried"),
    "brisk": Task.scored_by("brisk"),
    "all or nothing": Task.scored_by("all or nothing"),
    "Restaurants": Task(RESTAURANTS),
}
_RATED = 100
_SUMMARY_TASKS = {
    "the paper's": Task(),
    "DSTC2 channel": _TASKS["DSTC2 channel"],
    "hurried": _TASKS["hurried"],
    "borderline": Task.scored_by("borderline"),
}
_SUMMARY_TESTS = 10_000
_PANEL, _PANEL_RATED, _PANEL_STEPS, _PANEL_NOISE = 10, 200, 7, 0.1
_PANEL_REWARDS = ("preference", "bayesian", "paradise", "distance", "shaping")
_LONG_REWARDS = ("bayesian", "paradise", "preference", "shaping", "distance")
_LONG_SEEDS, _LONG_RATED, _LONG_PRACTICE = 5, 400, 5000
_REAL_REPEATS = 5


def _add(report: Report, name: str, heading: str, rows: list[Row], caption: str) -> None:
    report.fields[name] = [flatten(row) for row in rows]
    report.heading(heading)
    report.table(name, rows, caption)


def report_other_tasks(report: Report, runner: Runner, seeds: range, slow: range) -> None:
    """Whether the lead holds with other raters, channels, formulas and tasks."""
    rows: list[Row] = []
    for name, task in _TASKS.items():
        cells = [(method, _RATED) for method in (CHOSEN, RANDOM, *CLASSIC)]
        regrets = task.regrets(runner, cells, slow if task.env == RESTAURANTS else seeds)
        rival = best_classic(regrets, _RATED)
        theirs, chosen, random = (regrets[method, _RATED] for method in (rival, CHOSEN, RANDOM))
        rows.append(
            {"task": name, "rival": rival, "rival's regret": float(theirs.mean())}
            | {"lead": paired(theirs, chosen), "lead with random picks": paired(theirs, random)}
        )
    caption = (
        f"With {_RATED} ratings each: by how much bayesian's policy outscores that of the best of "
        "the paper's three. Restaurants' regret is against the handcrafted policy."
    )
    _add(report, "other_tasks", "Other raters, formulas and tasks", rows, caption)


def report_rater_panel(report: Report, runner: Runner, seeds: range) -> None:
    """Each reward under raters who use the scale differently."""
    task = Task()
    results = runner.run([task.run("sparse", None, seed) for seed in seeds], _rated_by_panel)
    best = task.shortfall(results) + column(results, "score")
    rows: list[Row] = [
        {
            "reward": name,
            "spearman": bootstrap(column(results, f"{name} spearman")),
            "regret": paired(best, column(results, f"{name} score")),
        }
        for name in _PANEL_REWARDS
    ]
    caption = (
        f"{_PANEL} raters share {_PANEL_RATED} dialogues. Each has their own cuts for "
        f"a {_PANEL_STEPS}-point scale. Spearman is against the true score."
    )
    _add(report, "panel", "Raters who use the scale differently", rows, caption)


def _rated_by_panel(trained: Trained) -> dict[str, Any]:
    assert trained.corpus is not None
    run, truth, envs = trained.run, trained.corpus.ratings, trained.make_env(1)
    rng, raters = np.random.default_rng(run.seed_for("rater")), np.arange(len(truth)) % _PANEL
    # A rater's cuts lie at quantiles of the scores, from harsh (all high) to generous (all low).
    shares = rng.random((_PANEL, _PANEL_STEPS - 1)) ** np.exp(rng.normal(size=(_PANEL, 1)))
    felt = rng.normal(truth, _PANEL_NOISE * truth.std())
    points = 1.0 + (felt[:, None] > np.quantile(felt, shares)[raters]).sum(axis=1)
    points[_PANEL_RATED:] = np.nan
    corpus, found = trained.corpus.visible().with_ratings(points, raters.astype(str)), {}
    for name in _PANEL_REWARDS:
        plugin = reward_plugin(name)
        assert isinstance(plugin, CorpusReward)
        model, lspi = plugin.model().fit(corpus), agent_class("lspi")
        agent = lspi().fit(corpus, model)  # type: ignore[attr-defined]
        everyone = np.ones((1, len(truth)))
        found[f"{name} spearman"] = spearman(model.predict(corpus), truth, everyone).item()
        found[f"{name} score"] = evaluate(
            agent, envs, run.test_dialogues, run.seed_for("test")
        ).score
    return found


def report_summary(report: Report, runner: Runner, seeds: range) -> None:
    """LSPI on a tree learnt from the belief, beside the best policy on the paper's counts."""
    rows: list[Row] = []
    for name, task in _SUMMARY_TASKS.items():
        settings: dict[str, Any] = {
            "env_settings": dict(task.settings) | {"observation": "belief"},
            "agent_settings": {"basis": "tree", "gamma": 1.0},
            "test_dialogues": _SUMMARY_TESTS,
        }
        results = runner.run([task.run(CHOSEN, None, seed, **settings) for seed in seeds], _states)
        rows.append(
            {"task": name, "states": float(column(results, "states").mean())}
            | {"score": float(column(results, "score").mean())}
            | {"lead over the counts": bootstrap(-task.shortfall(results))}
        )
    caption = "LSPI on a learnt summary of at most 32 states, from 2,300 rated dialogues."
    _add(report, "summary", "The learnt summary", rows, caption)


def _states(trained: Trained) -> dict[str, Any]:
    return {"states": trained.agent.basis.size}  # type: ignore[attr-defined]


def report_long_training(report: Report, runner: Runner, seeds: range, logs: Corpus | None) -> None:
    """What an agent finds if it practises long against each reward."""
    fitted = {name: Run(RESTAURANTS, "gp-sarsa", name, rated=_LONG_RATED) for name in _LONG_REWARDS}
    with tempfile.TemporaryDirectory() as folder:
        if logs is not None:
            Bayesian().fit(logs.visible()).save(path := Path(folder, "reward.npz"))
            fitted["bayesian, on DSTC2"] = Run(RESTAURANTS, "gp-sarsa", str(path))
        runs = [
            Run(run.env, run.agent, run.reward, seed, rated=run.rated, practice=_LONG_PRACTICE)
            for seed in seeds[:_LONG_SEEDS]
            for run in fitted.values()
        ]
        groups = grouped(runner.run(runs, _learnt_returns), lambda run: run.reward)
    outcomes = ("score", "success", "turns", "learnt", "learnt by stalling", "learnt by quitting")
    rows: list[Row] = [
        {"reward": name} | {key: float(column(groups[run.reward], key).mean()) for key in outcomes}
        for name, run in fitted.items()
    ]
    caption = (
        f"Restaurants, {_LONG_RATED} ratings, GP-SARSA for {_LONG_PRACTICE:,} dialogues. Learnt is "
        "the rating that the reward predicts: for the trained policy, for repeating one question "
        "until the caller hangs up, and for saying goodbye at once."
    )
    _add(report, "long_training", "Training long against each reward", rows, caption)


def _learnt_returns(trained: Trained) -> dict[str, Any]:
    assert trained.model is not None
    masked, free = trained.make_env(1), make_vector_env(RESTAURANTS, {"masks": False}, 1)
    goodbye = trained.model.fitted_layout.actions.index("bye")
    plays = {
        "learnt": (masked, trained.agent),
        "learnt by stalling": (masked, lambda _: 0),
        "learnt by quitting": (free, lambda _: goodbye),
    }
    seed = trained.run.seed_for("test")
    return {
        name: float(trained.model.predict(collect(envs, 500, seed, policy)).mean())
        for name, (envs, policy) in plays.items()
    }


def real_logs(dstc2: PathLike) -> Corpus:
    """DSTC2's dialogues, tracked."""
    return track(read_dstc2(dstc2))


def report_real_ratings(report: Report, logs: Corpus, seeds: range) -> None:
    """Held-out quality against the number of DSTC2's ratings, chosen and random."""
    trial, repeats = (
        Trial.cross_validation(logs.visible(), seeds[0]),
        min(len(seeds), _REAL_REPEATS),
    )
    report.heading("DSTC2's real ratings")
    add_growth(report, lambda corpus: Bayesian().fit(corpus), trial, "spearman", repeats)
