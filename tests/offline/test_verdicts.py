"""fit-user and fit-reward open with a verdict, and with a next command that works."""

import html
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from camrest import camrest_domain

from dialgym import Corpus
from dialgym.cli import main
from dialgym.corpus.convlab import read_convlab
from dialgym.domain import Hypothesis, parse_acts
from dialgym.experiments.fitting.user_fitting import fit_and_report


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow(cli, found, *more):
    return cli(*shlex.split(found["next"])[1:], *more)


def test_camrests_user_is_too_poor_until_its_goodbyes_are_marked(public_data, tmp_path):
    archive = public_data / "convlab" / "camrest.zip"
    corpus, domain = read_convlab(archive), camrest_domain(archive, tmp_path)
    fields = fit_and_report(corpus, domain=domain).report.fields
    assert not fields["usable"]
    assert all(words in fields["verdict"] for words in ("too poor", "real ones 4.1", "bye()"))

    def with_goodbye(dialogue):
        *earlier, leaving, last = dialogue.turns
        heard = (Hypothesis(leaving.heard[0].acts or parse_acts("bye()")),)
        last = replace(last, system=last.system or parse_acts("bye()"))
        return replace(dialogue, turns=[*earlier, replace(leaving, heard=heard), last])

    mended = Corpus.from_dialogues(with_goodbye(corpus.dialogue(n)) for n in range(len(corpus)))
    fields = fit_and_report(mended, domain=domain).report.fields
    assert fields["usable"], fields["verdict"]


def test_a_good_user_opens_the_terminal_and_the_page(restaurants, capsys, tmp_path):
    restaurants.save("logs.jsonl")
    assert main(["fit-user", "logs.jsonl", "--out", "my user"]) == 0
    opening = capsys.readouterr().out.partition("\n\n")[0]
    assert opening.startswith("This user is good enough to train on.")
    command = opening.splitlines()[-1].strip()
    page = html.unescape(re.sub("</?span>", "", (tmp_path / "my user/report.html").read_text()))
    assert page.index("</h1>") < page.index(command) < page.index("Fitted to")
    assert main([*shlex.split(command)[1:], "--dialogues", "20", "--test-dialogues", "20"]) == 0


@pytest.mark.parametrize(
    ("system", "told"),
    [("hello()", {}), ("", {"said": "inform(food=thai)"}), ("request(food)", {}), ("sing()", {})],
)
def test_one_turn_dialogues_never_give_a_user_to_train_on(system, told, capsys, tmp_path):
    turn = {"system": system, "user": "inform(food=thai, area=north)"} | told
    goal = "inform(food=thai, area=north)"
    lines = [json.dumps({"id": n, "goal": goal, "turns": [turn]}) for n in range(30)]
    (tmp_path / "logs.jsonl").write_text("\n".join(lines))
    (tmp_path / "town.csv").write_text("name,food,area\na,thai,north\nb,irish,south\nc,thai,south")
    status = main(["fit-user", "logs.jsonl", "--domain", "town.csv", "--out", "user"])
    printed = capsys.readouterr()
    if status:
        assert "longer dialogues are needed" in printed.err
        assert not (tmp_path / "user").exists()
    else:
        assert printed.out.startswith("This user is too poor to train on. No logged caller replies")


def test_a_good_reward_stands_beside_its_controls_and_leads_to_training(town, cli):
    town.take(slice(200)).save("logs.jsonl")
    found = cli("fit-reward", "logs.jsonl", "--reward", "paradise", "--out", "reward")
    assert found["usable"]
    assert [row["model"] for row in found["baselines"]] == ["turn count", "act counts"]
    assert [row["model"] for row in found["controls"]] == ["shuffled", "unrated"]
    assert found["controls"][0]["lead_low"] > 0.3
    assert "the best simpler method, act counts" in found["verdict"]
    assert found["next"].startswith("dialgym train TownInfo-v0")
    assert follow(cli, found, "--practice", 20, "--test-dialogues", 20)["ratings"] == 200


def test_a_reward_fitted_to_noise_is_too_poor_and_leads_to_more_ratings(town, cli, tmp_path):
    corpus = town.take(slice(200))
    corpus.save("logs.jsonl")
    noise = np.random.default_rng(0).integers(1, 6, 60)
    rows = [f"{name},{stars}" for name, stars in zip(corpus.ids, noise, strict=False)]
    (tmp_path / "sheet.csv").write_text("\n".join(["id,Q 1", *rows]))
    sheet = ("--ratings", "sheet.csv", "--rating-column", "Q 1")
    found = cli("fit-reward", "logs.jsonl", *sheet, "--out", "reward")
    assert not found["usable"]
    assert found["verdict"].startswith("This reward is too poor to train on.")
    assert follow(cli, found)["rated"] == 60


def test_the_next_command_finds_a_reward_whose_folder_has_a_plugins_name(town, cli):
    town.take(slice(200)).save("logs.jsonl")
    found = cli("fit-reward", "logs.jsonl", "--reward", "paradise", "--out", "paradise")
    assert follow(cli, found, "--practice", 20, "--test-dialogues", 20)["ratings"] == 200


def test_the_next_command_finds_a_user_whose_folder_has_a_built_in_name(restaurants, cli):
    restaurants.save("logs.jsonl")
    found = cli("fit-user", "logs.jsonl", "--out", "unfriendly")
    follow(cli, found, "--dialogues", 20, "--test-dialogues", 20)
    assert Path("policy/inputs/user/user.xml").is_file()
