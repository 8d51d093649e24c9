import json
import tarfile
from dataclasses import replace

import numpy as np
import pytest

from dialgym import Corpus, DialgymError
from dialgym.corpus import Dialogue, Turn, Vote
from dialgym.corpus.dstc2 import read_dstc2
from dialgym.domain import Hypothesis, parse_acts


def act(kind, *slots):
    return {"act": kind, "slots": slots}


ANY = act("inform", ["this", "dontcare"])
SYSTEM = [
    [act("impl-conf", ["area", "north"]), act("request", ["slot", "food"])],
    [act("canthelp", ["food", "thai"], ["count", 0])],
]
LIVE = {
    "asr-hyps": [{"asr-hyp": "any", "score": -0.5}, {"asr-hyp": "", "score": -2}],
    "slu-hyps": [{"slu-hyp": [ANY], "score": 0.75}, {"slu-hyp": [], "score": 0.25}],
}
LABEL = {
    "turns": [{"transcription": "any one", "semantics": {"json": [ANY]}}] * 2,
    "task-information": {
        "goal": {"constraints": [["area", "north"]], "request-slots": ["addr"]},
        "feedback": {"success": False, "questionnaire": [["Understood?", "slightly agree"]]},
    },
}


def expected(name):
    turns = tuple(
        Turn(
            parse_acts(system),
            (Hypothesis(parse_acts(user), 0.75), Hypothesis((), 0.25)),
            parse_acts(user),
            *("Well?", "any", "any one", (("any", -0.5), ("", -2.0))),
        )
        for system, user in [
            ("implicit_confirm(area=north) request(food)", "inform(food=dontcare)"),
            ("canthelp(food=thai, count=0)", "inform(=dontcare)"),
        ]
    )
    goal = parse_acts("inform(area=north) request(addr)")
    return Dialogue(name, turns, "c1", (Vote(4, "c1"),), False, goal)


@pytest.fixture
def folder(tmp_path):
    turns = [
        {"output": {"dialog-acts": acts, "transcript": "Well?"}, "input": {"live": LIVE}}
        for acts in SYSTEM
    ]
    for name in ("voip-2", "voip-1"):
        (call := tmp_path / "unpacked" / "data" / "Mar13" / name).mkdir(parents=True)
        log = {"session-id": name, "caller-id": "c1", "turns": turns}
        (call / "log.json").write_text(json.dumps(log))
        (call / "label.json").write_text(json.dumps(LABEL))
    (tmp_path / "unpacked" / "dstc2_dev.flist").write_text("Mar13/voip-2\n")
    return tmp_path / "unpacked"


@pytest.fixture(params=["gz", "xz"])
def archive(folder, tmp_path, request):
    (tmp_path / "packed").mkdir()
    path = tmp_path / "packed" / f"dstc2_test.tar.{request.param}"
    with tarfile.open(path, f"w:{request.param}") as tar:
        tar.add(folder, "../outside")
    return path


def test_folders_and_archives_give_the_same(folder, archive):
    for path in (folder, archive, archive.parent):
        corpus = read_dstc2(path)
        untagged = [replace(corpus.dialogue(n), tags={}) for n in (0, 1)]
        assert untagged == [expected("voip-1"), expected("voip-2")]
        assert corpus.tags["split"][1] == "dev"
        assert list(read_dstc2(path, "dev").ids) == ["voip-2"]
    assert len(read_dstc2(archive, "test")) == 2
    assert not (folder.parent / "outside").exists()


def test_damage_is_named(folder, archive):
    with pytest.raises(DialgymError, match="unknown split 'train': choose from dev"):
        read_dstc2(folder, "train")
    (folder / "data" / "Mar13" / "voip-1" / "log.json").write_text("{}")
    with pytest.raises(DialgymError, match=r"voip-1.log\.json: .*session-id"):
        read_dstc2(folder)
    archive.write_bytes(archive.read_bytes()[:-200])
    with pytest.raises(DialgymError, match="damaged"):
        read_dstc2(archive)


def test_the_real_dev_split_has_its_published_size(public_data, tmp_path, cli):
    out = tmp_path / "dev.jsonl"
    printed = cli("import", "dstc2", public_data / "dstc2", "--split", "dev", "--out", out)
    assert printed == {"dialogues": 506, "turns": 3934, "rated": 506}
    corpus, lean = Corpus.load(out), Corpus.load(out, recognised=False)
    assert set(corpus.ratings) == {1, 3, 4, 5, 6}
    assert 0.85 < corpus.successes.mean() < 0.95
    sums = np.add.reduceat(corpus.turns.confidences, corpus.turns.n_best[:-1])
    assert sums == pytest.approx(1, abs=0.01)
    assert len(corpus.dialogue(0).turns[0].recognised) == 10
    assert lean.dialogue(0).turns[0].recognised == ()
    assert lean.transcript(0) == corpus.transcript(0)
