"""The docs' `python` and `sh` blocks run, page by page. Their `console` blocks are too slow."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    blocks = blocks_of(page)
    if any("data/" in code for _, code in blocks):
        (tmp_path / "data").symlink_to(request.getfixturevalue("public_data"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            done = subprocess.run(
                ["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stderr[-2000:]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_api_page_is_what_the_docstrings_say():
    reference = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["reference"]
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == reference(), (
        "run python docs/make_api.py"
    )
