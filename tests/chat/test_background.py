"""The learning thread, alone and in a crowd."""

import threading

import pytest

from dialgym.chat import ChatService, background
from dialgym.chat.background import Background


@pytest.mark.parametrize("callers", [0, 100])
def test_it_rests_only_in_a_crowd_and_never_keeps_a_question_waiting(callers, monkeypatch, caplog):
    monkeypatch.setattr(background, "_LONG_SECONDS", -1)
    monkeypatch.setattr(background, "_REST", 1e7)
    thread, done = Background(lambda: callers), threading.Event()
    thread.do(lambda: sum(range(100_000)) / 0)
    thread.do(done.set)
    assert done.wait(0.2 if callers else 30) == (not callers)
    assert thread.ask(done.is_set).result(30)
    thread.do(done.clear)
    thread.close()
    assert not done.is_set()
    assert "Learning failed" in caplog.text


def test_a_learner_that_is_behind_does_not_ask_every_caller():
    asked, caught_up = 0, threading.Event()
    with ChatService(from_scratch=True) as service:
        service.learning.consult(lambda _: caught_up.wait(30))
        for _ in range(200):
            conversation, _ = service.open()
            if service.say(conversation, "bye").ask_rating:
                service.rate(conversation, asked % 2 == 0)
                asked += 1
        caught_up.set()
    assert 20 < asked < 60
