"""The whole path, for a team that has only understood acts, and a sheet that rates a few calls."""

import pandas as pd

from dialgym.corpus.dstc2 import read_dstc2
from dialgym.domain import format_acts

WORDS = ["Strongly disagree", "Disagree", "Slightly disagree"]
WORDS += ["Slightly agree", "Agree", "Strongly agree"]


def test_from_spreadsheets_to_a_policy(public_data, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    calls = read_dstc2(public_data / "dstc2", "train")
    rows = [
        (call.id, call.caller, format_acts(turn.system), format_acts(acts), confidence)
        for call in map(calls.dialogue, range(len(calls)))
        for turn in call.turns
        for acts, confidence in turn.heard[:1]
    ]
    log = pd.DataFrame(rows, columns=["Call ID", "Caller", "System", "User", "Confidence"])
    log.to_csv("log.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    sheet = pd.DataFrame({"ID": calls.ids, "Rating": [WORDS[int(r) - 1] for r in calls.ratings]})
    sheet[::3].to_excel("sheet.xlsx", index=False, startrow=2)

    cli("domain", public_data / "venues" / "CamRestaurants-dbase.db", "--out", "town.toml")
    assert cli("import", "table", "log.csv", "--out", "log.jsonl")["turns"] == 11_677
    user = cli("fit-user", "log.jsonl", "--domain", "town.toml", "--out", "user")
    assert user["log_likelihood"] > user["baseline_log_likelihood"]
    reward = cli("fit-reward", "log.jsonl", "--ratings", "sheet.xlsx", "--out", "reward")
    assert reward["rated"] == 538
    assert reward["spearman"] > 0.45

    def success(agent, reward):
        env = "Restaurants-v0", "--domain", "town.toml", "--user", "user", "--channel", "user"
        words = "--agents", agent, "--rewards", reward, "--out", f"{agent}-{reward}"
        # Single runs on the fitted reward range over twenty points.
        return cli("compare", *env, *words, "--seeds", 10, "--workers", 1)["rows"][0]["success"]

    learnt = success("gp-sarsa", "reward")
    assert learnt > success("random", "true") + 0.2
    assert learnt > success("gp-sarsa", "true") - 0.15
