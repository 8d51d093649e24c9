"""The benchmark of the value of ratings. Its runs here are on tuning tastes."""

from dataclasses import replace

import numpy as np
import pytest

from dialgym import Run, collect, evaluate
from dialgym.agents import Priority
from dialgym.corpus import Layout
from dialgym.experiments.grid import Runner
from dialgym.experiments.reproduce import ratings, ratings_checks
from dialgym.experiments.reproduce.benchmark import PANELS, Method, Scores, measure
from dialgym.experiments.run.environments import make_batch
from dialgym.experiments.run.spec import Result
from dialgym.rewards import RewardModel

TASTES = range(1000, 1012)
_OUTCOMES = {"success": 1.0, "accuracy": 1.0, "ratings": 0}


class Hurry(RewardModel):
    """A third party's reward, which is a prior and nothing else."""

    name = "hurry"

    def learn(self, corpus):
        pass

    def turn_rewards(self, transitions):
        return -np.ones(len(transitions.actions))


def scored(**scores):
    """The scores of a made-up panel, with every reward at 100 ratings."""
    blind = ("unrated", "priority", "true")
    return Scores(
        PANELS["towninfo"],
        {
            (name, 0 if name in blind else 100): [
                Result(Run("", "", "", seed), _OUTCOMES | {"score": x})
                for seed, x in enumerate(column)
            ]
            for name, column in scores.items()
        },
    )


def test_a_value_is_a_ratio_of_means_against_the_better_control():
    others = {"true": [10, 20, 30], "ours": [9, 15, 27]}
    for controls in ([1, 2, 3], [8, 10, 24]), ([8, 10, 24], [1, 2, 3]):
        scores = scored(unrated=controls[0], priority=controls[1], **others)
        assert scores.value("ours", 100).mean == pytest.approx((17 - 14) / (20 - 14))
        assert scores.value("true", 0).mean == 1


def test_the_report_says_when_more_ratings_hurt():
    scores = scored(unrated=[0, 0, 0], priority=[0, 0, 0], true=[9, 10, 11], bayesian=[8, 9, 9])
    more = scored(bayesian=[3, 4, 3]).results["bayesian", 100]
    panel = scores.panel.only(["bayesian"], [100, 400])
    report = ratings.report_on([Scores(panel, {**scores.results, ("bayesian", 400): more})])
    assert [step["hurts"] for step in report.fields["steps"]] == [True]
    assert "100 noisy ratings give bayesian 87%" in report.fields["verdict"]


def test_novel_tastes_are_valued_apart():
    scores = scored(unrated=[0, 0, 0], priority=[0, 0, 0], true=[10, 10, 10], bayesian=[8, 10, 3])
    report = ratings.report_on([Scores(scores.panel.only(["bayesian"], [100]), scores.results)])
    (row,) = report.fields["novel"]
    assert (row["familiar"], row["novel"]) == pytest.approx((0.9, 0.3))


@pytest.fixture(scope="module")
def town():
    panel = PANELS["towninfo"].only(["paradise", "paradise, shuffled"], [400])
    return measure(Runner(workers=1, progress=False), panel.joined_by([Hurry]), TASTES)


def test_only_reading_the_ratings_earns_a_value(town):
    assert town.value("paradise", 400).mean > 0.5
    for name, budget in ("paradise, shuffled", 400), ("Hurry", 400), ("Hurry, shuffled", 100):
        assert town.value(name, budget).mean < 0


def test_each_seed_has_its_taste_and_keeps_its_budget(town):
    for (_, budget), results in town.results.items():
        assert [result.run.env_settings["taste"] for result in results] == list(TASTES)
        assert {result["ratings"] for result in results} == {budget}


def test_one_order_serves_every_taste_and_beats_the_plain_ones(town):
    (order,) = {tuple(result.run.agent_settings["order"]) for result in town.results["priority", 0]}
    envs = [make_batch("TownInfo-v0", {"taste": taste}, 500) for taste in range(1000, 1060)]

    def mean_score(order):
        policy = Priority(Layout.of(envs[0]), order)
        return np.mean([evaluate(policy, env, 500, seed=0).score for env in envs])

    plain = "ask, close", "ask, confirm, close", "confirm and ask, ask, confirm, close"
    assert mean_score(order) > max(map(mean_score, plain)) - 0.01


def test_accuracy_is_measured_on_line_without_a_further_rating(monkeypatch):
    monkeypatch.setattr(Priority, "dialogues", 10_000)
    panel = replace(PANELS["online"], methods=[Method("frugal", [60]), Method("subjective", [60])])
    panel = replace(panel, dialogues=200)
    scores = measure(Runner(workers=1, progress=False), panel, TASTES[:2])
    rows = {row["reward"]: row for row in scores.rows()}
    assert 0.2 < rows["frugal"]["accuracy"] < 1
    assert rows["frugal"]["asked"] <= 60
    assert np.isnan(rows["subjective"]["accuracy"])


def test_the_ending_gives_success_away_in_v0_and_not_in_v1():
    v0, v1 = (ratings_checks.ending_auc(collect(f"Restaurants-v{n}", 3000, 0)) for n in (0, 1))
    assert v1 < 0.6 < 0.7 < v0


def test_the_command(cli, refused, tmp_path, monkeypatch):
    for name, panel in PANELS.items():
        rival = "subjective" if panel.dialogues else "distance"
        budgets = [25] if panel.dialogues else [100, 400]
        monkeypatch.setitem(PANELS, name, panel.only([panel.methods[0].name, rival], budgets))
    monkeypatch.setattr(Priority, "dialogues", 10_000)
    monkeypatch.setattr(ratings_checks, "_CONDITIONS", [("touchy", "noisy")])
    monkeypatch.setattr(ratings_checks, "_LONG_TRAINING", 300)
    command = ("reproduce", "ratings", "--seed", 1000, "--seeds", 1, "--workers", 1)
    found = cli(*command, "--rewards", f"{__name__}:Hurry", "--out", tmp_path)
    cells = {(row["task"], row["learning"], row["reward"], row["ratings"]) for row in found["rows"]}
    assert len(cells) == len(found["rows"])
    for task in "TownInfo-v0", "Restaurants-v1":
        assert (task, "off-line", f"{__name__}:Hurry", 400) in cells
    assert ("Restaurants-v1", "on-line", "frugal", 25) in cells
    assert [row["value"] for row in found["rows"] if row["reward"] == "true"] == [1, 1, 1]
    assert [row["rival"] for row in found["shortfalls"]] == ["distance", "distance"]
    assert len(found["soundness"]) == 7
    (safety,) = found["safety"]
    assert safety["worst"] == pytest.approx(safety["frugal"] - safety["true"])
    assert (tmp_path / "ratings.png").read_bytes().startswith(b"\x89PNG")
    assert "unknown reward 'mine'" in refused(*command, "--rewards", "mine")
    assert "no use for --small" in refused("reproduce", "shaping", "--small")
