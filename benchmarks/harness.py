"""Time things alone or beside a peer, and print each as a row of a Markdown table."""

import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

Job = Callable[[], object]

HEADER = "| What | Measured | Peak memory | Beside | Ratio | Aim |\n|---|---|---|---|---|---|"
PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

_PATIENCE = 2.0  # Seconds after which a job is not repeated any more.
_ROUNDS = 9
# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Bench:
    """What an area's `run(bench)` is given. `scratch` is an empty folder, deleted afterwards.

    `work` is how many `unit`s one call of a job does; without a unit, the call's time is shown.
    """

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def time(self, name: str, job: Job, work: float = 1, unit: str = "", aim: str = "") -> float:
        """Show and return a job's median time. A first call, untimed, measures its memory."""
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        seconds = statistics.median(taken for (taken,) in _rounds(job))
        self.row(name, _speed(seconds, work, unit), _size(peak), aim=aim)
        return seconds

    def versus(
        self,
        name: str,
        job: Job,
        peer_name: str,
        peer: Job,
        work: float = 1,
        unit: str = "",
        peer_work: float | None = None,
        aim: float | None = None,
    ) -> float:
        """Run a job and its peer by turns, and show the median ratio of their speeds."""
        job(), peer()
        rounds, peer_work = _rounds(job, peer), peer_work or work
        ours, theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
        ratio = statistics.median(b / peer_work / (a / work) for a, b in rounds)
        self.row(
            name,
            _speed(ours, work, unit),
            beside=f"{peer_name}: {_speed(theirs, peer_work, unit)}",
            ratio=f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.{1 + (ratio < 2)}f}×",
            aim="" if aim is None else f"{aim:,g}×" + (", missed" if ratio < aim else ""),
        )
        return ratio

    def command(self, name: str, *words: object, aim: str = "", repeat: bool = True) -> float:
        """Show and return the time of `python WORDS` as a whole process, as in "-m", "dialgym"."""
        runs: list[list[float]] = []

        def job() -> None:
            line = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, words)]
            done = subprocess.run(line, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{name} failed: {done.stderr[-2000:]}")
            runs.append([float(figure) for figure in done.stdout.split()])

        _rounds(job, most=_ROUNDS * repeat)
        seconds = statistics.median(taken for taken, _ in runs)
        peak = max(peak for _, peak in runs) * (1 if sys.platform == "darwin" else 1024)
        self.row(name, _speed(seconds, 1, ""), _size(peak), aim=aim)
        return seconds

    def row(
        self,
        name: str,
        measured: str,
        memory: str = "",
        beside: str = "",
        ratio: str = "",
        aim: str = "",
    ) -> None:
        """Show a figure that was measured some other way."""
        print(f"| {name} | {measured} | {memory} | {beside} | {ratio} | {aim} |", flush=True)


def _rounds(*jobs: Job, most: int = _ROUNDS) -> list[list[float]]:
    rounds: list[list[float]] = []
    while not rounds or (len(rounds) < most and sum(map(sum, rounds)) < _PATIENCE * len(jobs)):
        rounds.append([])
        for job in jobs:
            start = time.perf_counter()
            job()
            rounds[-1].append(time.perf_counter() - start)
    return rounds


def _speed(seconds: float, work: float, unit: str) -> str:
    if unit:
        rate = work / seconds
        scale, prefix = (1e6, "M") if rate >= 1e6 else (1e3, "k") if rate >= 1e3 else (1, "")
        return f"{_digits(rate / scale)}{prefix} {unit}/s"
    scale, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{_digits(seconds / scale)} {name}"


def _size(size: float) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e6 else "under 1 MB"


def _digits(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"
