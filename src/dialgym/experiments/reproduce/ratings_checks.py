"""The checks beside the benchmark: that it is sound, that `frugal` is safe, and real ratings."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dialgym.corpus import Corpus
from dialgym.envs.collection import collect
from dialgym.experiments.fitting.measures import auc
from dialgym.experiments.fitting.reward_quality import Trial
from dialgym.experiments.fitting.reward_report import add_growth
from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.benchmark import (
    ONLINE_DIALOGUES,
    OWN,
    PRIORITY,
    RESTAURANTS,
    Scores,
)
from dialgym.experiments.reproduce.results import add_table, run_cells
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import Trained
from dialgym.experiments.statistics import mean_interval, paired
from dialgym.rewards.offline.bayesian import Bayesian
from dialgym.simulation.population import KINDS

_SOUNDNESS_SEEDS, _LONG_TRAINING, _ENDINGS = 5, 20_000, 5000
_HEARD = 0.2  # The least confidence at which a goodbye counts.
_SAFETY_SEEDS, _REAL_REPEATS = 30, 5
_CONDITIONS = [
    *(("all", rater) for rater in ("honest", "noisy", "careless", "lenient")),
    *((kind, "noisy") for kind in KINDS),
    ("touchy", "lenient"),
]


def add_soundness(report: Report, runner: Runner, panels: Sequence[Scores], seeds: range) -> None:
    """Whether anything but the ratings could earn a value."""
    lengths = {"gp-sarsa": _LONG_TRAINING, PRIORITY: None, "handcrafted": None}
    runs = (
        {agent: Run(RESTAURANTS, agent, OWN, seed, length) for agent, length in lengths.items()}
        for seed in seeds[:_SOUNDNESS_SEEDS]
    )
    by_agent = run_cells(runner, runs, _endings)
    endings = {
        "exploring": column(by_agent["handcrafted"], "exploring"),
        "handcrafted": column(by_agent["handcrafted"], "ending"),
        "trained": column(by_agent["gp-sarsa"], "ending"),
    }
    figures = {f"AUC of the ending, {name} policy": mean_interval(x) for name, x in endings.items()}
    figures[f"GP-SARSA after {_LONG_TRAINING:,} dialogues − priority"] = paired(
        *(column(by_agent[agent], "score") for agent in ("gp-sarsa", PRIORITY))
    )
    for scores in panels:
        name = f"own taste − {scores.control}: {scores.panel.title}"
        figures[name] = paired(scores(OWN), scores(scores.control))
    report.heading("Is the benchmark sound?")
    add_table(
        report,
        "soundness",
        [{"check": name, "figure": figure} for name, figure in figures.items()],
        f"The first four are on {RESTAURANTS} with its default taste. The AUC is that of guessing "
        "success from who said goodbye: 0.5 means that the ending gives nothing away. The rest are "
        "differences in score.",
        title="Checks on the benchmark",
    )


def _endings(trained: Trained) -> dict[str, Any]:
    envs, seed = trained.make_env(500), trained.run.seed_for("test")
    policies = {"ending": trained.agent, "exploring": None}
    return {name: ending_auc(collect(envs, _ENDINGS, seed, act)) for name, act in policies.items()}


def ending_auc(corpus: Corpus) -> float:
    """How well success is told by the success rate of the dialogues that ended the same way."""
    steps = corpus.require_steps()
    last, layout = steps.state_offsets[1:] - 1, steps.layout
    heard = steps.states[:, layout.feature("heard bye")] >= _HEARD
    returned = steps.actions[steps.offsets[1:] - 1] == layout.action("bye")
    ways = 2 * (heard[last] | heard[last - 1]) + returned
    rates = np.bincount(ways, corpus.successes) / np.maximum(np.bincount(ways), 1)
    return auc(rates[ways], corpus.successes, np.ones((1, len(corpus)))).item()


def add_safety(report: Report, runner: Runner, seeds: range) -> None:
    """Whether `frugal` ever collapses."""
    groups = run_cells(runner, map(_safety_runs, seeds[:_SAFETY_SEEDS]))
    rows: list[Row] = []
    for callers, rater in _CONDITIONS:
        learnt, true = (100 * column(groups[callers, name], "success") for name in (rater, None))
        rows.append(
            {"callers": callers, "rater": rater, "frugal": learnt.mean(), "true": true.mean()}
            | {"difference": paired(learnt, true), "worst": (learnt - true).min()}
            | {"asked": column(groups[callers, rater], "ratings").mean()}
        )
    report.heading("Is frugal safe?")
    add_table(
        report,
        "safety",
        rows,
        f"Success (%) after {ONLINE_DIALOGUES} dialogues with the default taste and no budget, "
        f"over {len(learnt)} seeds. Worst is the seed that fell furthest below the true reward. "
        "Touchy callers say goodbye at any confirmation.",
        dict.fromkeys(("frugal", "true", "difference", "worst"), "z.1f") | {"asked": ".0f"},
        title="Success beside that of the true reward",
        headings={"true": "true reward", "asked": "ratings asked"},
    )


def _safety_runs(seed: int) -> dict[tuple[str, str | None], Run]:
    """For each kind of caller and rater. With no rater, the reward is the true one."""
    run = partial(Run, RESTAURANTS, "gp-sarsa", seed=seed, dialogues=ONLINE_DIALOGUES)
    return {
        (callers, name): run(
            "frugal" if name else OWN, rater=name, env_settings={"callers": callers}
        )
        for callers, rater in _CONDITIONS
        for name in (rater, None)
    }


def add_real_ratings(report: Report, logs: Corpus, seeds: range) -> None:
    """Held-out quality against the number of DSTC2's ratings, chosen and random."""
    trial = Trial.cross_validation(logs.visible(), seeds[0])
    report.heading("DSTC2's real ratings")
    repeats = min(len(seeds), _REAL_REPEATS)
    add_growth(report, lambda corpus: Bayesian().fit(corpus), trial, "spearman", repeats)
