"""The same numbers wherever runs are done, and whatever befalls the workers."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from dialgym.experiments.grid import Runner
from dialgym.experiments.run.spec import Run
from dialgym.experiments.run.versions import library_versions
from dialgym.experiments.workers.batches import Assignment, work
from dialgym.experiments.workers.code import Code

RUNS = 24


@pytest.fixture
def grid(trial_plugins, cli, tmp_path, monkeypatch):
    """A comparison's words, and the runs.csv that one worker makes of it."""
    monkeypatch.chdir(tmp_path)
    cli("simulate", "TownInfo-v0", "--dialogues", 300, "--out", "logs.jsonl")
    words = (
        "compare TownInfo-v0 --agents lspi,gp-sarsa,moody --rewards distance --corpus logs.jsonl "
        "--rated 100 --practice 50 --seeds 8 --test-dialogues 100 --set moody.seconds=0.2 "
        "--no-controls"
    )
    words = words.split()
    cli(*words, "--workers", 1, "--out", "one")
    (tmp_path / "marks").mkdir()
    monkeypatch.setenv("TRIAL_MARKS", str(tmp_path / "marks"))
    return words, (tmp_path / "one/runs.csv").read_text()


@pytest.fixture
def start():
    """Start a Python module in a process group of its own, which ends with the test."""

    def stop(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)

    with ExitStack() as stack:

        def begin(*words, **options):
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, words)],
                start_new_session=True,
                text=True,
                # A shell's background job inherits an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
                **options,
            )
            stack.enter_context(process)
            stack.callback(stop, process)
            return process

        yield begin


def busy_worker(folder, started, command):
    """The process id of a worker that has just begun a slow run, once so many have begun."""
    while len(marks := list((folder / "marks").iterdir())) < started:
        assert command.poll() is None
        time.sleep(0.01)
    return int(max(marks, key=lambda mark: mark.stat().st_mtime_ns).name.partition("-")[0])


def test_two_workers_of_which_one_is_killed(grid, start, tmp_path, monkeypatch):
    words, expected = grid
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    command = start("dialgym", *words, "--workers", 2, "--out", "two")
    os.kill(busy_worker(tmp_path, 3, command), signal.SIGKILL)
    assert command.wait(300) == 0
    assert (tmp_path / "two/runs.csv").read_text() == expected


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_and_a_resume(grid, start, cli, tmp_path, workers):
    words, expected = grid
    command = start("dialgym", *words, "--workers", workers, "--out", "cut", stderr=subprocess.PIPE)
    worker = busy_worker(tmp_path, 4, command)
    os.killpg(command.pid, signal.SIGINT)
    assert "Traceback" not in command.communicate(timeout=60)[1]
    assert command.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert 0 < cli(*words, "--workers", 1, "--out", "cut")["reused"] < RUNS
    assert (tmp_path / "cut/runs.csv").read_text() == expected


def test_workers_end_with_a_killed_parent_whose_runs_are_kept(grid, start, cli, tmp_path):
    words, expected = grid
    command = start("dialgym", *words, "--workers", 2, "--out", "cut", stdout=subprocess.PIPE)
    busy_worker(tmp_path, 4, command)
    command.kill()
    command.communicate(timeout=60)  # The pipe stays open for as long as any worker lives.
    assert 0 < cli(*words, "--workers", 1, "--out", "cut")["reused"] < RUNS
    assert (tmp_path / "cut/runs.csv").read_text() == expected


def test_a_scheduler_that_is_not_there_gets_one_line(refused, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("dialgym.experiments.workers.pools._CONNECT_SECONDS", 0.5)
    grid = ("compare", "TownInfo-v0", "--agents", "random", "--rewards", "true", "--out", tmp_path)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "nonsense://127.0.0.1"):
            assert "cannot reach a Dask scheduler" in refused(*grid, "--scheduler", address)


def test_a_dask_cluster_with_no_shared_files_that_loses_a_worker(grid, start, tmp_path):
    pytest.importorskip("distributed")
    words, expected = grid
    elsewhere, contact = tmp_path / "elsewhere", tmp_path / "scheduler.json"
    elsewhere.mkdir()
    local = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
    scheduler = start(
        "distributed.cli.dask_scheduler", *local, "--port", 0, "--scheduler-file", contact
    )
    while not (contact.exists() and (found := re.search(r'"(tcp://.+?)"', contact.read_text()))):
        assert scheduler.poll() is None
        time.sleep(0.05)
    lone = ("--no-nanny", "--nthreads", 2, "--local-directory", elsewhere)
    apart = os.environ | {"TMPDIR": str(elsewhere)}
    for _ in range(2):
        start("distributed.cli.dask_worker", found[1], *local, *lone, cwd=elsewhere, env=apart)
    remote = (*words, "--scheduler", found[1], "--out", "dask", "--json")
    command = start("dialgym", *remote, stdout=subprocess.PIPE)
    os.kill(busy_worker(tmp_path, 3, command), signal.SIGKILL)
    assert any(elsewhere.rglob("logs.jsonl"))
    assert json.loads(command.communicate(timeout=300)[0])["failed"] == []
    assert (tmp_path / "dask/runs.csv").read_text() == expected


def test_a_run_that_crashes_its_worker_fails_alone(trial_plugins):
    troubles = [None, "crash", None, None]
    runs = [
        Run("TownInfo-v0", "moody", "true", seed, agent_settings={"trouble": trouble})
        for seed, trouble in enumerate(troubles)
    ]
    results = Runner(workers=2).run(runs, keep_failures=True)
    assert [result.error is None for result in results] == [True, False, True, True]
    assert "worker died twice" in results[1].error


def test_a_worker_with_other_code_refuses_to_work(tmp_path):
    new, old = Code({}, {}, {}), Code({"dialgym": "old"}, {}, {})
    batch = Assignment([Run("TownInfo-v0", "random", "true")], [new], library_versions(), None)
    assert work(batch, tmp_path)[0].error is None
    assert "another dialgym" in work(batch._replace(code=[old]), tmp_path)[0].error
    assert "another numpy" in work(batch._replace(libraries={"numpy": "1"}), tmp_path)[0].error
