"""`dialgym reproduce trips`, cut down to a few dialogues."""

from dataclasses import replace

import pytest

from dialgym.experiments.grid import Runner
from dialgym.experiments.reproduce import benchmark, trips


def test_it_sets_ratings_beside_their_controls_and_goals_beside_multiwoz(monkeypatch):
    monkeypatch.setattr(trips, "_CALLS", 500)
    panel = replace(trips._PANEL.only(["bayesian"], [100]), practice=200)
    monkeypatch.setattr(trips, "_PANEL", panel)
    monkeypatch.setattr(benchmark, "best_order", lambda *_, **__: ["answer", "book", "offer"])
    fields = trips.reproduce(Runner(workers=1), range(1000, 1002)).fields
    scores = {row["reward"]: row["score"] for row in fields["rewards"]}
    assert scores.keys() == {"bayesian", "unrated", "priority", "true"}
    control = max(scores["unrated"], scores["priority"])
    assert fields["rewards"][0]["gain"] == pytest.approx(scores["bayesian"] - control)
    for row in fields["goals"][:5]:
        assert row["simulated"] == pytest.approx(row["MultiWOZ"], abs=0.06)
