"""Public corpora, against the counts that their own files give."""

import json
import zipfile
from collections import Counter

import numpy as np
import pytest

from dialgym import Corpus, DialgymError
from dialgym.corpus.convlab import read_convlab
from dialgym.corpus.public import read_betold, read_convai2, read_uss
from dialgym.domain import Act


def test_uss(tmp_path):
    text = (
        "\nUSER\tHi\tGREET\t3,4\nSYSTEM\tYes?\tASK\t\nUSER\tNo\tDENY\t1,2\nUSER\tOVERALL\t\t2,3,3\n"
    )
    (tmp_path / "SGD.txt").write_text(text * 2)
    corpus = read_uss(tmp_path, "SGD")
    assert corpus.turns.words() == (["", "Yes?"] * 2, ["Hi", "No"] * 2)
    assert corpus.turns.ratings.tolist() == [3.5, 1.5] * 2
    assert corpus.votes.values.tolist() == [2, 3, 3] * 2
    assert not corpus.turns.has_acts
    (tmp_path / "MWOZ.txt").write_text(text + "Hi")
    with pytest.raises(DialgymError, match=r"MWOZ\.txt, line 6"):
        read_uss(tmp_path, "MWOZ")
    with pytest.raises(DialgymError, match=r"no ReDial\.txt"):
        read_uss(tmp_path, "ReDial")


def test_the_rated_archives(public_data, tmp_path, cli):
    rated = public_data / "rated"
    words = "import", "uss", rated / "uss.tar.xz", "--name", "SGD", "--out", tmp_path / "sgd"
    assert cli(*words) == {"dialogues": 1000, "turns": 13_833, "rated": 1000}
    chats = read_convai2(rated / "convai2.tar.xz")
    assert (len(chats), chats.rated.sum(), len(set(chats.tags["bot"]))) == (1402, 791, 11)
    assert all(caller.startswith("User") for caller in chats.callers)
    calls = read_betold(rated / "betold.tar.xz")
    assert Counter(calls.successes.tolist()) == {1: 901, 0: 451}
    heard = calls.turns.vocabulary.decode_all(calls.turns.heard.values)
    assert Counter(act.kind for act in heard)["salutation"] == 26


def test_dstc2_is_tagged_with_its_systems(dstc2):
    tags = dstc2["all"].visible().tags
    assert Counter(tags["split"]) == {"train": 1612, "dev": 506}
    assert (
        len(set(tags["system"]))
        == len(set(zip(tags["manager"], tags["recogniser"], strict=True)))
        == 4
    )


def test_camrest(public_data, tmp_path, cli):
    archive = public_data / "convlab" / "camrest.zip"
    source = json.loads(zipfile.Path(archive, "data/dialogues.json").read_bytes())
    assert cli("import", "convlab", archive, "--out", tmp_path / "out")["dialogues"] == 676
    corpus = Corpus.load(tmp_path / "out")
    np.testing.assert_equal(corpus.successes, [dialogue["finished"] for dialogue in source])
    said = [turn["utterance"] for d in source for turn in d["turns"] if turn["speaker"] == "user"]
    assert list(filter(None, corpus.turns.words()[1])) == said
    assert Act("inform", "area", "south") in corpus.dialogue(0).goal
    assert len(read_convlab(archive, "test")) == sum(d["data_split"] == "test" for d in source)


def test_slots_name_their_domain_where_there_are_several(public_data):
    sample = public_data / "convlab" / "multiwoz21_sample.json"
    assert read_convlab(sample).dialogue(0).turns[1].system == (Act("request", "hotel area"),)
    hotels = read_convlab(sample, domain="hotel")
    assert set(hotels.tags["domains"]) == {"hotel"}
    assert hotels.dialogue(0).turns[1].system == (Act("request", "area"),)
    assert Act("inform", "book stay", "2") in hotels.dialogue(0).goal


def test_what_is_not_convlabs_is_named(tmp_path):
    (tmp_path / "data.zip").write_text("no archive")
    with pytest.raises(DialgymError, match="not a zip"):
        read_convlab(tmp_path)
    (tmp_path / "dialogues.json").write_text('[\n{"dialogue_id": "a", "turns": [{}]}]')
    with pytest.raises(DialgymError, match=r"line 2 \(item 1\): .*`speaker`"):
        read_convlab(tmp_path)
