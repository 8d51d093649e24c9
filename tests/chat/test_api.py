import re

import pytest

from dialgym.chat.guards import RateLimit
from dialgym.chat.limits import RefusalError

NEW = "/api/conversations"


def opened(client):
    return f"{NEW}/{client.post(NEW).json()['id']}"


def say(client, conversation, text, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post(f"{conversation}/messages", json={"text": text}, headers=headers)


def test_a_conversation(api):
    client = api()
    first = client.post(NEW).json()
    assert set(first) == {"id", "reply"}
    assert re.fullmatch("[0-9a-f]{32}", first["id"])
    conversation = f"{NEW}/{first['id']}"
    n_best = [{"text": "tie food", "confidence": 0.3}, {"text": "thai food", "confidence": 0.6}]
    answer = client.post(f"{conversation}/messages", json={"n_best": n_best}).json()
    assert answer == {"reply": answer["reply"], "done": False, "ask_rating": False}
    assert client.service.belief(first["id"])["food"] == {"thai": pytest.approx(0.6)}
    assert client.post(f"{conversation}/rating", json={"success": True}).status_code == 409
    answer = say(client, conversation, "bye").json()
    assert (answer["done"], answer["ask_rating"]) == (True, True)
    assert say(client, conversation, "one more thing").status_code == 409
    assert client.post(f"{conversation}/rating", json={"success": True}).status_code == 200
    state = client.get(conversation).json()
    assert [exchange["text"] for exchange in state["exchanges"]] == ["thai food", "bye"]
    assert (state["done"], state["ask_rating"], state["rating"]) == (True, False, True)


def test_repeats_count_once(api):
    client = api()
    key = {"Idempotency-Key": "0123456789abcdef"}
    assert client.post(NEW, headers=key).json() == client.post(NEW, headers=key).json()
    assert len(client.service.store.conversations()) == 1
    assert client.post(NEW, headers={"Idempotency-Key": "1"}).status_code == 422

    conversation = opened(client)
    messages = [("cheap indian in the centre", "a"), ("another", "b"), ("another", "c")]
    messages.append(("bye", None))
    answers = []
    for text, key in messages:
        answers.append(say(client, conversation, text, key).json())
        assert say(client, conversation, text, key).json() == answers[-1]
    assert answers[1] != answers[2]
    assert say(client, conversation, *messages[1]).json() == answers[1]
    assert say(client, conversation, "thai", "a").status_code == 409
    assert len(client.get(conversation).json()["exchanges"]) == 4

    ratings = [
        client.post(f"{conversation}/rating", json={"success": s}) for s in (True, True, False)
    ]
    assert [rating.status_code for rating in ratings] == [200, 200, 200]
    lessons = client.service.store.lessons(after=0)
    assert [lesson.ratings for lesson in lessons] == [None, b"\1", b"\0"]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("messages", b"", 422),
        ("messages", b"{}", 422),
        ("messages", b'{"text": 3}', 422),
        ("messages", b'{"text": "\xff"}', 422),
        ("messages", rb'{"text": "\ud800"}', 422),
        ("messages", b'{"x": ' + b"[" * 30_000, 422),
        ("messages", b'{"n_best": [{"text": "thai", "confidence": -2.5}]}', 422),
        ("messages", b'{"text": "' + b"a" * 1001 + b'"}', 413),
        ("messages", b" " * 40_000, 413),
        ("rating", b'{"success": "no"}', 422),
    ],
    ids=range(10),
)
def test_bad_bodies_change_nothing(api, route, body, status):
    client = api()
    conversation = opened(client)
    response = client.post(f"{conversation}/{route}", content=body)
    assert (response.status_code, bool(response.json()["detail"])) == (status, True)
    assert client.get(conversation).json()["exchanges"] == []


def test_limits_on_turns_and_open_conversations(api):
    client = api(max_turns=3, max_open=2)
    conversation, other, late = opened(client), opened(client), opened(client)
    assert [say(client, one, "hm").status_code for one in (conversation, other)] == [200, 200]
    assert client.post(NEW).status_code == say(client, late, "hm").status_code == 429
    ends = [say(client, conversation, f"hm {turn}").json()["done"] for turn in range(3)]
    assert ends == [False, False, True]
    assert client.post(NEW).status_code == say(client, late, "hm").status_code == 200
    assert say(client, f"{NEW}/{'0' * 32}", "hi").status_code == 404


def test_rate(api):
    client = api(rate=5)
    assert [client.get("/").status_code for _ in range(6)] == [200] * 5 + [429]


def test_each_address_has_a_bucket_that_refills():
    limit = RateLimit(None)
    for _ in range(3000):
        limit.spend("first", 0.0)
    with pytest.raises(RefusalError, match="3,000 requests a minute"):
        limit.spend("first", 0.01)
    limit.spend("second", 0.01)
    limit.spend("first", 0.03)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Chat.Example", "Origin": "https://chat.example"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_hosts_and_origins(api, headers, status):
    assert api().post(NEW, headers=headers).status_code == status


def test_the_operator_needs_the_token(api):
    client = api()
    conversation = opened(client)
    say(client, conversation, "bye")
    rating = f"/api/operator/dialogues/{conversation.rpartition('/')[2]}/rating"
    requests = [("GET", "/operator"), ("GET", "/queue"), ("DELETE", rating), ("POST", rating)]
    requests += [("DELETE", "/api/operator/queue/0")]
    requests += [("GET", f"/api/operator/{name}") for name in ("overview", "queue", "dialogues")]
    for token, status in (("", 401), ("wrong", 401), (client.token, 200)):
        for method, path in requests:
            headers = {"Authorization": f"Bearer {token}".strip()}
            response = client.request(method, path, headers=headers, json={"success": False})
            assert response.status_code == status
    (row,) = response.json()["dialogues"]
    assert (row["rating"], row["rater"]) == (False, "operator")
    assert client.service.learning.consult(lambda model: model.ratings).result() == 1
    assert client.post("/api/operator/queue/0", json={}).status_code == 401
    assert client.get("/static/operator.html").status_code == 404
    assert client.get("/docs").status_code == 404
