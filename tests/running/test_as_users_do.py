"""Whole commands and other libraries' own classes, where their parts are tested elsewhere."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics

import dialgym

ENV = "Restaurants-v0"


def test_train_and_evaluate_hear_a_fitted_user_through_its_own_channel(cli, tmp_path):
    logs, user = tmp_path / "logs.jsonl", tmp_path / "user"
    dialgym.collect(gym.make(ENV), 400, seed=0).visible().save(logs)
    cli("fit-user", logs, "--out", user)

    def score(name, *options):
        words = ("--agent", "handcrafted", "--reward", "true", "--out", tmp_path / name)
        return cli("train", ENV, "--user", user, *words, *options)["score"]

    own = score("alone")
    assert own == score("named", "--channel", user)
    assert own > score("twice", "--error-rate", 0.15)
    user.rename(tmp_path / "moved")
    assert cli("evaluate", tmp_path / "alone")["score"] == own


def test_a_recurrent_network_scores_as_in_a_loop_that_carries_its_state():
    contrib, torch = pytest.importorskip("sb3_contrib"), pytest.importorskip("torch")

    class SameCaller(RecordEpisodeStatistics):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=0)

    env = SameCaller(gym.make("TownInfo-v0"))
    model = contrib.RecurrentPPO(
        "MlpLstmPolicy", env, seed=3, policy_kwargs={"lstm_hidden_size": 8}
    )
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights)

    def score(remembers):
        (observation, info), state, ended = env.reset(), None, False
        while not ended:
            action, state = model.predict(observation, state, deterministic=True)
            observation, _, ended, _, info = env.step(int(action))
            state = state if remembers else None
        return info["score"]

    assert score(remembers=True) != score(remembers=False)
    found = dialgym.evaluate(model, env, 3, seed=0).outcomes["score"]
    assert np.allclose(found, score(remembers=True))
