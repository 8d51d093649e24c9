import numpy as np
import pytest

from dialgym import pretraining
from dialgym.envs.logs import track
from dialgym.experiments.reproduce import active, active_embeddings
from dialgym.experiments.reproduce.active_dstc2 import stream
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import train
from dialgym.rewards.online.active import gp_learner
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.rewards.online.recurrent import Autoencoder


def trained(reward, rater, seeds=range(4), **settings):
    return [
        train(Run(active.ENV, "gp-sarsa", reward, s, 850, rater=rater, **settings)) for s in seeds
    ]


def late_success(runs):
    return np.mean([run.history.successes[500:] for run in runs])


@pytest.mark.parametrize(("rater", "most"), [("noisy", 90), ("lenient", 160)])
def test_frugal_nears_the_true_reward_on_few_ratings(rater, most):
    runs = trained("frugal", rater)
    assert late_success(runs) > late_success(trained("true", None)) - 0.04
    assert np.mean([run.result["ratings"] for run in runs]) < most


def test_a_budget_binds_and_is_made_to_last():
    (run,) = trained("frugal", "noisy", [0], rated=30)
    assert run.history.ratings[200] < run.history.ratings[-1] <= 30


@pytest.mark.parametrize(("agent", "held"), [("lspi", 2000), ("maskable-ppo", 8000)])
def test_other_agents_learn_from_frugal(agent, held):
    result = train(Run(active.ENV, agent, "frugal", dialogues=held)).result
    assert result["success"] > 0.7
    assert result["ratings"] < 400


def test_an_unknown_setting_is_refused():
    with pytest.raises(
        ValueError, match="unknown setting of this reward 'speed': choose from pace"
    ):
        trained("frugal", "noisy", reward_settings={"speed": 2})


def test_reproduce(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(active_embeddings, "_DIALOGUES", 200)
    monkeypatch.setattr(pretraining, "_UNLABELLED", 300)
    printed = cli("reproduce", "active", "--seeds", 1, "--workers", 1, "--out", tmp_path / "out")
    rows = {(row["reward"], row["rater"]): row for row in printed["rows"]}
    assert len(rows) == 27
    noisy = {reward: row["success"] for (reward, rater), row in rows.items() if rater == "noisy"}
    assert f"{max(noisy, key=noisy.get)} teaches the best policy" in printed["verdict"]
    assert rows["subjective", "honest"]["success"] == rows["true", None]["success"] > 0.8
    assert [rows[reward, None]["queries"] for reward in ("rnn", "unrated", "priority")] == [0] * 3
    assert rows["agreed", "noisy"]["queries"] == 850
    assert rows["gp", "honest"]["queries"] < rows["gp", "careless"]["queries"]
    assert rows["subjective", "shuffled"]["collapses"] == 1
    assert {path.stem for path in tmp_path.glob("out/*.png")} == {
        "success",
        "queries",
        "embeddings",
    }


def test_real_ratings_are_learnt_from_a_few_of_them(dstc2):
    logs, dev = track(dstc2["train"]), track(dstc2["dev"])
    network = Autoencoder().fit(logs.visible())
    for make in lambda: gp_learner(network), lambda: frugal_learner(logs.steps.layout):
        auc, asked = np.mean([stream(make(), logs, dev, seed) for seed in range(5)], axis=0)
        assert auc > 0.85
        assert asked < len(logs) / 4
