"""Asking an agent for its reply, with a time limit and retries."""

import os
import queue
import random
import re
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from dialgym.errors import DialgymError, note

_LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 30.0, 600.0
_FIRST_PAUSE = 1.0
_LONGEST_CAUSE = 400
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.I)
#: Anything shorter is a placeholder, such as "EMPTY", and may stand in ordinary text.
SHORTEST_SECRET = 8


class NoReplyError(DialgymError):
    """The agent could not be asked, which says nothing of how well it talks.

    Attributes:
        retry: Whether the same request may yet be answered.
        fatal: Whether every other request would fail too.
        pause: The seconds for which the server asked to be left alone.
    """

    def __init__(
        self, cause: str, *, retry: bool = True, fatal: bool = False, pause: float | None = None
    ) -> None:
        super().__init__(_fit_to_show(cause))
        self.retry, self.fatal, self.pause = retry and not fatal, fatal, pause


class Asker:
    """Calls a function for several threads. When one is told to wait, they all do."""

    def __init__(self, function: Callable[..., Any], timeout: float, retries: int) -> None:
        self._function, self._timeout, self._retries = function, timeout, retries
        self._quiet_until = 0.0
        #: Set once the function has replied, and once nothing more is to be asked.
        self.replied, self.stopped = threading.Event(), threading.Event()

    def __call__(self, arguments: Callable[[], Sequence[Any]]) -> Any:
        """The function's reply to `arguments()`, which are made afresh for each attempt."""
        attempt, earliest = 0, 0.0
        while self._wait_until(earliest):
            try:
                reply = self._in_time(arguments())
            except NoReplyError as error:
                if error.pause is not None:
                    self._keep_quiet(error)
                if not error.retry or attempt == self._retries:
                    raise
                note(f"{error}; trying again")
                pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE) * random.uniform(0.5, 1)
                attempt, earliest = attempt + 1, time.monotonic() + pause
            else:
                self.replied.set()
                return reply
        raise NoReplyError("the evaluation has stopped", fatal=True)

    def _wait_until(self, earliest: float) -> bool:
        """False if everything stopped meanwhile."""
        while (left := max(earliest, self._quiet_until) - time.monotonic()) > 0:
            if self.stopped.wait(left):
                break
        return not self.stopped.is_set()

    def _keep_quiet(self, error: NoReplyError) -> None:
        pause = error.pause or 0.0
        if pause > _LONGEST_ASKED_PAUSE:
            raise NoReplyError(f"{error}; it asks for a pause of {pause:,.0f} s", fatal=True)
        self._quiet_until = max(self._quiet_until, time.monotonic() + pause)

    def _in_time(self, arguments: Sequence[Any]) -> Any:
        """Python cannot stop a call, so one that takes too long is left behind in its thread."""
        outcome: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

        def call() -> None:
            try:
                outcome.put((self._function(*arguments), None))
            except BaseException as error:
                outcome.put((None, error))

        threading.Thread(target=call, daemon=True).start()
        try:
            reply, error = outcome.get(timeout=self._timeout)
        except queue.Empty:
            raise NoReplyError(f"no reply came within {self._timeout:g} s") from None
        if error is None:
            return reply
        if isinstance(error, NoReplyError):
            raise error
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        cause = f"the function raised {type(error).__name__} at {where}: {error}"
        # One that has never worked has a mistake in it, which waiting will not mend.
        raise NoReplyError(cause, retry=self.replied.is_set()) from error


def _fit_to_show(text: str) -> str:
    """One short line, without the environment's secrets, which errors are apt to quote."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(secret := value.strip()) >= SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= _LONGEST_CAUSE else f"{line[:_LONGEST_CAUSE]}…"
