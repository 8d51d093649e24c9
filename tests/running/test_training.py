import json
import shutil
import sys
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from dialgym import collect
from dialgym.corpus import Corpus
from dialgym.errors import DialgymError
from dialgym.experiments.run.environments import make_vector_env
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.training import train
from dialgym.plugins import OnlineReward
from dialgym.registry import REWARDS, installed, reward_plugin
from dialgym.rewards import DistanceMinimisation
from dialgym.rewards.raters import ScoreRater
from dialgym.saved import load_run
from dialgym.simulation.channel import CHANNEL_FILE
from dialgym.simulation.network import USER_FILE

TOWN, RESTAURANTS = "TownInfo-v0", "Restaurants-v0"
TORCHLESS = [name for name in installed(REWARDS) if name not in ("rnn", "gp")]
ASK_THEN_CLOSE = 0.07
TRUTH = {"score", "is_success", "turns", "empty", "right", "wrong", "original_reward"}


def spy(reward, source, env=RESTAURANTS, **settings):
    settings = {"dialogues": 60, "test_dialogues": 5} | settings
    return train(Run(env, "spy", reward, agent_settings={"source": source}, **settings))


@pytest.mark.parametrize("source", ["env", "NEXT_STEP", "SAME_STEP", "corpus"])
@pytest.mark.parametrize("reward", TORCHLESS)
def test_every_reward_keeps_its_budget_and_hides_the_truth(trial_plugins, reward, source):
    trained = spy(reward, source, rated=30, practice=20)
    used = trained.result["ratings"]
    assert used == 0 if reward in ("true", "unrated") else 0 < used <= 30
    if source == "corpus":
        corpus = trained.agent.corpus
        assert np.isnan(corpus.successes).all()
        assert corpus.rated.sum() <= used
        assert np.isfinite(corpus.steps.rewards).all()
        if not isinstance(reward_plugin(reward), OnlineReward):
            assert corpus.rated.sum() == used
    else:
        assert "action_mask" in trained.agent.keys
        assert bool(trained.agent.keys & TRUTH) == (reward == "true")


def test_ratings_counts_what_the_rater_was_really_asked(trial_plugins, monkeypatch):
    asked, answer = [], ScoreRater.__call__
    monkeypatch.setattr(ScoreRater, "__call__", lambda *a: asked.append(1) or answer(*a))
    trained = spy("frugal", "env", dialogues=150)
    assert 0 < trained.result["ratings"] == len(asked) < 150
    assert trained.result.curve.ratings[-1] == trained.history.ratings[-1] == len(asked)


@pytest.mark.parametrize("reward", ["frugal", "subjective"])
def test_every_online_reward_meets_the_noisy_rater_by_default(reward):
    def paid(**rater):
        run = Run(RESTAURANTS, "gp-sarsa", reward, dialogues=60, test_dialogues=20, **rater)
        return train(run).history.scores

    assert np.array_equal(paid(), paid(rater="noisy"))
    assert not np.array_equal(paid(), paid(rater="honest"))


def test_sparse_spends_a_rating_on_each_dialogue_and_stops_with_the_budget():
    assert train(Run(TOWN, "gp-sarsa", "sparse", dialogues=80)).result["ratings"] == 80
    short = train(Run(TOWN, "gp-sarsa", "sparse", dialogues=80, rated=25))
    assert short.history.ratings.tolist() == list(range(1, 26))


def test_a_fixed_policy_uses_no_ratings():
    assert train(Run(TOWN, "handcrafted", "distance")).result["ratings"] == 0


def test_a_reward_that_overspends_is_stopped(trial_plugins):
    with pytest.raises(DialgymError, match="asked for over 10 ratings"):
        spy("greedy", "corpus", rated=10)
    assert spy("greedy", "corpus", rated=10, choose=False).result["ratings"] == 10


def test_the_curve_is_of_the_true_returns(trial_plugins):
    trained = spy("true", "env", dialogues=100)
    stretches = np.reshape(trained.agent.returns, (50, 2)).mean(axis=1)
    assert trained.result.curve.score == pytest.approx(stretches)
    assert trained.result.curve.dialogues == list(range(2, 101, 2))


def test_the_reward_gets_the_agents_gamma():
    trained = train(Run(TOWN, "lspi", "distance", dialogues=300, agent_settings={"gamma": 0.9}))
    assert trained.model.gamma == 0.9


def test_a_seed_pairs_the_corpus_and_keeps_test_dialogues_apart():
    one, other = (train(Run(TOWN, "lspi", r, 3, dialogues=200)) for r in ("sparse", "shaping"))
    assert np.array_equal(one.corpus.ratings, other.corpus.ratings)
    uses = ("corpus", "rater", "picks", "reward", "agent", "test")
    assert len({Run(TOWN, "", "", seed).seed_for(u) for seed in range(9) for u in uses}) == 54


def test_a_noisy_rater_changes_the_ratings_but_not_the_corpus(trial_plugins):
    honest, noisy = (spy("distance", "corpus", TOWN, rater=name) for name in (None, "noisy"))
    assert np.array_equal(honest.agent.corpus.ratings, noisy.corpus.ratings)
    agreement = np.corrcoef(noisy.agent.corpus.ratings, noisy.corpus.ratings)[0, 1]
    assert agreement == pytest.approx(1 / np.hypot(1, 0.5), abs=0.06)


def test_the_true_reward_comes_with_the_same_corpus(trial_plugins):
    own, learnt = (spy(reward, "corpus").agent.corpus for reward in ("true", "distance"))
    assert np.array_equal(own.steps.states, learnt.steps.states)
    assert own.steps.returns(own.steps.rewards) == pytest.approx(learnt.ratings)


def test_an_agent_that_practises_does_not_feel_the_ratings_scale(tmp_path):
    logs, scores = collect(RESTAURANTS, 500, seed=0), []
    for name, ratings in ("stars", 3 + logs.ratings / 10), ("marks", 60 + 2 * logs.ratings):
        logs.with_ratings(ratings).save(path := tmp_path / f"{name}.jsonl")
        trained = train(Run(RESTAURANTS, "gp-sarsa", "paradise", corpus=str(path), practice=300))
        scores.append(trained.history.scores)
    assert np.array_equal(*scores)
    assert trained.result["success"] > 0.7


def test_another_librarys_env_can_be_trained_on():
    run = Run("FrozenLake-v1", "lspi", "true", dialogues=3000, env_settings={"is_slippery": False})
    assert train(run).result["score"] == 1.0


def test_a_vector_env_with_a_fixed_mode_gives_way_to_a_loop():
    env = make_vector_env("CartPole-v1", {}, 2, AutoresetMode.SAME_STEP)
    assert env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP


def test_a_saved_run_scores_as_it_did_and_needs_nothing_else(cli, refused, tmp_path):
    table = tmp_path / "cafes.csv"
    rows = (f"cafe {n},{'abc'[n % 3]}side,{'xy'[n % 2]}tea,0{n}" for n in range(12))
    table.write_text("\n".join(["name,area,drink,phone", *rows]))
    domain = tmp_path / "cafes.toml"
    cli("domain", table, "--informable", "area,drink", "--requestable", "phone", "--out", domain)
    command = ("train", RESTAURANTS, "--agent", "gp-sarsa", "--reward", "true", "--dialogues", 300)
    first = cli(*command, "--domain", domain, "--out", tmp_path / "run")
    assert "already exists" in refused(*command, "--out", tmp_path / "run")
    table.unlink()
    domain.unlink()
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    again = cli("evaluate", moved)
    assert (again["score"], again["success"]) == (first["score"], first["success"])
    assert first["success"] > 0.7
    assert cli("evaluate", moved, "--seed", 1)["score"] != first["score"]
    assert cli("evaluate", moved, "--error-rate", 0.4)["score"] < first["score"]


def test_logs_alone_and_a_fitted_reward(cli, refused, tmp_path):
    logs, model = tmp_path / "logs.jsonl", tmp_path / "model.npz"
    cli("simulate", TOWN, "--dialogues", 1500, "--out", logs)
    lspi = ("train", TOWN, "--agent", "lspi", "--out", tmp_path / "run", "--overwrite")
    learnt = cli(*lspi, "--reward", "distance", "--corpus", logs, "--rated", 900)
    assert learnt["ratings"] == 900
    assert learnt["score"] > ASK_THEN_CLOSE

    DistanceMinimisation(gamma=0.98).fit(Corpus.load(logs).take(slice(1200))).save(model)
    fitted = cli(*lspi, "--reward", model)
    assert fitted["ratings"] == 1200
    assert fitted["score"] > ASK_THEN_CLOSE
    assert load_run(tmp_path / "run").agent.gamma == 0.98
    assert "over the budget of 100" in refused(*lspi, "--reward", model, "--rated", 100)
    assert "γ = 0.98" in refused(*lspi, "--reward", model, "--set", "agent.gamma=0.5")
    assert "no use for a corpus" in refused(*lspi, "--reward", "frugal", "--corpus", logs)
    assert "has 1,500" in refused(
        *lspi, "--reward", "sparse", "--corpus", logs, "--dialogues", 2000
    )


def test_logs_with_acts_alone_are_tracked(tmp_path):
    simulated = collect(RESTAURANTS, 1500, seed=0)
    replace(simulated.visible(), steps=None).save(tmp_path / "logs.jsonl")
    trained = train(Run(RESTAURANTS, "gp-sarsa", "bayesian", corpus=str(tmp_path / "logs.jsonl")))
    assert trained.tracking is not None
    assert trained.result["ratings"] == 1500
    assert trained.result["success"] > 0.7


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("Town-v0 --agent lspi --reward sparse", "cannot make Town-v0"),
        ("TownInfo-v0 --agent lsp --reward sparse", "unknown agent 'lsp': choose from a2c"),
        ("TownInfo-v0 --agent lspi --reward spars", "unknown reward 'spars'"),
        ("TownInfo-v0 --agent lspi --reward sparse --rater kind", "unknown rater 'kind'"),
        ("TownInfo-v0 --agent lspi --reward sparse --dialogues 0", "dialogues must be"),
        ("TownInfo-v0 --agent lspi --reward sparse --rated 0", "is rated"),
        ("TownInfo-v0 --agent lspi --reward sparse --corpus none.jsonl", "none.jsonl"),
        ("TownInfo-v0 --agent lspi --reward sparse --set env.colour=red", "colour"),
        ("TownInfo-v0 --agent lspi --reward sparse --set agent.depth=3", "depth"),
        ("TownInfo-v0 --agent lspi --reward sparse --set ppo.gamma=1", "unknown owner"),
        ("TownInfo-v0 --agent gp-sarsa --reward subjective --rated 0", "a rating for every"),
        ("TownInfo-v0 --agent gp-sarsa --reward subjective --set reward.depth=3", "depth"),
        ("TownInfo-v0 --agent absent --reward true", "(no_such_module:Agent) cannot load"),
        ("TownInfo-v0 --agent misfit --reward true", "must be a subclass"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(trial_plugins, refused, tmp_path, words, cause):
    message = refused("train", *words.split(), "--out", tmp_path / "run")
    assert cause in message
    assert message.count("\n") == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dialgym_run": 2}, "format version 2"),
        ({"seed": "x"}, "damaged"),
        ({"agent": "gone"}, "unknown agent 'gone'"),
        ({"copied": ["domain"], "env_settings": {"domain": ".."}}, "own copy of its domain"),
        ({"env": "this:Nothing-v0"}, "cannot make Nothing-v0"),
    ],
)
def test_a_damaged_run_is_refused_and_imports_nothing(refused, tmp_path, change, cause):
    assert "has no run.json" in refused("evaluate", tmp_path)
    train(Run(TOWN, "lspi", "sparse", dialogues=50, test_dialogues=5)).save(tmp_path)
    manifest = tmp_path / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert cause in refused("evaluate", tmp_path)
    assert "this" not in sys.modules


def test_a_fitted_user_is_copied_and_a_built_in_name_is_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(str(files("dialgym.simulation") / "data"), "dstc2")
    Path("dstc2/report.html").write_text("Transcripts, which the run has no need of.")
    settings = {"user": "dstc2", "channel": "dstc2"}
    train(Run(TOWN, "handcrafted", "true", env_settings=settings)).save("run")
    copied = {file.name for file in Path("run/inputs/user").iterdir()}
    assert copied == {USER_FILE, CHANNEL_FILE}
    assert load_run("run").env_settings == settings | {"user": str(tmp_path / "run/inputs/user")}


def test_list_names_every_plugin_and_says_which_cannot_load(trial_plugins, cli):
    listed = cli("list")
    agents = {row["name"]: row for row in listed["agents"]}
    text = "RestaurantsText-v0", "TripsText-v0"
    assert {*listed["environments"]} == {TOWN, RESTAURANTS, *text, *listed["suite"]}
    assert agents["spy"]["package"] == "trial-plugins"
    assert "cannot load" in agents["absent"]["summary"]
    assert {row["name"]: row["learnt"] for row in listed["rewards"]}["frugal"] == "on-line"
