"""A thread for learning, which gives way to callers."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_CROWD = 20  # Open conversations.
# In a crowd, a job longer than this is followed by a rest of so many times its length.
_LONG_SECONDS, _REST = 0.002, 30
_GATHERING_SECONDS = 0.05

Answer = TypeVar("Answer")


class Background:
    """Does jobs in order. It shares the interpreter with the replies, so in a crowd it rests.

    A refit takes as long as fifty replies, and refits come in bursts, so they are spread out.
    Waking for a short job costs more than the job does, so those are left to gather.

    Args:
        callers: Gives the number of open conversations.
    """

    def __init__(self, callers: Callable[[], int]) -> None:
        self._callers, self._awaited = callers, threading.Event()
        self._thread, self._latest = ThreadPoolExecutor(1, "dialgym-learning"), object()

    def do(self, job: Callable[[], None]) -> None:
        self._latest = job
        self._thread.submit(self._do_and_rest, job)

    def ask(self, question: Callable[[], Answer]) -> Future[Answer]:
        """Its answer after all jobs so far, which are done without a rest."""
        self._awaited.set()
        self._thread.submit(self._awaited.clear)
        return self._thread.submit(question)

    def close(self) -> None:
        self._awaited.set()
        self._thread.shutdown()

    def _do_and_rest(self, job: Callable[[], None]) -> None:
        started = time.thread_time()
        try:
            job()
        except Exception:
            logging.getLogger("dialgym.chat").exception("Learning failed")
        seconds = time.thread_time() - started
        if self._callers() >= _CROWD:
            if seconds > _LONG_SECONDS:
                self._awaited.wait(_REST * seconds)
            elif job is self._latest:
                self._awaited.wait(_GATHERING_SECONDS)
