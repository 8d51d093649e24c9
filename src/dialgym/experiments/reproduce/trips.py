"""Trips: are its goals like MultiWOZ's, and do ratings teach a reward there?"""

import numpy as np

from dialgym.corpus import Layout
from dialgym.envs.collection import collect
from dialgym.experiments.grid import Runner
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.benchmark import Method, Panel, measure
from dialgym.experiments.reproduce.results import add_table
from dialgym.experiments.run.environments import make_env
from dialgym.experiments.statistics import mean_interval, paired
from dialgym.registry import agent_class
from dialgym.tracking.summary import TRIPS

SEEDS = 30

_OURS = Method("bayesian", (100, 400))
# With its usual 5,000 dialogues, GP-SARSA's luck outweighs the difference between rewards.
_PANEL = Panel(
    "Trips", TRIPS, "gp-sarsa", SEEDS, _OURS.budgets, [_OURS, _OURS.shuffled()], practice=20_000
)
_CALLS = 10_000
_IN_MULTIWOZ = {
    "one part": 0.24,
    "two parts": 0.54,
    "three parts": 0.22,
    "a booking": 0.71,
    "a booking that is full": 0.07,
    "success": None,
}
_MULTIWOZ_TURNS = 11.6


def reproduce(runner: Runner, seeds: range) -> Report:
    """Describe simulated trips, and measure the value of ratings on them."""
    scores, few = measure(runner, _PANEL, seeds), _OURS.budgets[0]
    report = Report("Trips", {})
    gain = paired(scores(_OURS.name, few), scores(scores.control))
    report.verdict(
        f"{few} ratings have a value of {scores.value(_OURS.name, few):z.2f}. They change the "
        f"score by {gain:z.2f}, against {scores.control}, which reads none."
    )
    rows: list[Row] = [
        {key: row[key] for key in ("reward", "ratings", "value", "score")}
        | {"gain": paired(scores(*key), scores(scores.control))}
        for key, row in zip(scores.results, scores.rows(), strict=True)
    ]
    caption = (
        f"gp-sarsa practises for {_PANEL.practice:,} dialogues on each reward. A value of 0 is the "
        "score of the better control, and 1 is that on the true reward. The gain is in score, over "
        "that control. Brackets hold 95% intervals over tastes."
    )
    formats = dict.fromkeys(("value", "score", "gain"), "z.2f")
    add_table(report, "rewards", rows, caption, formats, title="The value of ratings")
    _add_goals(report, seeds[0])
    return report


def _add_goals(report: Report, seed: int) -> None:
    env = make_env(TRIPS, {"error_rate": 0})
    corpus = collect(env, _CALLS, seed, agent_class("handcrafted").create(Layout.of(env), seed))
    facts = []
    for dialogue in map(corpus.dialogue, range(_CALLS)):
        parts = len({act.slot.partition(" ")[0] for act in dialogue.goal})
        openings = [turn.system[0] for turn in dialogue.turns if turn.system]
        facts.append(
            [
                *(parts == count for count in (1, 2, 3)),
                any("booking" in act.slot for act in dialogue.goal),
                any(act.kind == "canthelp" and "booking" in act.slot for act in openings),
                dialogue.success,
                sum(turn.said is not None for turn in dialogue.turns),
            ]
        )
    *shares, turns = np.array(facts, np.float64).T
    rows: list[Row] = [
        {"dialogues with": name, "simulated": mean_interval(column), "MultiWOZ": theirs}
        for (name, theirs), column in zip(_IN_MULTIWOZ.items(), shares, strict=True)
    ]
    caption = (
        f"The handcrafted policy held {_CALLS:,} dialogues, in which nothing was misheard. Callers "
        f"took {mean_interval(turns):.1f} turns, against {_MULTIWOZ_TURNS} in MultiWOZ."
    )
    formats = dict.fromkeys(("simulated", "MultiWOZ"), ".1%")
    add_table(report, "goals", rows, caption, formats, title="Beside MultiWOZ")
