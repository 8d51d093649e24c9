import gymnasium as gym
import numpy as np

import dialgym
from dialgym.experiments.reproduce import rescored


def test_another_formula_is_both_paid_and_reported():
    envs = gym.make_vec(rescored.ENV, 16, formula="hurried")

    def ask_then_close(seen):
        return 0 if seen[0] else 3

    outcomes = dialgym.evaluate(ask_then_close, envs, 64, seed=0).outcomes
    np.testing.assert_allclose(outcomes["score"], outcomes["right"] - 0.1 * outcomes["turns"])
    corpus = dialgym.collect(envs, 64, 0, ask_then_close)
    np.testing.assert_allclose(np.sort(corpus.ratings), np.sort(outcomes["score"]), atol=1e-5)


def test_the_experiment_runs_within_its_budgets(cli, tmp_path):
    found = cli("reproduce", "ratings", "--seeds", 1, "--workers", 1, "--out", tmp_path)
    regrets = {(row["reward"], row["ratings"]): row["regret"] for row in found["rows"]}
    assert regrets["bayesian", 100] < 0.15
    assert all(row["ratings"] <= (row["budget"] or 850) for row in found["online"])
    for row in found["long_training"]:
        assert row["learnt"] > max(row["learnt by stalling"], row["learnt by quitting"])
    assert all(row["states"] <= 32 for row in found["summary"])
    assert (tmp_path / "ratings.png").read_bytes().startswith(b"\x89PNG")
