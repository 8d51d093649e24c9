import csv
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.multitest import multipletests

from dialgym.cli import main
from dialgym.errors import DialgymError
from dialgym.experiments.axes import read_grid
from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.report import Report
from dialgym.experiments.run.spec import Run, reward_file
from dialgym.experiments.run.training import train
from dialgym.experiments.statistics import mean_interval
from dialgym.experiments.workers.store import open_store
from dialgym.rewards import DistanceMinimisation

TOWN = "TownInfo-v0"
QUICK = ("--dialogues", 200, "--test-dialogues", 100, "--workers", 1, "--no-controls")


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_rows_are_means_of_single_runs_and_differences_are_paired(cli, tmp_path):
    methods = ("--agents", "lspi,gp-sarsa", "--rewards", "sparse,distance", "--practice", 60)
    found = cli("compare", TOWN, *methods, "--seeds", 3, *QUICK, "--out", tmp_path)
    settings = {"dialogues": 200, "test_dialogues": 100, "practice": 60}
    scores = [
        [train(Run(TOWN, agent, reward, seed, **settings)).result["score"] for seed in range(3)]
        for agent in ("lspi", "gp-sarsa")
        for reward in ("sparse", "distance")
    ]
    assert [row["score"] for row in found["rows"]] == pytest.approx(np.mean(scores, axis=1))
    gaps = np.subtract(scores[1:], scores[0])
    for row, gap in zip(found["differences"], gaps, strict=True):
        assert row["baseline"] == "lspi, sparse"
        assert (row["score"], row["score_low"], row["score_high"]) == pytest.approx(
            mean_interval(gap)
        )
    raw = [ttest_1samp(gap, 0).pvalue for gap in gaps]
    corrected = [row["score_p"] for row in found["differences"]]
    assert corrected == pytest.approx(multipletests(raw, method="holm")[1])
    assert [float(row["score"]) for row in rows(tmp_path / "runs.csv")] == [*np.ravel(scores, "F")]
    assert {row["agent"] for row in rows(tmp_path / "curves.csv")} == {"gp-sarsa"}
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("Learning curves", "Paired", np.__version__))


def test_only_matching_runs_are_reused_and_no_report_is_lost(cli, tmp_path):
    grid = ("compare", TOWN, "--agents", "lspi", "--rewards", "sparse", *QUICK, "--out", tmp_path)
    first = cli(*grid, "--seeds", 2)
    table = (tmp_path / "runs.csv").read_bytes()
    assert cli(*grid, "--seeds", 2) == first | {"reused": 2}
    assert not (tmp_path / "earlier").exists()
    assert cli(*grid, "--seeds", 3, "--rewards", "shaping,sparse")["reused"] == 2
    assert (tmp_path / "earlier/1/runs.csv").read_bytes() == table
    assert (tmp_path / "differences.csv").exists()
    assert cli(*grid, "--seeds", 2, "--max-turns", 9)["reused"] == 0
    assert not (tmp_path / "differences.csv").exists()
    assert (tmp_path / "earlier/2/differences.csv").exists()


def test_an_input_counts_by_its_content(tmp_path):
    corpus = train(Run(TOWN, "lspi", "sparse", dialogues=400)).corpus
    model = tmp_path / "model.npz"

    def attempt():
        runner = Runner(tmp_path / "grid", workers=1)
        (result,) = runner.run([Run(TOWN, "lspi", str(model), dialogues=200)])
        assert result.run.reward == str(model)
        return runner.reused, result["ratings"]

    DistanceMinimisation().fit(corpus).save(model)
    assert attempt() == (0, 400)
    model.touch()
    assert attempt() == (1, 400)
    DistanceMinimisation().fit(corpus.take(slice(300))).save(model, overwrite=True)
    assert attempt() == (0, 300)


def test_new_code_or_libraries_are_run_anew(trial_plugins, forget_plugins, tmp_path, monkeypatch):
    def reused(probe=None):
        forget_plugins()
        runner = Runner(tmp_path / "grid", workers=1)
        runner.run([Run(TOWN, agent, "true") for agent in ("moody", "random")], probe)
        return runner.reused

    assert (reused(), reused()) == (0, 2)
    with (trial_plugins / "trial_plugins.py").open("a") as source:
        source.write("# An edit.\n")
    assert reused() == 1
    assert reused(lambda trained: {"more": 1}) == 0
    assert reused(lambda trained: {"other": 1}) == 0
    monkeypatch.setattr("dialgym.experiments.grid.library_versions", lambda: {"newer": "9"})
    assert reused() == 0


def test_a_probe_adds_outcomes():
    runs = [Run(TOWN, "lspi", "sparse", dialogues=n) for n in (40, 50)]
    results = Runner(workers=1).run(runs, lambda trained: {"size": np.int64(len(trained.corpus))})
    assert column(results, "size").tolist() == [40, 50]


def test_a_failing_run_is_reported_and_the_rest_stand(trial_plugins, tmp_path, capsys):
    grid = f"compare {TOWN} --agents moody --rewards true --seeds 2 --no-controls".split()
    grid += ["--workers", "1"]
    assert main([*grid, "--set", "moody.trouble=null,raise", "--out", str(tmp_path / "g")]) == 1
    assert "ZeroDivisionError: division by zero" in capsys.readouterr().out
    assert [bool(row["error"]) for row in rows(tmp_path / "g/runs.csv")] == [False, True] * 2
    assert len(rows(tmp_path / "g/summary.csv")) == 1
    with pytest.raises(DialgymError, match="1 of 1 runs failed"):
        Runner().run([Run(TOWN, "moody", "true", agent_settings={"trouble": "raise"})])


def test_a_toml_grid_finds_its_files_and_flags_override_it(cli, tmp_path):
    cli("simulate", TOWN, "--dialogues", 300, "--out", tmp_path / "logs.jsonl")
    (tmp_path / "grid.toml").write_text(
        f'\ufeffenv = "{TOWN}"\nagents = ["lspi", "lspi"]\nrewards = "distance"\nseeds = 50\n'
        'corpus = "logs.jsonl"\nrated = [50, 100]\n[agent_settings.lspi]\ngamma = [0.9, 0.99]\n'
    )
    found = cli("compare", tmp_path / "grid.toml", "--seeds", 2, *QUICK, "--out", tmp_path / "out")
    assert [(row["ratings"], row["agent.gamma"], row["seeds"]) for row in found["rows"]] == [
        (rated, gamma, 2) for rated in (50, 100) for gamma in (0.9, 0.99)
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = ", "grid.toml: Invalid value"),
        ("agent = 'lspi'", "unknown field `agent`"),
        ("rated = ['many']", "`rated[0]`"),
        ("rated = []", "rated is an empty list"),
        ("seeds = 0", "seeds must be"),
        ("seeds = 9_000_000_000", "the limit is 1,000,000"),
        ("corpus = 'grid.toml'", "grid.toml, line 1"),
        ("[agent_settings.ppo]\ngamma = 1", "unknown agent in agent_settings 'ppo'"),
        ("[env_settings]\nmax_turns = -1", "every run failed"),
        ("x = " + "[" * 5000, "grid.toml"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_grid_is_refused_with_its_cause(refused, tmp_path, text, cause):
    (tmp_path / "grid.toml").write_text(f"env = '{TOWN}'\n{text}")
    methods = ("--agents", "lspi", "--rewards", "sparse")
    message = refused("compare", tmp_path / "grid.toml", *methods, *QUICK, "--out", tmp_path / "o")
    assert cause in message.splitlines()[-1]
    assert "dialgym-input" not in message


def test_a_folder_of_other_things_or_a_newer_store_is_left_alone(refused, tmp_path):
    grid = ("compare", TOWN, "--agents", "random", "--rewards", "true", "--out", tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert "already exists" in refused(*grid)
    with open_store(tmp_path):
        assert "another comparison is running" in refused(*grid)
    sqlite3.connect(tmp_path / "runs.sqlite").execute("PRAGMA user_version = 2").connection.close()
    assert "format version 2" in refused(*grid)
    (tmp_path / "runs.sqlite").write_text("no database, but long enough to have a header" * 9)
    assert "not a database" in refused(*grid)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_preset_keeps_its_report_and_reuses_its_runs(cli, refused, tmp_path, monkeypatch):
    def reproduce(runner, seeds):
        results = runner.run(Run(TOWN, "random", "true", seed) for seed in seeds)
        return Report("A preset", {"seeds": [result.run.seed for result in results]})

    monkeypatch.setattr("dialgym.experiments.reproduce.shaping.reproduce", reproduce)
    preset = ("reproduce", "shaping", "--seed", 7, "--workers", 1, "--out", tmp_path)
    assert cli(*preset, "--seeds", 2) == {"seeds": [7, 8], "reused": 0}
    assert "already exists" in refused(*preset, "--seeds", 3)
    assert "no use for --dstc2" in refused(*preset, "--dstc2", tmp_path)
    assert cli(*preset, "--seeds", 3, "--overwrite") == {"seeds": [7, 8, 9], "reused": 2}
    assert len(rows(tmp_path / "runs.csv")) == 3


def test_a_path_is_never_taken_for_the_plugin_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("distance").mkdir()
    Path("grid.toml").write_text('rewards = ["distance", "./distance"]')
    rewards = [
        *read_grid("grid.toml")["rewards"],
        Run(TOWN, "lspi", Path("distance")).reward,
        Run.of({"env": TOWN, "agent": "lspi", "reward": Path("distance")}).reward,
    ]
    assert list(map(reward_file, rewards)) == [None, *[Path("distance/reward.npz")] * 3]
