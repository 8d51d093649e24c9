import csv
import io
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym.errors import DialgymError
from dialgym.files import check_free, new_file, new_folder, write_csv


def fail_while_writing(manager):
    with manager as draft:
        (draft / "part" if draft.is_dir() else draft).write_text("half")
        raise KeyboardInterrupt


@pytest.mark.parametrize("new", [new_file, new_folder])
def test_a_failure_leaves_nothing_behind(tmp_path, new):
    with pytest.raises(KeyboardInterrupt):
        fail_while_writing(new(tmp_path / "out"))
    assert not list(tmp_path.iterdir())


def test_a_folder_is_overwritten_only_when_asked_and_keeps_other_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "result").write_text("old")
    with pytest.raises(DialgymError, match="already exists"):
        fail_while_writing(new_folder(tmp_path))
    with new_folder(tmp_path, overwrite=True) as draft:
        (draft / "result").write_text("new")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"notes": "mine", "result": "new"}


def test_text_in_a_csv_is_no_formula(tmp_path):
    write_csv(tmp_path / "a.csv", [{"=name": "@SUM(A1)", "score": -1.5}])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["'=name", "score"], ["'@SUM(A1)", "-1.5"]]


@given(st.text('a=+-@,;|\t\r\n" '), st.sampled_from(",;|\t"))
def test_no_separator_makes_a_formula_of_text(tmp_path_factory, text, separator):
    write_csv(path := tmp_path_factory.mktemp("csv") / "a.csv", [{"id": "a", "text": text}])
    rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.lstrip(" ").startswith(tuple("=+-@"))]


def test_accents_are_marked_as_utf_8_for_excel(tmp_path):
    write_csv(tmp_path / "a.csv", [{"text": "café"}])
    assert (tmp_path / "a.csv").read_bytes() == b"\xef\xbb\xbftext\r\ncaf\xc3\xa9\r\n"


def test_a_volume_is_filled_without_writing_beside_it(tmp_path):
    (tmp_path / "volume" / "lost+found").mkdir(parents=True)
    with new_folder(tmp_path / "volume") as draft:
        (draft / "result").write_text("new")
        assert [entry.name for entry in tmp_path.iterdir()] == ["volume"]
    assert {entry.name for entry in (tmp_path / "volume").iterdir()} == {"lost+found", "result"}


def test_a_place_that_cannot_be_written_is_refused_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(DialgymError, match="file is a file"):
        check_free(tmp_path / "file" / "runs" / "out")
    # Permissions would not stop root, who may be running the tests; a folder that is gone does.
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    with pytest.raises(DialgymError, match="cannot be written"):
        check_free("out")


@pytest.mark.parametrize(("mode", "others_may"), [(0o600, 0), (0o640, stat.S_IRGRP)])
def test_a_result_is_as_private_as_its_source(tmp_path, cli, mode, others_may):
    (log := tmp_path / "log.csv").write_text("id,system,user\na,hello(),bye()\n")
    before = log.stat().st_mode
    log.chmod(mode)
    cli("import", "table", log, "--out", tmp_path / "out")
    (tmp_path / "later").touch()
    usual = (tmp_path / "later").stat().st_mode
    assert (tmp_path / "out").stat().st_mode & 0o047 == usual & others_may
    assert usual == before


@pytest.mark.parametrize("writer", ["new_file", "new_folder"])
def test_sigterm_leaves_no_draft(writer, tmp_path):
    program = (
        f"import signal; from dialgym.files import {writer}\n"
        f"with {writer}('result'): signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 143
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, signal.default_int_handler])
def test_writing_from_any_thread_leaves_sigterm_as_it_was(handler, tmp_path):
    before = signal.signal(signal.SIGTERM, handler)
    try:
        with new_folder(tmp_path / "result"), ThreadPoolExecutor() as threads:
            threads.submit(check_free, tmp_path / "other").result()
            assert (signal.getsignal(signal.SIGTERM) == handler) == (handler != signal.SIG_DFL)
        assert signal.getsignal(signal.SIGTERM) == handler
    finally:
        signal.signal(signal.SIGTERM, before)
