import io
import math
import random
from dataclasses import dataclass

import numpy as np
import pytest

from dialgym.corpus import Layout
from dialgym.errors import DialgymError
from dialgym.plugins import Agent
from dialgym.stored import Format, Stored

ANYTHING = Format("thing")


def through(file_format, fields, reader=None):
    stream = io.BytesIO()
    file_format.write(stream, fields)
    stream.seek(0)
    with (reader or file_format).reading(stream) as read:
        return read


def some_value(rng, depth=0):
    leaves = [None, True, 2**100, -math.inf, math.nan, 0.1, "é\ud800", np.float32(0.1), np.int8(3)]
    leaves += [np.bool_(True), np.arange(3.0), np.array(2), np.zeros(2, [("a", "i8")])]
    kind, size = rng.randrange(4 if depth < 3 else 1), range(rng.randrange(4))
    if kind == 0:
        return rng.choice(leaves)
    if kind == 1:
        return [some_value(rng, depth + 1) for _ in size]
    keys = ["a", "file", "é"] if kind == 2 else [1, (2, (3, 4)), "1"]
    return {keys[k]: some_value(rng, depth + 1) for k in size}


@pytest.mark.parametrize("seed", range(10))
def test_any_value_comes_back_as_it_was(seed):
    rng = random.Random(seed)
    fields = {name: some_value(rng) for name in ("file", "allow_pickle", *"abcdefgh")}
    assert repr(sorted(through(ANYTHING, fields).items())) == repr(sorted(fields.items()))


class Bounded(Agent):
    def __init__(self):
        self.best, self.count, self.table = -math.inf, np.int64(3), {(0, 1): [math.inf]}

    def act(self, observations, masks, deterministic):
        return np.zeros(len(observations), int)


def test_an_agent_keeps_infinities_and_numpy_numbers(tmp_path):
    Bounded().save(tmp_path / "agent.npz")
    assert vars(Bounded.load(tmp_path / "agent.npz")) == vars(Bounded())


@pytest.mark.parametrize("value", [len, np.array([None]), [np.random.default_rng(0)]])
def test_what_cannot_be_stored_is_named_and_leaves_no_file(tmp_path, value):
    with pytest.raises(DialgymError, match="odd cannot be stored"):
        ANYTHING.write(tmp_path / "thing.npz", {"odd": value})
    assert not [*tmp_path.iterdir()]


@dataclass
class Model(Stored):
    file_format = Format(
        "model",
        3,
        {"layout": Layout | None, "gamma": float, "weights": np.ndarray},
        {
            1: lambda old: old | {"gamma": old["discount"]},
            2: lambda old: old | {"weights": np.array(old["weights"])},
        },
    )
    layout: Layout | None
    gamma: float
    weights: np.ndarray


def test_fields_have_their_declared_types(tmp_path):
    layout = Layout(("a",), ("x",))
    Model(layout, np.float32(0.5), np.ones(1)).save(tmp_path / "m")
    assert Model.load(tmp_path / "m") == Model(layout, 0.5, np.ones(1))
    with pytest.raises(DialgymError, match="already exists"):
        Model(None, 0.5, np.ones(1)).save(tmp_path / "m")


def test_every_migration_since_the_files_version_is_made():
    old = {"layout": [["a"], ["x"], False], "discount": 1, "weights": [2.0]}
    model = Model(**through(Format("model", 1), old, Model.file_format))
    assert model == Model(Layout(("a",), ("x",)), 1.0, np.array([2.0]))


def test_arrays_may_be_gathered_in_one_field():
    gathered = Format("thing", arrays="weights")
    fields = {"size": np.int64(1), "weights": {"size": np.ones(1), "bias": np.zeros(1)}}
    assert through(gathered, fields) == fields


@pytest.mark.parametrize(
    ("written", "fields", "complaint"),
    [
        (Format("other", 3), {}, "this is a other, not a model"),
        (Format("model", 4), {}, "upgrade dialgym"),
        (Format("model", 1), {}, "model is damaged"),
        (Format("model", 3), {"gamma": "high"}, r"damaged \(gamma: Expected `float`"),
        (Format("model", 3), {"gamma": 1.0, "weights": [1]}, r"damaged \(weights"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, written, fields, complaint):
    written.write(tmp_path / "m.npz", fields)
    with pytest.raises(DialgymError, match=f"m.npz: .*{complaint}"):
        Model.load(tmp_path / "m.npz")


def test_a_cut_or_changed_file_is_refused_or_read_rightly(tmp_path):
    stream, model = io.BytesIO(), Model(None, 0.5, np.ones(1))
    model.save(stream)
    whole = stream.getvalue()
    for place in range(0, len(whole), 3):
        for bad in whole[:place], whole[:place] + bytes([whole[place] ^ 9]) + whole[place + 1 :]:
            try:
                assert Model.load(io.BytesIO(bad)) == model
            except DialgymError:
                continue
    with pytest.raises(DialgymError, match="No such file"):
        Model.load(tmp_path / "missing")
