"""What callers wait for, and how a rehearsal times it."""

import asyncio
import subprocess
import sys
import time

import pytest

from dialgym.chat.rehearsal import rehearse
from dialgym.errors import DialgymError

_COUNT_COMPILATIONS = """
import sys
from numba.core.event import install_recorder
from dialgym.chat import ChatService
from dialgym.chat.server import create_app

with ChatService(run=sys.argv[1]) as service:
    create_app(service, "the-operators-secret")
    with install_recorder("numba:compiler_lock") as recorder:  # Taken to load from the cache too.
        for number in range(20):
            conversation, _ = service.open()
            for text in ("cheap", "indian", "north", "phone", "bye")[number % 3 :]:
                service.say(conversation, text)
            service.rate(conversation, success=number % 3 > 0)
        service.learning.consult(id).result()
    print(len(recorder.buffer))
"""


def test_nothing_is_compiled_once_the_server_is_ready(cli, tmp_path):
    """In a process of its own, where no other test has compiled anything."""
    cli("train", "TownInfo-v0", "--agent", "handcrafted", "--out", tmp_path / "run")
    command = [sys.executable, "-c", _COUNT_COMPILATIONS, tmp_path / "run"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "0\n"


def test_a_pause_is_no_part_of_a_wait(host):
    async def in_a_notebook(port):
        started = time.perf_counter()
        (call,) = rehearse(port, 1, pause=0.2)
        return call, time.perf_counter() - started

    port = host().port
    rehearse(port, 1)
    call, seconds = asyncio.run(in_a_notebook(port))
    assert len(call.seconds) == 1 + len(call.texts) + call.asked
    assert seconds - sum(call.seconds) > 0.1 * len(call.seconds)


def test_a_refusal_ends_a_rehearsal(host):
    with pytest.raises(DialgymError, match=r"answered 429: .*over the limit of 5 requests"):
        rehearse(host(rate=5).port, 10, at_once=3)
