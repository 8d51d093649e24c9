"""What carries over: a policy and a reward from the built-in town, on tables that are new."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from dialgym.arrays import Floats
from dialgym.corpus import Layout
from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.benchmark import (
    PANELS,
    PRIORITY,
    RESTAURANTS,
    Method,
    Scores,
    measure,
)
from dialgym.experiments.reproduce.results import add_table, best_order, run_cells
from dialgym.experiments.run.environments import make_env
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import evaluate_saved, train
from dialgym.experiments.statistics import mean_interval, paired

SEEDS = PANELS["restaurants"].tastes

_AGENT, _REWARD, _HANDCRAFTED = "slot-ppo", "bayesian", "handcrafted"
_MOST_POLICIES, _TEST_DIALOGUES = 6, 4000
_FEW_DIALOGUES, _RATINGS, _FEW_RATINGS = 1000, 100, 25
_CARRIED, _GOING_ON, _AFRESH = "carried over", "going on", "from scratch"
_SHUFFLED = "carried over, shuffled"


def reproduce(
    runner: Runner, seeds: range, domain: Sequence[str] = ("hotels", "laptops"), small: bool = False
) -> Report:
    """Learn on the built-in town, and measure on other domains.

    Args:
        domain: Their names or paths.
        small: Measure the policies alone.
    """
    slots = {name: len(Layout.of(make_env(RESTAURANTS, {"domain": name})).slots) for name in domain}
    with TemporaryDirectory(prefix="dialgym-") as temporary:
        folder, few = Path(temporary), seeds[:_MOST_POLICIES]
        for seed in tqdm(few, "policies for the town", disable=not runner.progress):
            run = Run(RESTAURANTS, _AGENT, "true", seed, test_dialogues=_TEST_DIALOGUES)
            train(run).save(folder / str(seed))
        policies = {name: _policy_scores(runner, name, few, folder) for name in slots}
        rewards = {} if small else _reward_scores(runner, [*slots], seeds[:SEEDS], folder)
    report = Report("What carries over to other slots", {})
    report.verdict("\n".join(_conclusion(n, policies[n], rewards.get(n)) for n in slots))
    _add_policies(report, policies, slots)
    if rewards:
        _add_rewards(report, rewards)
    return report


def _policy_scores(runner: Runner, domain: str, seeds: range, town: Path) -> dict[str, Floats]:
    """Each policy's score on every seed. Those of one seed meet the same callers."""
    order = best_order(runner, RESTAURANTS, domain=domain)

    def runs(seed: int) -> dict[str, Run]:
        tested = partial(Run, RESTAURANTS, reward="true", seed=seed, test_dialogues=_TEST_DIALOGUES)
        there = partial(tested, env_settings={"domain": domain})
        briefly = partial(there, agent=_AGENT, dialogues=_FEW_DIALOGUES)
        return {
            _GOING_ON: briefly(agent_settings={"start_from": str(town / str(seed))}),
            _AFRESH: briefly(),
            _HANDCRAFTED: there(agent=_HANDCRAFTED),
            PRIORITY: there(agent=PRIORITY, agent_settings={"order": order}),
            "untrained": briefly(dialogues=1, agent_settings={"learning_rate": 0.0}),
        }

    carried = [evaluate_saved(town / str(seed), domain=domain).score for seed in seeds]
    cells = run_cells(runner, map(runs, seeds)).items()
    return {_CARRIED: np.array(carried)} | {name: column(found, "score") for name, found in cells}


def _reward_scores(
    runner: Runner, domains: Sequence[str], tastes: range, folder: Path
) -> dict[str, Scores]:
    # The benchmark's own run, of which only the reward is wanted.
    run = partial(
        Run, RESTAURANTS, "gp-sarsa", _REWARD, rated=_RATINGS, practice=1, test_dialogues=1
    )
    for rater in "noisy", "shuffled":
        (folder / rater).mkdir()
        for taste in tqdm(tastes, f"{rater} ratings of the town", disable=not runner.progress):
            model = train(run(seed=taste, rater=rater, env_settings={"taste": taste})).model
            assert model is not None
            model.save(folder / rater / f"{taste}.npz")
    methods = [
        Method(_REWARD, [0], _CARRIED, earlier=folder / "noisy"),
        Method(_REWARD, [_FEW_RATINGS], _GOING_ON, earlier=folder / "noisy"),
        Method(_REWARD, [_FEW_RATINGS, _RATINGS], _AFRESH),
        Method(_REWARD, [0], _SHUFFLED, earlier=folder / "shuffled"),
    ]
    panel = partial(replace, PANELS["restaurants"], methods=methods)
    return {name: measure(runner, panel(env_settings={"domain": name}), tastes) for name in domains}


def _conclusion(domain: str, policies: Mapping[str, Floats], rewards: Scores | None) -> str:
    lead = paired(policies[_CARRIED], policies[_HANDCRAFTED])
    words = f"{Path(domain).name}: the town's {_AGENT} leads {_HANDCRAFTED} by {lead:z.2f}."
    if rewards is not None:
        value = rewards.value(f"{_REWARD}, {_CARRIED}", 0)
        words += f" The town's {_RATINGS} ratings have a value of {value:z.2f}."
    return words


def _add_policies(
    report: Report, policies: Mapping[str, Mapping[str, Floats]], slots: Mapping[str, int]
) -> None:
    rows: list[Row] = [
        {"domain": Path(domain).name, "slots": slots[domain], "policy": name}
        | {"score": mean_interval(scores), "lead": paired(scores, found[_HANDCRAFTED])}
        for domain, found in policies.items()
        for name, scores in found.items()
    ]
    report.heading("Policies")
    caption = (
        f"{_AGENT} is carried over from the town as it is, goes on learning for {_FEW_DIALOGUES:,} "
        f"dialogues, or learns from scratch in as many. {PRIORITY} searched on the domain itself. "
        f"The lead is over {_HANDCRAFTED}, and brackets hold 95% intervals over seeds."
    )
    formats = dict.fromkeys(("score", "lead"), "z.2f")
    add_table(report, "policies", rows, caption, formats, title="Scores on other domains")


def _add_rewards(report: Report, rewards: Mapping[str, Scores]) -> None:
    rows: list[Row] = [
        {"domain": Path(domain).name}
        | {key: row[key] for key in ("reward", "ratings", "value", "score", "accuracy")}
        for domain, scores in rewards.items()
        for row in scores.rows()
    ]
    report.heading("Rewards")
    caption = (
        f"A reward that is carried over, or goes on, starts from {_RATINGS} noisy ratings in the "
        "town, by a rater of the same taste. The ratings shown were made on the domain itself. "
        "A value of 0 is the score of the better control, and 1 is that of gp-sarsa on the true "
        "reward. Brackets hold 95% intervals over tastes."
    )
    formats = dict.fromkeys(("value", "score", "accuracy"), "z.2f")
    add_table(report, "rewards", rows, caption, formats, title="Value on other domains")
