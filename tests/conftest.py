"""Fixtures that the whole suite shares."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from dialgym.cli import main
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.errors import MissingExtraError

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("dialgym", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("dialgym")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """A fixture that needs an extra which is not installed skips its tests."""
    try:
        return (yield)
    except MissingExtraError as error:
        pytest.skip(str(error))


def _unskipped(report):
    """With CI=true a skip is a failure, so that nothing missing can make the suite pass."""
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"CI may skip nothing: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _unskipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _unskipped((yield))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Downloaded encoders stay where they are, so that each run need not fetch them again.
        shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface")
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(shared)))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data, which is no part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data (DSTC2, the Cambridge tables) in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def dstc2(public_data):
    """DSTC2's train and dev splits, by name, and both as "all"."""
    archive = public_data / "dstc2" / "dstc2_traindev.tar.xz"
    everything, dev = read_dstc2(archive), read_dstc2(archive, "dev")
    return {
        "all": everything,
        "dev": dev,
        "train": everything.take(~np.isin(everything.ids, dev.ids)),
    }


@pytest.fixture
def cli(capsys):
    """Run a command with --json, and return what it printed."""

    def run(*words):
        status = main([*map(str, words), "--json"])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out)

    return run


@pytest.fixture
def refused(capsys):
    """Run a command that must fail, and return its error message."""

    def run(*words):
        assert main(list(map(str, words))) == 1
        return capsys.readouterr().err

    return run


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--no-proxy-server"])
