"""El Asri, Laroche and Pietquin (2013): do diffuse rewards teach a better policy than ratings?"""

from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from dialgym.arrays import Ints
from dialgym.corpus import Layout
from dialgym.envs.collection import collect
from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.plots import COLOURS, legend, panels
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row, flatten
from dialgym.experiments.reproduce.results import best_order, run_cells, winner
from dialgym.experiments.run.controls import controls_of
from dialgym.experiments.run.evaluation import evaluate
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.run.training import Trained, means_of
from dialgym.experiments.statistics import Estimate, mean_interval, paired
from dialgym.experiments.summary_policies import best_summary_policy
from dialgym.plugins import Agent
from dialgym.registry import agent_class
from dialgym.rewards.offline.distance import DistanceMinimisation
from dialgym.rewards.offline.shaping import PotentialShaping
from dialgym.tracking.town_info import ACTIONS, ASK, CLOSE, CONFIRM, CONFIRM_AND_ASK, count_states

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEDS = 100

_ENV = "TownInfo-v0"
_REWARDS = ("shaping", "distance", "sparse")
_FEW, _ALL = 600, 2300
_YARDSTICK_DIALOGUES = 200_000
_OUTCOMES = ("score", "turns", "empty", "confirmed")
_STATES = count_states(3)
# Section 4.3, and Table 1: score, half its interval, turns, confirmed slots. No slot was empty.
_PAPER_SPEARMAN = {"shaping": 0.81, "distance": 0.84}
_PAPER_TABLE = {
    ("shaping", _FEW): (0.13, 0.09, 11.6, 3.0),
    ("distance", _FEW): (0.062, 0.10, 7.72, 0.0),
    ("sparse", _FEW): (0.007, 0.10, 8.55, 0.8),
    ("shaping", _ALL): (0.13, 0.09, 11.6, 3.0),
    ("distance", _ALL): (0.08, 0.10, 7.28, 0.23),
    ("sparse", _ALL): (0.04, 0.11, 7.95, 1.22),
}

Groups = dict[tuple[str, int | None], list[Result]]


def reproduce(runner: Runner, seeds: range) -> Report:
    """Both of the paper's results, with one corpus and one draw of it for each seed."""
    order = best_order(runner, _ENV)
    groups = run_cells(runner, (_runs(seed, order) for seed in seeds), _policy)
    report = Report("Reward shaping for dialogue management (El Asri, Laroche and Pietquin 2013)")
    _report_spearman(report, seeds)
    env = gymnasium.make(_ENV)
    best = best_summary_policy(env, seeds[0])
    plain = agent_class("handcrafted").create(Layout.of(env), seeds[0])
    yardsticks = {
        "best summary policy": _yardstick(best, env, seeds[0] + 1),
        "ask, then close": _yardstick(plain, env, seeds[0] + 1),
    }
    _conclude(report, groups)
    _report_scores(report, groups, yardsticks, len(seeds))
    _report_policies(report, groups, best)
    return report


def _runs(seed: int, order: list[str]) -> dict[tuple[str, int | None], Run]:
    # The paper's LSPI, which gives no credit for what the counts hide.
    run = partial(Run, _ENV, "lspi", seed=seed, agent_settings={"credit": False})
    runs: dict[tuple[str, int | None], Run] = {
        (reward, size): run(reward, dialogues=size) for size in (_FEW, _ALL) for reward in _REWARDS
    }
    controls = controls_of(runs["distance", _ALL], order)
    return runs | {(name, None): control for name, control in controls.items()}


def _conclude(report: Report, groups: Groups) -> None:
    scores = {reward: column(groups[reward, _FEW], "score") for reward in _REWARDS}
    top, words = winner(scores, column(groups["unrated", None], "score"), "a score of {:z.2f}")
    report.verdict(f"From {_FEW} rated dialogues, {words} In the paper, shaping came first.")
    methods = "--agents", "lspi", "--rewards", f"{top},bayesian", "--rated", "50,200"
    words = "Next, compare it with the default reward on fewer ratings:"
    report.next_step(words, "compare", _ENV, *methods, "--out", "results")


def _report_spearman(report: Report, seeds: range) -> None:
    found = {way: _spearman(way, seeds) for way in ("balanced", "uniform")}
    rows = [
        {"reward": name, "spearman": found["balanced"][name], "paper": paper}
        | {"uniform exploration": found["uniform"][name]}
        for name, paper in _PAPER_SPEARMAN.items()
    ]
    report.heading("Do the rewards rank dialogues as the score does?")
    report.table(
        "spearman",
        rows,
        f"Spearman's correlation on {_ALL - _FEW:,} dialogues after fitting to {_FEW} others, over "
        f"{len(seeds)} draws from one corpus. Brackets hold 95% intervals.",
        {"paper": ".2f"},
        title="Correlation with the true score",
        headings={"spearman": "ours", "uniform exploration": "ours, with uniform exploration"},
    )
    for key, way in ("spearman", "balanced"), ("spearman_uniform", "uniform"):
        report.fields[key] = {name: estimate.mean for name, estimate in found[way].items()}


def _spearman(exploration: str, seeds: range) -> dict[str, Estimate]:
    from scipy.stats import spearmanr

    corpus = collect(_ENV, _ALL, seeds[0], exploration=exploration).visible()
    found: dict[str, list[float]] = {name: [] for name in _PAPER_SPEARMAN}
    for seed in seeds:
        rated = np.random.default_rng(seed).permutation(_ALL) < _FEW
        drawn = corpus.keep_ratings(rated)
        for model in PotentialShaping(), DistanceMinimisation():
            # Rounded, so that dialogues with equal returns tie whatever the order of their sums.
            predicted = model.fit(drawn).predict(corpus).round(9)
            correlation = spearmanr(predicted[~rated], corpus.ratings[~rated]).statistic
            found[model.name].append(float(correlation))
    return {name: mean_interval(values).within(-1, 1) for name, values in found.items()}


def _yardstick(policy: Agent, env: gymnasium.Env[Any, Any], seed: int) -> Row:
    evaluation = evaluate(policy, env, _YARDSTICK_DIALOGUES, seed)
    means, score = means_of(evaluation), mean_interval(evaluation.outcomes["score"])
    return {name: means[name] for name in _OUTCOMES} | {"score": score}


def _means(results: list[Result]) -> dict[str, Any]:
    means = {name: float(column(results, name).mean()) for name in _OUTCOMES}
    return means | {"score": mean_interval(column(results, "score"))}


def _report_scores(report: Report, groups: Groups, yardsticks: dict[str, Row], seeds: int) -> None:
    rows: list[Row] = [
        {"reward": reward, "dialogues": dialogues}
        | _means(groups[reward, dialogues])
        | {"paper score": score, "paper turns": turns, "paper confirmed": confirmed}
        for (reward, dialogues), (score, _, turns, confirmed) in _PAPER_TABLE.items()
    ]
    controls = [
        {"reward": name} | _means(runs) for (name, size), runs in groups.items() if not size
    ]
    formats = dict.fromkeys(("turns", "paper turns"), ".1f")
    formats |= dict.fromkeys(("empty", "confirmed", "paper confirmed"), ".2f")
    report.heading("How good is the policy that LSPI learns from each?")
    report.table(
        "table1",
        rows + [{"reward": name} | dict(row) for name, row in yardsticks.items()],
        f"True scores, as means over {seeds} corpora with 95% intervals. The paper's are from one "
        "corpus, each ± 0.1. The controls are unrated, priority, and distance on shuffled ratings.",
        formats,
        controls=controls,
        title="The policies' scores",
        headings={
            "empty": "empty slots",
            "confirmed": "confirmed slots",
            "paper confirmed": "paper confirmed slots",
        },
    )
    gaps = [
        {"dialogues": dialogues}
        | {
            f"{one} − {other}": paired(
                *(column(groups[r, dialogues], "score") for r in (one, other))
            )
            for one, other in (_REWARDS[:2], _REWARDS[::2], _REWARDS[1:])
        }
        for dialogues in (_FEW, _ALL)
    ]
    report.table(
        "differences",
        gaps,
        "How far one reward's score is above another's, corpus by corpus, with 95% intervals.",
        title="Paired differences",
    )
    report.figure(
        "scores",
        partial(_draw, groups, yardsticks),
        "The true score of each reward's policy: every corpus, their mean, and the paper's figure.",
        title="Our scores beside the paper's",
    )
    report.fields["rows"] = [_keyed(row) for row in rows]
    report.fields["controls"] = [_keyed(row) for row in controls]
    report.fields["best"], report.fields["ask_then_close"] = map(_keyed, yardsticks.values())


def _keyed(row: Row) -> dict[str, Any]:
    return {name.replace(" ", "_"): cell for name, cell in flatten(row).items()}


def _draw(groups: Groups, yardsticks: dict[str, Row], figure: "Figure") -> None:
    for axes, dialogues in zip(panels(figure, 2, 2, sharey=True), (_FEW, _ALL), strict=True):
        for place, reward in enumerate(_REWARDS):
            scores = column(groups[reward, dialogues], "score")
            spread = place + np.linspace(-0.3, 0.0, len(scores))
            axes.plot(spread, scores, ".", color=COLOURS[0], alpha=0.3, markeredgewidth=0)
            (mean, low, high), paper = mean_interval(scores), _PAPER_TABLE[reward, dialogues]
            ours = axes.errorbar(
                place + 0.1, mean, [[mean - low], [high - mean]], fmt="o", color=COLOURS[0]
            )
            theirs = axes.errorbar(place + 0.25, paper[0], paper[1], fmt="s", color=COLOURS[1])
        lines = [
            axes.axhline(row["score"].mean, color=COLOURS[6], linewidth=0.9, linestyle=dashes)
            for row, dashes in zip(yardsticks.values(), ("--", ":"), strict=True)
        ]
        axes.set_xticks(range(len(_REWARDS)), _REWARDS)
        axes.set(title=f"{dialogues:,} rated dialogues", ylabel="true score")
    labels = ["mean over corpora", "the paper", *yardsticks]
    legend(figure, dict(zip(labels, [ours, theirs, *lines], strict=True)))


def _policy(trained: Trained) -> dict[str, Any]:
    return {"policy": _actions(trained.agent)}


def _actions(agent: Agent) -> Ints:
    """The agent's action in each summary state."""
    counts = np.array(_STATES, np.float32)
    empty, filled = counts[:, 0] > 0, counts[:, 1] > 0
    masks = np.ones((len(counts), len(ACTIONS)), np.bool_)
    masks[:, ASK], masks[:, CONFIRM], masks[:, CONFIRM_AND_ASK] = empty, filled, empty & filled
    return agent.act(counts, masks, deterministic=True)


def _report_policies(report: Report, groups: Groups, best: Agent) -> None:
    choices = {reward: column(groups[reward, _ALL], "policy") for reward in _REWARDS}
    choices["best summary policy"] = _actions(best)[None]
    rows = [{"empty, filled, confirmed": ", ".join(map(str, state))} for state in _STATES]
    words = {}
    for name, actions in choices.items():
        shares = (actions[..., None] == np.arange(len(ACTIONS))).mean(axis=0)
        words[name] = _in_words(shares.argmax(axis=1))
        for row, share in zip(rows, shares, strict=True):
            row[name] = ACTIONS[share.argmax()] + f" ({share.max():.0%})" * (len(actions) > 1)
    report.heading(f"The usual policy, at {_ALL:,} dialogues")
    report.table(
        "",
        [{"policy": name, "turns": turns} for name, turns in words.items()],
        "What each says to a caller who is always understood, and gives one value at a time.",
        title="What each policy says",
    )
    caption = "The commonest action in each state, and the share of corpora that taught it."
    report.table("policies", rows, caption, title="Each policy, state by state", folded=True)
    report.fields["policies"] = words


def _in_words(actions: Ints) -> str:
    """What a policy says to a caller who is always understood, and gives only what is asked."""
    policy, state, said = dict(zip(_STATES, actions.tolist(), strict=True)), _STATES[0], []
    while (action := policy[state]) != CLOSE:
        asks, confirms = action != CONFIRM, action != ASK
        state = state[0] - asks, state[1] + asks - confirms, state[2] + confirms
        said.append(ACTIONS[action])
    return ", ".join([*said, ACTIONS[CLOSE]])
