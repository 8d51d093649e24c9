"""What fit-reward concludes and shows for logs of text or intents."""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dialgym.experiments.fitting.reward_quality import STEPS_ALONE
from dialgym.experiments.fitting.verdicts import judge_reward
from dialgym.experiments.reports.report import Report
from dialgym.experiments.statistics import Estimate

INTENTS = (
    [{"system": f"{act}()", "user": "track_parcel()"} for act in ("greet", "ask_id", "tell")],
    {"system": "fallback()", "user": "want_human()"},
)
TEXT = (
    [
        {"system": "", "user": "", "system_text": system, "user_text": user}
        for system, user in [
            ("What is the order's number?", "It is 4512"),
            ("It arrives on Monday.", "Great, and the other one?"),
            ("That is on its way too.", "Lovely, cheers"),
        ]
    ],
    {"system": "", "user": "", "system_text": "I don't understand.", "user_text": "You're useless"},
)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_logs(turns, scale=(1, 5), shuffled=False, by_turn=False):
    """Every third dialogue has one bad turn among good ones, and the low rating."""
    (good, bad), rng, lines = turns, np.random.default_rng(0), []
    for n in range(90):
        said = [good[k] for k in rng.integers(3, size=5)]
        said[n % 4] = bad if n % 3 == 0 else said[n % 4]
        rating = {"rating": scale[int(rng.integers(3) > 0 if shuffled else n % 3 > 0)]}
        line = {"turns": [said[0] | rating, *said[1:]]} if by_turn else {"turns": said} | rating
        lines.append(json.dumps({"id": n, "tags": {"bot": "ab"[n % 2]}} | line))
    Path("logs.jsonl").write_text("\n".join(lines))
    return "logs.jsonl"


def page_commands():
    return re.sub("</?span>", "", Path("reward/report.html").read_text())


def marked_turns():
    page = html.unescape(Path("reward/report.html").read_text())
    return re.findall(r'<div class="turn marked">(.*?)</div>', page, re.S)


@pytest.mark.parametrize(("turns", "complaint"), [(INTENTS, "want_human"), (TEXT, "useless")])
def test_the_complaint_is_named_and_its_turn_is_marked(turns, complaint, cli):
    found = cli("fit-reward", write_logs(turns), "--out", "reward")
    assert found["verdict"].startswith("This reward is good enough to score dialogues.")
    assert "train" not in found["verdict"]
    assert "predicts the ratings better" not in found["verdict"]
    assert ("encoder" in found) == (turns is TEXT)
    first = found["complaints"][0]
    assert complaint in first["says"]
    assert [first[key] for key in ("dialogues", "rating", "rest")] == [30, 1, 5]
    assert len(marked_turns()) == 3
    assert all(complaint in turn for turn in marked_turns())


def test_shuffled_ratings_give_a_poor_reward_and_no_complaint(cli):
    found = cli("fit-reward", write_logs(INTENTS, shuffled=True), "--out", "reward")
    assert found["verdict"].startswith("This reward is too poor to score dialogues.")
    assert (found["usable"], found["complaints"]) == (False, [])


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_next_commands_work(shuffled, cli):
    logs = write_logs(INTENTS, scale=(0, 1), shuffled=shuffled)
    cli("fit-reward", logs, "--target", "success", "--out", "reward")
    *scoring, estimating = re.findall("<code>dialgym (.*?) </code>", page_commands())
    assert [cli(*line.split())["dialogues"] for line in scoring] == ([] if shuffled else [90])
    assert {"a", "b"} <= {row["group"] for row in cli(*estimating.split())["rows"]}


def test_ratings_of_yes_and_no_are_shown_as_percentages(cli):
    cli("fit-reward", write_logs(INTENTS, scale=(0, 1)), "--out", "reward")
    page = Path("reward/report.html").read_text()
    assert 'data-label="share of yeses">0%' in page
    assert re.search(r"a \d+% chance of a yes\. It was rated no\.", page)
    assert "predicts a rating" not in page


def test_ratings_of_single_turns_stand_in_for_the_dialogues(cli):
    found = cli("fit-reward", write_logs(INTENTS, by_turn=True), "--out", "reward")
    assert (found["rated"], found["usable"]) == (90, True)
    assert "only single turns" in found["notes"][0]
    assert "dialgym choose logs.jsonl --for estimate --by bot --count 90 " in page_commands()


def test_logs_with_success_alone_need_no_target(cli):
    logs = Path(write_logs(INTENTS, scale=(False, True)))
    logs.write_text(logs.read_text().replace('"rating"', '"success"'))
    assert cli("fit-reward", logs, "--out", "reward")["auc"] > 0.9


def test_picked_ratings_lead_to_a_sample_in_a_new_sheet(cli):
    rows = (f"{n},{1 if n % 3 == 0 else 5},not random" for n in range(30))
    Path("to-rate.csv").write_text("\n".join(["id,rating,chance", *rows]))
    cli("fit-reward", write_logs(INTENTS), "--ratings", "to-rate.csv", "--out", "reward")
    drawing = re.search("dialgym (choose.*?) </code>", page_commands())[1]
    assert cli(*drawing.split())["chosen"] == 60


def test_a_test_corpus_loses_the_dialogues_that_were_fitted_to(cli):
    lines = Path(write_logs(INTENTS)).read_text().splitlines()
    Path("first.jsonl").write_text("\n".join(lines[:60]))
    found = cli("fit-reward", "first.jsonl", "--test", "logs.jsonl", "--out", "reward")
    assert "left out 60 test dialogues" in found["notes"][0]
    assert "30 rated dialogues of the test corpus" in Path("reward/report.html").read_text()


def test_the_target_is_neither_ignored_nor_dropped(town, cli, refused):
    town.take(slice(60)).save("logs.jsonl")
    success = "logs.jsonl", "--target", "success", "--out", "reward"
    assert "--target" in refused("fit-reward", *success, "--pairs", "pairs.csv")
    assert "--target success" in cli("fit-reward", *success, "--reward", "sparse")["next"]


@pytest.mark.parametrize(
    ("whole", "steps", "opening"),
    [
        (0.6, 0.5, "good enough to train on and to score dialogues."),
        (0.6, 0.05, "good enough to score dialogues but too poor to train on."),
        (0.05, 0.5, "good enough to train on but too poor to score dialogues."),
        (0.05, 0.05, "too poor to train on or to score dialogues."),
    ],
)
def test_training_is_judged_by_the_steps_and_scoring_by_all_that_was_read(whole, steps, opening):
    def row(name, quality):
        lead = Estimate.around(whole - quality, 0.05)
        return {"model": name, "spearman": Estimate.around(quality, 0.05), "lead": lead}

    baselines, own = [row("turn count", 0.0), row(STEPS_ALONE, steps)], row("", whole)["spearman"]
    judge_reward(report := Report(""), "spearman", own, baselines, [], pays=True)
    assert report.fields["verdict"].startswith(f"This reward is {opening}")
    assert (report.fields["usable"], report.fields["predictive"]) == (steps > 0.2, whole > 0.2)


def test_a_reader_that_leaves_early_causes_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "dialgym", "simulate", "TownInfo-v0", "--out", "logs.jsonl"]
    done = subprocess.run([*command, "--dialogues", "5"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.returncode == 0
    assert b"Broken" not in done.stderr
