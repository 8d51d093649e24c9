"""The real command, in a process of its own, over loopback."""

import signal
import socket
import time

import numpy as np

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
    assert server.kill() == ""

    corpus = read_chats(tmp_path / "chat.db")
    stored = {corpus.ids[number]: corpus.dialogue(number).turns for number in range(len(corpus))}
    for call in calls:
        assert [turn.user_text for turn in stored[call.id][:-1]] == call.texts
        assert [turn.system_text for turn in stored[call.id][1:]] == call.replies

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
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == 0
    assert server.kill() == ""
