"""What a comparison concludes: its winner, its controls and its curves."""

import csv
import shlex
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from dialgym import Grid, compare, train
from dialgym.experiments.reports.cells import cells_of
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.verdict import add_verdict
from dialgym.experiments.run.spec import Result, Run

TOWN = "TownInfo-v0"


def cells_scoring(scores):
    outcomes = {"ratings": 0, "success": 0.5}
    return cells_of(
        [
            Result(Run(TOWN, f"agent{a}", "true", seed, rated=c), outcomes | {"score": score})
            for (c, a, seed), score in np.ndenumerate(scores)
        ]
    )[0]


def verdict_on(scores, **controls):
    """The fields of a verdict on scores [conditions, agents, seeds], and controls' likewise."""
    beside = [
        replace(cell, method={"control": name})
        for name, theirs in controls.items()
        for cell in cells_scoring(theirs)
    ]
    add_verdict(report := Report(""), cells_scoring(scores), beside)
    return report.fields


def test_the_verdict_says_whether_the_result_is_good():
    noise = np.random.default_rng(0).normal(0, 0.1, (3, 2, 1, 8))
    ours, same, worse = noise[0], noise[1], noise[2] - 1

    def said(count, **controls):
        return verdict_on(ours[:count], **{k: v[:count] for k, v in controls.items()})["verdict"]

    for count in 1, 2:
        assert "No control was run" in said(count)
        assert "The result is good" in said(count, unrated=worse, priority=worse)
        assert "The result is not yet good" in said(count, unrated=same, priority=same)
        mixed = said(count, unrated=worse, priority=same)
        assert "beats training with no ratings, but not the best fixed order" in mixed
    assert "no ratings in 1 of 2" in said(2, unrated=np.array([worse[0], same[1]]))


def test_two_seeds_give_no_impossible_interval():
    grid = Grid(TOWN, "lspi", ["distance", "bayesian"], 2, rated=50, env_settings={"max_turns": 40})
    fields = compare(grid, workers=1, controls=False).fields
    assert max(row["success_high"] for row in fields["rows"]) == 1
    assert min(row["turns_low"] for row in fields["rows"]) == 0
    assert max(row["turns_high"] for row in fields["rows"]) == 40
    (gap,) = fields["differences"]
    assert (gap["success_low"], gap["success_high"]) == (-1, 1)


def test_the_next_command_adds_seeds_to_the_same_grid_until_it_can_train_the_winner(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    grid = Grid(
        *(TOWN, ["handcrafted", "lspi"], "distance", 1, 5),
        dialogues=100,
        choose=False,
        test_dialogues=200,
        env_settings={"max_turns": [20, 30], "channel": "perfect"},
        agent_settings={"lspi": {"gamma": 0.01}},
    )
    first = compare(grid, "my results", workers=1, controls=False).fields
    more = cli(*shlex.split(first["next"])[1:], "--workers", 1)
    assert (more["runs"], more["reused"]) == (40, 4)
    assert more["controls"] == []
    assert all(winner["clear"] for winner in more["winners"])
    trained = cli(*shlex.split(more["next"])[1:])
    with (tmp_path / "my results" / "runs.csv").open() as file:
        first_seed = [float(row["score"]) for row in csv.DictReader(file) if row["seed"] == "5"]
    assert trained["score"] == max(first_seed)


def test_a_winner_must_beat_every_rival_seed_by_seed():
    luck, noise = np.random.default_rng(0).normal(0, [[10], [0.1]], (2, 8))
    assert verdict_on([[luck, luck + 1 + noise, luck - 1]])["verdict"].startswith(
        "The winner is agent1 on true, ahead of agent0"
    )
    tied = verdict_on([[luck + 1 - noise + noise.mean(), luck + 1.01, luck]])
    assert tied["winners"] == [{"agent": "agent1", "reward": "true", "clear": False}]
    assert tied["verdict"].startswith("No clear winner")
    assert "agent1 on true leads agent0" in tied["verdict"]
    assert verdict_on([[[0.0], [5.0]]])["verdict"].startswith("No clear winner")


def test_among_equal_methods_in_many_conditions_a_winner_is_seldom_named():
    draws = np.random.default_rng(0).normal(size=(100, 10, 2, 5))
    false = [any(winner["clear"] for winner in verdict_on(one)["winners"]) for one in draws]
    assert np.mean(false) <= 0.1  # Without the correction it would be 0.4.


def test_curves_are_drawn_over_settings_of_the_run_the_env_and_a_plugin():
    grid = Grid(
        *(TOWN, ["lspi", "random"], "distance", 2),
        dialogues=[100, 200, 400],
        test_dialogues=50,
        env_settings={"max_turns": [10, 20]},
        agent_settings={"lspi": {"gamma": [0.9, 0.99]}},
    )
    report = compare(grid, workers=1, controls=False)
    drawings = {part.name: part.content for part in report.parts if part.kind == "figure"}
    assert drawings.keys() == {"means", "by-dialogues", "by-env-max_turns", "by-agent-gamma"}
    drawings["by-agent-gamma"](figure := Figure())
    first = [r for r in report.fields["rows"] if (r["dialogues"], r["env.max_turns"]) == (100, 10)]
    low, high, level = (row["score"] for row in first)
    lspi, random = figure.axes[0].lines
    assert lspi.get_xydata() == pytest.approx(np.array([[0.9, low], [0.99, high]]))
    assert list(random.get_ydata()) == pytest.approx([level, level])


def test_controls_stand_beneath_the_rows_and_change_no_other_result(tmp_path):
    grid = Grid(TOWN, "lspi", ["sparse", "distance"], 3, dialogues=300, rated=[100, 200])
    plain = compare(grid, workers=1, controls=False).fields
    report = compare(grid, tmp_path, workers=1)
    for key in ("rows", "differences", "failed", "runs", "reused"):
        assert report.fields[key] == plain[key]
    assert plain["controls"] == []
    controls = {(row["control"], row["rated"]): row for row in report.fields["controls"]}
    assert list(controls) == [
        ("unrated", None),
        ("priority", None),
        ("shuffled", 100),
        ("shuffled", 200),
    ]
    row = controls["shuffled", 100]
    shuffled = [Run(TOWN, "lspi", row["reward"], seed, 300, 100, "shuffled") for seed in range(3)]
    assert row["score"] == pytest.approx(np.mean([train(run).result["score"] for run in shuffled]))
    assert str(report).startswith(("The winner is", "No clear winner in any condition."))
    lines = {
        name: (tmp_path / name).read_text().splitlines() for name in ("summary.csv", "runs.csv")
    }
    assert (len(lines["summary.csv"]), len(lines["runs.csv"])) == (1 + 4, 1 + 12)
    assert "priority" in (tmp_path / "summary.tex").read_text()
    assert {"by-rated.svg", "by-rated.pdf", "summary-controls.csv"} <= {
        file.name for file in tmp_path.iterdir()
    }


def test_no_control_is_run_where_none_makes_sense():
    grid = Grid("FrozenLake-v1", "random", "true", 2, test_dialogues=20)
    assert compare(grid, workers=1).fields["controls"] == []
