import os
import shutil
import sys
from pathlib import Path

import pytest

from dialgym import registry

ENTRY_POINTS = """
[dialgym.agents]
spy = trial_plugins:Spy
moody = trial_plugins:Moody
absent = no_such_module:Agent
misfit = trial_plugins:GREEDY

[dialgym.rewards]
greedy = trial_plugins:GREEDY
"""


@pytest.fixture
def forget_plugins():
    """Make this process look for plugins anew, as a fresh one would."""

    def forget():
        sys.modules.pop("trial_plugins", None)
        registry.GIVEN.clear()
        registry.installed.cache_clear()

    yield forget
    forget()


@pytest.fixture
def trial_plugins(tmp_path, monkeypatch, forget_plugins):
    """Install trial_plugins.py for this process and its children, and return where it is."""
    site = tmp_path / "site"
    record = site / "trial_plugins-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: trial-plugins\nVersion: 1\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)
    shutil.copy(Path(__file__).with_name("trial_plugins.py"), site)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    forget_plugins()
    return site
