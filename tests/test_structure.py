"""The project's own rules that `make lint` cannot see, as agents/ and wrappers/ are not in src/."""

import os
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize(
    ("folder", "out_of_reach"),
    [
        ("src", "agents|wrappers"),
        ("agents", "agents|wrappers|experiments|chat|cli"),
        ("wrappers", "agents|wrappers|experiments|chat|cli"),
    ],
)
def test_imports_point_one_way(folder, out_of_reach):
    pattern = re.compile(rf"^\s*(from|import) dialgym\.({out_of_reach})\b", re.M)
    sources = list((ROOT / folder).rglob("*.py"))
    assert sources
    assert [source for source in sources if pattern.search(source.read_text("utf-8"))] == []


@pytest.mark.parametrize("package", ["dialgym", "agents", "wrappers"])
def test_no_module_leads_back_to_itself(package, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.delitem(sys.modules, "agents", raising=False)  # The folders of tests so named.
    monkeypatch.delitem(sys.modules, "wrappers", raising=False)
    graph = grimp.build_graph(package, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert any(imports.values())
    TopologicalSorter(imports).prepare()


def test_ci_passes_no_skip_and_no_warning(tmp_path):
    for file in (ROOT / "pyproject.toml", ROOT / "tests" / "conftest.py"):
        shutil.copy(file, tmp_path)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_thing')")
    (tmp_path / "test_each.py").write_text(
        "import warnings, pytest\n"
        "def test_skips(): pytest.skip()\n"
        "def test_warns(): warnings.warn('unexpected')\n"
        "def test_passes(): pass\n"
    )
    command = [sys.executable, "-m", "pytest", ".", "--continue-on-collection-errors"]
    env = os.environ | {"CI": "true"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "2 failed, 1 passed, 1 error" in done.stdout
