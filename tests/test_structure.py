"""The import rules that import-linter cannot see, since agents/ and wrappers/ lie outside src/."""

import re
from pathlib import Path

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
