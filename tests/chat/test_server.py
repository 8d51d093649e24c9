"""The real command, in a process of its own, over loopback."""

import signal
import socket
import time
from contextlib import ExitStack

import httpx
import numpy as np
import pytest

from dialgym import Corpus
from dialgym.chat import read_chats
from dialgym.chat.rehearsal import rehearse


def test_learning_from_nothing_and_exporting(serve, cli, tmp_path):
    server = serve("--from-scratch")
    calls = rehearse(server.port, 500)
    success = np.array([call.success for call in calls])
    asked = sum(call.asked for call in calls)
    assert success[100:].mean() >= 0.85  # A policy that does not learn stays near 0.6.
    assert 0 < asked < 500 / 3
    overview = server.operator("overview")
    assert (overview["dialogues"], overview["asked"], overview["given"]) == (500, asked, asked)

    corpus = tmp_path / "chats.jsonl"
    assert cli("export", tmp_path / "chat.db", "--out", corpus) == {
        "dialogues": 500,
        "rated": asked,
    }
    truth = [call.success if call.asked else np.nan for call in calls]
    np.testing.assert_array_equal(Corpus.load(corpus).ratings, truth)
    assert cli("fit-reward", corpus, "--out", tmp_path / "reward")["rated"] == asked
    user = cli("fit-user", corpus, "--out", tmp_path / "user")
    assert user["log_likelihood"] > user["baseline_log_likelihood"]


def test_a_hundred_callers_at_once_and_then_kill_9(serve, tmp_path):
    server = serve()
    calls = rehearse(server.port, 300, at_once=100)
    assert np.mean([call.success for call in calls]) >= 0.85
    conversation = f"/api/conversations/{server.client.post('/api/conversations').json()['id']}"
    message = {"json": {"text": "cheap indian, centre"}, "headers": {"Idempotency-Key": "1"}}
    offer = server.client.post(f"{conversation}/messages", **message).json()
    before = server.operator("overview"), server.operator("dialogues")
    assert server.stop() == ""

    corpus = read_chats(tmp_path / "chat.db")
    turns = [corpus.dialogue(number).turns for number in range(len(corpus) - 1)]
    stored = [([t.user_text for t in own[:-1]], [t.system_text for t in own[1:]]) for own in turns]
    assert sorted(stored) == sorted((call.texts, call.replies) for call in calls)

    server = serve()
    assert (server.operator("overview"), server.operator("dialogues")) == before
    assert server.client.post(f"{conversation}/messages", **message).json() == offer
    answer = server.client.post(f"{conversation}/messages", json={"text": "phone?"}).json()
    name = offer["reply"].removeprefix("How about ").partition("?")[0]
    assert answer["reply"].startswith(f"The phone number of {name} is")


def test_idle_callers_long_headers_a_busy_port_and_ctrl_c(serve, refused, tmp_path):
    server = serve("--idle-seconds", 1)
    conversation = server.client.post("/api/conversations").json()["id"]
    server.client.post(f"/api/conversations/{conversation}/messages", json={"text": "thai"})
    for _ in range(300):
        if server.operator("overview")["vanished"]:
            break
        time.sleep(0.1)
    assert server.operator("dialogues")["dialogues"][0]["ending"] == "vanished"

    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nLong: ".ljust(65_537, b"a"))
        assert connection.recv(12) == b"HTTP/1.1 400"

    assert "cannot listen" in refused("serve", "--port", server.port, "--db", tmp_path / "new.db")
    assert not (tmp_path / "new.db").exists()

    assert server.url.startswith("http://127.0.0.1:")
    assert (server.stop(signal.SIGINT), server.process.returncode) == ("", 0)


def test_requests_that_never_finish_are_dropped(serve):
    server = serve("--from-scratch")
    start = b"POST /api/conversations/x/messages HTTP/1.1\r\nHost: localhost\r\n"
    whole = b"GET /static/icon.svg HTTP/1.1\r\nHost: localhost\r\n\r\n"
    beginnings = [b"", start, start + b"Content-Length: 20\r\n\r\n{", whole + start]
    with ExitStack() as sockets:
        *stalled, trickling, resting = (
            sockets.enter_context(socket.create_connection(("127.0.0.1", server.port), 30))
            for _ in range(len(beginnings) + 2)
        )
        resting.sendall(whole)
        for connection, beginning in zip(stalled, beginnings, strict=True):
            connection.sendall(beginning)

        def trickle():
            trickling.sendall(start + b"Long: ")
            for _ in range(150):
                time.sleep(0.2)
                trickling.sendall(b"a")

        with pytest.raises(ConnectionError):
            trickle()
        for connection in stalled:
            while connection.recv(65_536):
                pass
        # A connection that rests between whole requests is kept.
        resting.sendall(whole.replace(b"Host:", b"Connection: close\r\nHost:"))
        assert b"".join(iter(lambda: resting.recv(65_536), b"")).count(b"200 OK") == 2


def test_empty_conversations_keep_nobody_out(serve):
    server = serve("--from-scratch")
    early = server.talk()
    for _ in range(1000):
        server.talk()
    server.talk("thai")
    server.stop()
    server = serve()
    server.talk("greek")
    assert server.client.post(f"{early}/messages", json={"text": "cheap"}).status_code == 200
    assert server.operator("overview")["open"] == 3


def test_one_address_cannot_keep_every_line(serve):
    server = serve("--from-scratch", "--max-open", 4)
    greedy = [server.talk("thai", address="192.0.2.1") for _ in range(4)]
    server.client.post(
        f"{greedy[0]}/messages", json={"text": "cheap"}, headers={"X-Forwarded-For": "192.0.2.1"}
    )
    with pytest.raises(httpx.HTTPStatusError, match="429"):
        server.talk(address="192.0.2.1")
    others = [server.talk("greek", address=f"192.0.2.{host}") for host in (2, 3, 4)]
    ended = [server.client.get(path).json()["done"] for path in greedy + others]
    assert ended == [False, True, True, True, False, False, False]
    with pytest.raises(httpx.HTTPStatusError, match="429"):
        server.talk(address="192.0.2.5")
