import csv
import re

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import dialgym
from dialgym import SUITE, Run, run_suite, train
from dialgym.agents import Handcrafted
from dialgym.chat import ChatService
from dialgym.domain import as_domain

QUICK = "--workers", 1, "--test-dialogues", 50
CONDITIONS = {  # Errors, masks and user, as in PyDial's benchmark configurations 1 to 6.
    "-Clean": (0, True, "standard"),
    "-CleanUnmasked": (0, False, "standard"),
    "": (0.15, True, "standard"),
    "-Unmasked": (0.15, False, "standard"),
    "-Unfriendly": (0.15, True, "unfriendly"),
    "-Noisy": (0.3, True, "standard"),
}


class FailsOnHotels(Handcrafted):
    @classmethod
    def create(cls, layout, seed, **settings):
        if "stars" in layout.slots:
            raise dialgym.DialgymError("no hotels")
        return cls(layout, enough=1)


def first_steps(envs):
    seen, info = envs.reset(seed=0)
    return seen, info["action_mask"], envs.step(np.zeros(envs.num_envs, int))[0]


@pytest.mark.parametrize("domain", ["restaurants", "hotels", "laptops"])
def test_each_id_is_restaurants_under_its_published_condition(domain):
    for name, (error_rate, masks, user) in CONDITIONS.items():
        task = f"{domain.title()}{name}-v1"
        settings = {"domain": domain, "error_rate": error_rate, "masks": masks, "user": user}
        assert task in SUITE
        np.testing.assert_equal(
            first_steps(gym.make_vec(task, 64)),
            first_steps(gym.make_vec("Restaurants-v1", 64, **settings)),
        )


def test_the_table_holds_the_runs_and_their_mean(cli, tmp_path):
    command = "suite", "--agents", "random", "--seeds", 3, "--out", tmp_path / "out", *QUICK
    found = cli(*command, "--tasks", "NOISY")
    tasks = [task for task in SUITE if "Noisy" in task]
    scores = np.array(
        [
            [
                train(Run(t, "random", "true", s, test_dialogues=50)).result["score"]
                for s in range(3)
            ]
            for t in tasks
        ]
    )
    rows = [row for row in found["rows"] if row["method"] == "random"]
    assert [row["task"] for row in rows] == [*tasks, "Mean"]
    for row, values in zip(rows, [*scores, scores.mean(axis=0)], strict=True):
        interval = stats.ttest_1samp(values, 0).confidence_interval()
        assert [row["score_low"], row["score_high"]] == pytest.approx(interval)
    assert found["verdict"].startswith("The winner is handcrafted, ahead of random")
    assert "random wins on no task, and loses on 3 tasks" in found["verdict"]
    with (tmp_path / "out" / "suite.csv").open(encoding="utf-8-sig") as file:
        assert float([*csv.DictReader(file)][-1]["random score"]) == pytest.approx(scores.mean())
    half = (interval.high - interval.low) / 2
    page = re.sub("<[^>]*>", "", (tmp_path / "out" / "report.html").read_text("utf-8"))
    assert f"{scores.mean():.1f} ± {half:.1f}" in page


def test_a_rerun_of_one_task_does_only_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr("dialgym.experiments.reports.suite.add_means", lambda *_: None)  # Slow.
    settings = {"out": tmp_path, "workers": 1, "seeds": 1, "test_dialogues": 20}
    assert run_suite("random", "Hotels-v1", **settings).fields["reused"] == 0
    fields = run_suite("random", ["Hotels-v1", "Laptops-v1"], **settings).fields
    assert (fields["reused"], fields["runs"]) == (2, 4)


def test_an_agent_that_fails_a_task_has_no_mean():
    tasks = ["Restaurants-v1", "Hotels-v1"]
    report = run_suite(FailsOnHotels, tasks, workers=1, seeds=2, test_dialogues=20)
    own = [row["task"] for row in report.fields["rows"] if row["method"] != "handcrafted"]
    assert own == ["Restaurants-v1"]
    assert [(row["env"], row["error"]) for row in report.fields["failed"]] == [
        ("Hotels-v1", "no hotels")
    ]
    assert re.search(r"^Mean .*% +– +–$", str(report), re.M)


def test_each_reward_and_setting_has_its_column(cli):
    options = "--reward", "true,subjective", "--dialogues", "20,30", "--seeds", 1, "--taste", 3
    found = cli("suite", "--agent", "gp-sarsa", "--tasks", "Hotels-v1", *options, *QUICK)
    assert {row["method"]: row["ratings"] for row in found["rows"]} == {
        "handcrafted": 0,
        "gp-sarsa, dialogues=20": 0,
        "gp-sarsa, dialogues=30": 0,
        "gp-sarsa, subjective, dialogues=20": 20,
        "gp-sarsa, subjective, dialogues=30": 30,
    }
    run = Run("Hotels-v1", "handcrafted", "true", test_dialogues=50, env_settings={"taste": 3})
    assert found["rows"][0]["score"] == train(run).result["score"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tasks", "hostels"], "no task of the suite has 'hostels'"),
        (["--tasks", ","], "name at least one task"),
        (["--set", "env.masks=false"], "to change masks, use dialgym compare"),
        (["--set", "env.taste=1,2"], "give one taste"),
    ],
)
def test_what_would_not_be_the_suite_is_refused(refused, options, message):
    assert message in refused("suite", "--agents", "random", *options)


def test_a_run_on_a_task_is_evaluated_and_served_in_its_domain(cli, tmp_path):
    run = tmp_path / "run"
    trained = cli("train", "Hotels-Noisy-v1", "--agent", "handcrafted", "--out", run)
    assert cli("evaluate", run)["score"] == trained["score"]
    assert cli("evaluate", run, "--env", "Hotels-Clean-v1")["score"] > trained["score"]
    with ChatService(None, run=run) as service:
        assert service.domain == as_domain("hotels")
