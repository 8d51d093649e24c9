"""Votes that change, stars, what the logs record, and databases of the second schema."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dialgym import Corpus, DialgymError
from dialgym.chat import ChatService, Limits, back_up, read_chats
from dialgym.corpus import Vote
from dialgym.rewards.online.active import ActiveLearner

HERE = Path(__file__).parent


def held(service, *messages):
    conversation, _ = service.open()
    for message in (*messages, "bye"):
        service.say(conversation, message)
    return conversation


def rated_calls(service, good, bad):
    """Ten calls, of which the last is unrated."""
    calls = [held(service, "cheap thai, centre", *["phone"] * (n % 2)) for n in range(10)]
    for n, call in enumerate(calls[:-1]):
        service.rate(call, **(good if n % 2 else bad))
    return calls


def models(service, question=ActiveLearner.bonuses):
    """What the reward makes of each dialogue, and then the policy's weights."""
    answers = service.learning.consult(question).result()
    return np.append(answers, service.learning._agent.weights)


def test_a_changed_or_withdrawn_vote_leaves_no_trace_in_the_models():
    def after(*votes):
        with ChatService(seed=0) as service:
            service.learning.choose = service._fall_back  # The calls are then always the same.
            call = rated_calls(service, {"success": True}, {"success": False})[-1]
            for vote in votes:
                if vote is None:
                    service.withdraw(call, "operator")
                else:
                    service.rate(call, vote, "operator")
            return models(service)

    unrated, yes, no = after(), after(True), after(False)
    assert no[9] < unrated[9] - 0.1
    assert not np.allclose(no[10:], yes[10:], atol=0.01)
    np.testing.assert_allclose(after(False, True)[:10], yes[:10], atol=1e-6)
    np.testing.assert_allclose(after(False, None)[:10], unrated[:10], atol=1e-6)
    np.testing.assert_allclose(after(False, True), yes, atol=1e-3)
    np.testing.assert_allclose(after(False, None), unrated, atol=1e-3)


def test_the_caller_and_the_operator_each_have_a_vote(api, database):
    client = api()
    service, id = client.service, held(client.service, "thai")
    own, operators = (f"/api/{who}/{id}" for who in ("conversations", "operator/dialogues"))
    client.headers["Authorization"] = f"Bearer {client.token}"

    def learnt():
        return service.learning.consult(lambda learner: learner.model.values.tolist()).result()

    assert client.post(f"{operators}/rating", json={"success": False}).json() == {"success": False}
    assert (client.get(own).json()["ask_rating"], client.get(own).json()["rating"]) == (True, None)
    client.post(f"{own}/rating", json={"success": True}).raise_for_status()
    (row,) = client.get("/api/operator/dialogues").json()["dialogues"]
    assert (row["votes"], learnt()) == ({"caller": True, "operator": False}, [1, 0])
    # The query rule was sure to ask, but its picks are no random sample.
    assert [vote.chance for vote in service.store.votes()] == [1, 0]
    dialogue = read_chats(database).dialogue(0)
    assert list(dialogue.votes) == [Vote(1, "caller", 0), Vote(0, "operator", 0)]
    assert dialogue.success is False

    for _ in range(2):
        client.delete(f"{operators}/rating").raise_for_status()
    assert learnt() == [1]
    client.delete(f"{own}/rating").raise_for_status()
    assert (learnt(), client.get(own).json()["ask_rating"]) == ([], False)
    assert client.get("/api/operator/overview").json()["given"] == 0


def test_changes_of_mind_are_replayed_after_a_crash(database, tmp_path):
    with ChatService(database) as service:
        calls = rated_calls(service, {"success": True}, {"success": False})
        service.rate(calls[0], True)
        service.rate(calls[1], False, "operator")
        service.withdraw(calls[2])
        live = models(service)
        back_up(database, tmp_path / "crashed.db")
    with ChatService(tmp_path / "crashed.db") as service:
        np.testing.assert_array_equal(models(service), live)


def test_stars(api, database):
    client = api(scale="stars")
    calls = rated_calls(client.service, {"stars": 5}, {"stars": 2})
    rating = f"/api/conversations/{calls[-1]}/rating"
    for body in ({"success": True}, {"stars": 0}, {"stars": 6}, {"stars": 2.5}, {}):
        assert client.post(rating, json=body).status_code == 422
    assert client.post(rating, json={"stars": 4}).json() == {"stars": 4}
    liked = client.service.learning.consult(lambda model: model.bonuses()).result()
    assert liked[1::2].min() > liked[::2].max()
    corpus = read_chats(database)
    assert corpus.ratings.tolist() == [2, 5] * 4 + [2, 4]
    assert np.isnan(corpus.successes).all()

    client.service.close()
    with pytest.raises(DialgymError, match="has stars ratings"):
        ChatService(database, scale="yes-no")
    assert api().get(rating.removesuffix("/rating")).json()["scale"] == "stars"


def test_each_action_has_its_probability_and_says_whether_a_rule_chose(cli, database, tmp_path):
    with ChatService(database, from_scratch=True, limits=Limits(max_turns=1)) as service:
        service.learning.teach = lambda lesson: None  # The policy stays as it is.
        for _ in range(600):
            held(service, "thai")
    cli("export", database, "--out", tmp_path / "chats.jsonl")
    corpus = Corpus.load(tmp_path / "chats.jsonl")
    turns = [corpus.dialogue(n).turns for n in range(len(corpus))]
    assert {(own[1].override, own[2].override, own[2].probability) for own in turns} == {
        ("", "rule", 1)
    }
    replies, said = zip(*((own[1].system_text, own[1].probability) for own in turns), strict=True)
    assert len(set(replies)) > 2
    np.testing.assert_allclose([replies.count(reply) / 600 for reply in replies], said, atol=0.06)


def test_a_database_of_version_2_opens_whole(database, tmp_path):
    """It has a checkpoint after 14 dialogues, 5 more after that, and 2 open conversations."""
    folder = HERE / "version-2"
    content = shutil.copy(folder / "chats.db", database).read_bytes()
    old, expected = Corpus.load(folder / "export.jsonl"), (folder / "expected.json").read_text()

    def check_export():
        new = read_chats(database)
        assert len(new) == len(old) == 20
        for n in range(20):
            votes = [vote._replace(chance=None) for vote in new.dialogue(n).votes]
            assert replace(new.dialogue(n), votes=tuple(votes), tags={}) == old.dialogue(n)
        assert not new.votes.chances.any()

    check_export()
    back_up(database, tmp_path / "copy.db")
    assert database.read_bytes() == content
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("PRAGMA user_version").fetchone() == (2,)
    for _ in range(2):
        with ChatService(database) as service:
            found = models(service, ActiveLearner.probabilities)
        np.testing.assert_allclose(found[:19], json.loads(expected)["probabilities"], atol=1e-4)
        assert abs(found[19:]).sum() == pytest.approx(json.loads(expected)["weights"], rel=1e-4)
    check_export()
    with ChatService(database) as service:
        assert [vote.chance for vote in service.store.votes()][-6:] == [1, 1, 0, 0, 0, 0]
        service.rate(service.store.finished(1).id, False)
        assert service.store.ratings(1) == {"caller": 0, "operator": 1}
        assert all(service.say(row.id, "bye").done for row in service.store.open_conversations())


@pytest.mark.parametrize("stored", ["../stored/0.1.0", "../stored/0.1.0/restaurants", "version-2"])
def test_a_migrated_database_has_the_tables_of_a_new_one(stored, database, tmp_path):
    def tables(path):
        ChatService(path).close()
        select = (
            "SELECT s.name, c.* FROM sqlite_schema s, pragma_table_info(s.name) c ORDER BY 1, 2"
        )
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute(select).fetchall()

    assert tables(shutil.copy(HERE / stored / "chats.db", database)) == tables(tmp_path / "new")
