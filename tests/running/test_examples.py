import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
ASK_THEN_CLOSE = 0.07


def test_the_example_package_installs_and_competes(cli, tmp_path, monkeypatch, forget_plugins):
    source, site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "source"), tmp_path / "site"
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    pip = (sys.executable, "-m", "pip", "install", "--quiet", *offline)
    subprocess.run([*pip, "--target", site, source], check=True)
    monkeypatch.syspath_prepend(site)
    forget_plugins()

    listed = cli("list")
    theirs = [r for r in listed["agents"] + listed["rewards"] if r["package"] == "dialgym-example"]
    assert [row["name"] for row in theirs] == ["monte-carlo", "final-state"]
    methods = ("--agents", "lspi,monte-carlo", "--rewards", "distance,final-state")
    grid = ("--seeds", 2, "--workers", 1, "--out", tmp_path / "grid")
    rows = cli("compare", "TownInfo-v0", *methods, *grid)["rows"]
    assert len(rows) == 4
    assert all(row["score"] > ASK_THEN_CLOSE for row in rows)
    both = ("--agent", "monte-carlo", "--reward", "final-state", "--out", tmp_path / "run")
    assert cli("train", "TownInfo-v0", *both)["score"] == cli("evaluate", tmp_path / "run")["score"]


@pytest.mark.parametrize(
    ("script", "needs", "least"),
    [
        ("q_learning.py", "gymnasium", 0.2),
        ("sb3_masks.py", "sb3_contrib", 0.85),
        ("skrl_ppo.py", "skrl", 0.15),
    ],
)
def test_each_script_learns(script, needs, least, capsys, tmp_path, monkeypatch):
    pytest.importorskip(needs)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > least
