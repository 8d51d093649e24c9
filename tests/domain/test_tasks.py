"""Any table becomes a task that a handcrafted policy solves, and that GP-SARSA learns."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def play(cli, tmp_path):
    def run(table, agent, *options):
        cli("domain", table, *options, "--out", tmp_path / "domain.toml", "--overwrite")
        words = ["--domain", tmp_path / "domain.toml", "--agent", agent, "--reward", "true"]
        return cli("train", "Restaurants-v0", *words, "--out", tmp_path / agent)

    return run


@pytest.mark.parametrize("file", ["restaurant_db.json", "CamRestaurants-dbase.db", "hotel_db.json"])
def test_the_cambridge_tables(public_data, play, file):
    table = public_data / "venues" / file
    assert play(table, "handcrafted")["success"] > 0.88
    assert play(table, "gp-sarsa")["success"] > 0.82
    assert play(table, "random")["success"] < 0.5


def test_ten_thousand_venues_with_twelve_slots(tmp_path, play):
    random = np.random.default_rng(0)
    slots = {f"Slot {n}": random.integers(3 + 4 * n, size=10_000) for n in range(12)}
    table = tmp_path / "city.csv"
    pd.DataFrame({**slots, "phone": range(10_000)}).to_csv(table, index_label="name")
    options = "--informable", ",".join(slots)
    assert play(table, "handcrafted", *options)["success"] > 0.75
    assert play(table, "gp-sarsa", *options)["success"] > 0.65
    assert play(table, "random", *options)["success"] < 0.5
