"""The chat: understanding, replies over HTTP while it learns, restarts and exports."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench
from dialgym.chat import ChatService, Understanding, read_chats
from dialgym.chat.rehearsal import rehearse
from dialgym.domain import Act, Domain, Slot, as_domain

MESSAGES = ("I'd like cheap indain food", "any area", "something else?", "the phone number", "bye")


def run(bench: Bench) -> None:
    for name, domain in (("the built-in town", as_domain(None)), ("10,000 venues", _city())):
        _understanding(bench, name, Understanding(domain))
    with _server(bench.scratch / "paused.db") as port:
        rehearse(port, 1)  # The callers' own code is compiled, which is no part of a reply.
        _callers(bench, port, 300, pause=1.0)
    for dialogues in (1_000, 10_000):
        database = bench.scratch / f"{dialogues}.db"
        with _server(database) as port:
            _callers(bench, port, dialogues)
        _reopening(bench, database, dialogues)


def _understanding(bench: Bench, name: str, understand: Understanding) -> None:
    system = [Act("request", "area")]
    bench.time(
        f"Understanding, {name}",
        lambda: [understand(text, system) for text in MESSAGES * 200],
        len(MESSAGES) * 200,
        "messages",
    )


def _callers(bench: Bench, port: int, dialogues: int, pause: float = 0.0) -> None:
    started = time.perf_counter()
    calls = rehearse(port, dialogues, at_once=100, pause=pause)
    seconds = time.perf_counter() - started
    waits = 1000 * np.concatenate([call.seconds for call in calls])
    median, tail = np.percentile(waits, [50, 95])
    habit = f"pause for about {pause:g} s" if pause else "never pause"
    bench.row(
        f"A reply over HTTP, 100 callers who {habit}, {dialogues:,} dialogues",
        f"95% in {tail:.1f} ms, median {median:.1f} ms; {len(waits) / seconds:,.0f} a second",
        aim="under 50 ms" + (", missed" if tail >= 50 else ""),
    )


def _reopening(bench: Bench, database: Path, dialogues: int) -> None:
    bench.time(f"Restart, {dialogues:,} dialogues", lambda: ChatService(database).close())
    bench.time(f"Export, {dialogues:,} dialogues", lambda: read_chats(database))


@contextmanager
def _server(database: Path) -> Iterator[int]:
    serve = ["serve", "--db", str(database), "--port", "0", "--rate", "1000000"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "dialgym", *serve], **pipes) as process:
        try:
            yield int(re.search(r":(\d+)/", process.stderr.readline())[1])
        finally:
            process.terminate()


def _city() -> Domain:
    """Ten thousand venues, each in one of 2,000 areas with invented names."""
    random = np.random.default_rng(0)
    areas = sorted({"".join(random.choice([*"abdeiklmnorstu"], 8)) for _ in range(2_000)})
    venues = [{"name": (f"venue {n}",), "area": (areas[n % len(areas)],)} for n in range(10_000)]
    return Domain("venue", (Slot("area", tuple(areas)),), (), tuple(venues))
