"""The reproduction of El Asri et al. (2013), and its yardstick."""

import csv
from dataclasses import replace
from itertools import product

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym import DialgymError
from dialgym.experiments.summary_policies import best_summary_policy


def test_the_search_finds_as_good_a_policy_as_trying_them_all():
    env = gym.make("TownInfo-v0")
    best = best_summary_policy(env)
    # Closing with a slot empty costs 3, which nothing makes up for.
    masks = best.masks & ((best.states[:, :1] == 0) | (np.arange(4) != 3))
    rivals = [replace(best, actions=np.array(a)) for a in product(*map(np.flatnonzero, masks))]
    assert len(rivals) == 3**3 * 2**3
    for dialogues, kept in (1000, 30), (8000, 5):
        rivals.sort(key=lambda policy: -dialgym.evaluate(policy, env, dialogues, seed=1).score)
        del rivals[kept:]
    found, *others = (dialgym.evaluate(p, env, 50_000, seed=2).score for p in (best, *rivals))
    assert found > max(others) - 0.004


def test_the_search_refuses_continuous_observations():
    with pytest.raises(DialgymError, match="100 states at most"):
        best_summary_policy("Restaurants-v0")


def test_reproduce_shaping(cli, tmp_path):
    found = cli("reproduce", "shaping", "--seeds", 4, "--workers", 1, "--out", tmp_path / "out")
    assert found["spearman"]["shaping"] > 0.8
    assert found["spearman"]["distance"] > 0.8
    assert found["spearman_uniform"]["shaping"] < found["spearman"]["shaping"]
    assert found["ask_then_close"]["score"] == pytest.approx(0.07, abs=0.04)
    assert found["policies"]["best summary policy"].endswith("confirm, close")
    pairs = {(row["reward"], row["dialogues"]) for row in found["rows"]}
    assert pairs == set(product(["shaping", "distance", "sparse"], [600, 2300]))
    for row in found["rows"]:
        assert found["ask_then_close"]["score"] < row["score"] < found["best"]["score"] + 0.03
        assert row["score_low"] <= row["score"] <= row["score_high"]
        assert row["empty"] < 0.1 < row["confirmed"] <= 3 < row["turns"]
    controls = {row["reward"]: row["score"] for row in found["controls"]}
    assert list(controls) == ["unrated", "priority", "shuffled"]
    assert controls["shuffled"] < min(row["score"] for row in found["rows"])
    with (tmp_path / "out" / "table1.csv").open(encoding="utf-8") as file:
        written = [float(row["score"]) for row in csv.DictReader(file)]
    assert written[:6] == pytest.approx([row["score"] for row in found["rows"]])
    assert (tmp_path / "out" / "scores.png").read_bytes().startswith(b"\x89PNG")
