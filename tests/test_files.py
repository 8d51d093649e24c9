import csv

import numpy as np
import pytest

from dialgym.errors import DialgymError
from dialgym.files import load_arrays, new_file, new_folder, save_arrays, write_csv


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


def test_arrays_load_only_as_what_they_are(tmp_path):
    save_arrays(tmp_path / "m", "model", 1, {"a": 1}, {"w": np.arange(3)})
    settings, arrays = load_arrays(tmp_path / "m", "model", 1)
    assert (settings, arrays["w"].tolist()) == ({"a": 1}, [0, 1, 2])
    np.savez(tmp_path / "pickled.npz", w=np.array([print], dtype=object))
    for name, kind, version, cause in [
        ("m", "agent", 1, "is a model, not"),
        ("m", "model", 2, "format version 1"),
        ("pickled.npz", "model", 1, "not a dialgym model"),
        ("absent", "model", 1, "No such file"),
    ]:
        with pytest.raises(DialgymError, match=cause):
            load_arrays(tmp_path / name, kind, version)
