"""`dialgym reproduce transfer`, cut down to a few dialogues."""

import json

import pytest

from dialgym import Run, train
from dialgym.agents import GPSarsa, Priority, SlotPPOAgent
from dialgym.cli import main
from dialgym.experiments.reproduce import transfer
from dialgym.experiments.run import task

pytest.importorskip("sb3_contrib")


def test_the_command_measures_what_a_user_would(monkeypatch, tmp_path, capsys):
    for agent, dialogues in (SlotPPOAgent, 100), (Priority, 500), (GPSarsa, 20):
        monkeypatch.setattr(agent, "dialogues", dialogues)
    monkeypatch.setattr(transfer, "_FEW_DIALOGUES", 20)
    monkeypatch.setattr(task, "CORPUS_SIZE", 150)
    words = "reproduce transfer --domain laptops --seed 1000 --seeds 1 --workers 1 --json"
    assert main(words.split()) == 0
    found = json.loads(capsys.readouterr().out)
    policies = {row["policy"]: row for row in found["policies"]}
    assert (policies["handcrafted"]["lead"], policies["untrained"]["slots"]) == (0, 12)

    town = {"rated": 100, "rater": "noisy", "env_settings": {"taste": 1000}}
    train(Run("Restaurants-v1", "gp-sarsa", "bayesian", 1000, **town)).save(tmp_path / "town")
    there = {"taste": 1000, "domain": "laptops"}
    expected = train(Run("Restaurants-v1", "gp-sarsa", tmp_path / "town", 1000, env_settings=there))
    scores = {row["reward"]: row["score"] for row in found["rewards"]}
    assert scores["bayesian, carried over"] == expected.result["score"]
    assert scores["bayesian, carried over"] != scores["bayesian, carried over, shuffled"]
