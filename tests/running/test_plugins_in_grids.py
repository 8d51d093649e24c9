"""Plugins that are not installed: named as `module:Name`, or defined in a notebook."""

import os
import subprocess
import sys
import threading

import pytest

from dialgym.errors import DialgymError
from dialgym.experiments.grid import Runner
from dialgym.experiments.run.spec import Run
from dialgym.plugins import Agent

TOWN = "TownInfo-v0"

AGENT = """
import numpy as np
from dialgym.plugins import Agent
from my_choice import ACTION

class Fixed(Agent):
    def act(self, observations, masks, deterministic):
        return np.full(len(observations), ACTION)
"""

NOTEBOOK = """
import sys
import numpy as np
from dialgym import Grid, compare
from dialgym.plugins import Agent
from dialgym.rewards import DistanceMinimisation

def choice():
    return {action}

class Fixed(Agent):
    def act(self, observations, masks, deterministic):
        return np.full(len(observations), choice())

class Mine(DistanceMinimisation):
    pass

grid = Grid("TownInfo-v0", [Fixed, "lspi"], [Mine], seeds=2, dialogues=100, test_dialogues=50)
fields = compare(grid, "out", workers={workers}, controls=False).fields
assert not fields["failed"], fields["failed"]
print(fields["reused"], fields["rows"][0]["agent"], fields["rows"][0]["turns"])
"""


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in ("my_agent", "my_choice"):
        sys.modules.pop(name, None)


def test_an_edit_to_what_a_module_imports_is_run_anew_though_the_old_is_still_loaded(tmp_path):
    def attempt():
        runner = Runner("grid", workers=1)
        (result,) = runner.run([Run(TOWN, "my_agent:Fixed", "true", test_dialogues=50)])
        return runner.reused, result["turns"] == 1

    (tmp_path / "my_agent.py").write_text(AGENT)
    (tmp_path / "my_choice.py").write_text("ACTION = 0")
    for name in ("my_agent.py", "my_choice.py"):
        os.utime(name, (0, 0))
    assert attempt() == (0, False)
    (tmp_path / "plot.py").write_text("# No plugin imports this.")
    assert attempt() == (1, False)
    (tmp_path / "my_choice.py").write_text("ACTION = 3  # Close the dialogue.")
    assert attempt() == (0, True)


def test_a_notebooks_plugins_reach_workers_and_are_reused_only_while_unchanged():
    def session(action, workers, blank_lines=0):
        source = "\n" * blank_lines + NOTEBOOK.format(action=action, workers=workers)
        done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    assert session(3, workers=2) == ["0", "Fixed", "1.0"]
    reused, _, turns = session(0, workers=1, blank_lines=3)
    assert reused == "2"  # The runs of lspi, whose reward is the same.
    assert float(turns) > 1


def test_an_object_that_cannot_be_pickled_is_refused():
    lock = threading.Lock()

    class Locked(Agent):
        def act(self, observations, masks, deterministic):
            with lock:
                return masks.argmax(axis=1)

    with pytest.raises(DialgymError, match="Locked must be pickled"):
        Runner(workers=1).run([Run(TOWN, Locked, "true")])
