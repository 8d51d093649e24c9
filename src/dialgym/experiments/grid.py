"""Many runs: each done once, on any number of workers, with the same numbers."""

import hashlib
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from tqdm import tqdm

from dialgym.arrays import Array
from dialgym.errors import DialgymError, check_count
from dialgym.experiments.run.spec import Result, Run
from dialgym.experiments.run.versions import library_versions
from dialgym.experiments.workers.batches import Assignment, Probe
from dialgym.experiments.workers.code import Code, code_of, edited_since_import
from dialgym.experiments.workers.inputs import Snapshot
from dialgym.experiments.workers.pools import Pool, open_pool
from dialgym.experiments.workers.store import open_store
from dialgym.files import PathLike

_LARGEST_BATCH = 128
_ERRORS_TOLD = 5


class _Job(NamedTuple):
    key: bytes
    run: Run  # Portable.
    code: Code


class Runner:
    """Does runs, and stores each as it ends so that it need never be done again.

    A stored run is reused only if its settings, the content of the files they name, the source
    of dialgym and of its plugins, and the libraries' versions are all the same.

    Args:
        folder: Where finished runs are kept. Without it they are not.
        workers: How many local processes; by default one for each core.
        scheduler: The address of a Dask scheduler, to be used in their place.

    Attributes:
        results: Of every run so far, in order.
        reused: How many of those came from the folder.
        code: The digest of each package and given plugin that they ran on.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> None:
        if workers is not None:
            check_count("workers", workers)
            if scheduler is not None:
                raise DialgymError("a scheduler has its own workers: leave out --workers")
        self.folder = None if folder is None else Path(folder)
        self.workers, self.scheduler, self.progress = workers, scheduler, progress
        self.results: list[Result] = []
        self.reused = 0
        self.code: dict[str, str] = {}
        self._told: set[str] = set()

    def run(
        self, runs: Iterable[Run], probe: Probe | None = None, keep_failures: bool = False
    ) -> list[Result]:
        """The result of each run, in order.

        A failing run stops no other. Once all have ended it is raised as an error, unless
        `keep_failures` asks for a result that says why.
        """
        runs = list(runs)
        with tempfile.TemporaryDirectory(prefix="dialgym-") as inputs:
            snapshot = Snapshot(Path(inputs))
            jobs = self._jobs(map(snapshot.portable, runs), probe)
            found = self._find_or_do(jobs, probe, snapshot)
        results = [
            msgspec.structs.replace(found[job.key], run=run)
            for job, run in zip(jobs, runs, strict=True)
        ]
        self.results += results
        failed = [result for result in results if result.error is not None]
        if failed and not keep_failures:
            raise DialgymError(
                f"{len(failed)} of {len(runs)} runs failed. The first was {failed[0].run.agent} "
                f"on {failed[0].run.reward}, seed {failed[0].run.seed}: {failed[0].error}"
            )
        return results

    def _jobs(self, runs: Iterable[Run], probe: Probe | None) -> list[_Job]:
        code_now, jobs = cache(partial(code_of, probe=probe)), []
        for run in runs:
            code = code_now(run.env, run.agent, run.reward)
            self.code |= code.sources | code.objects
            identity = [run, code.sources, code.objects, library_versions()]
            key = hashlib.sha256(msgspec.json.encode(identity, order="sorted")).digest()
            jobs.append(_Job(key, run, code))
        return jobs

    def _find_or_do(
        self, jobs: list[_Job], probe: Probe | None, snapshot: Snapshot
    ) -> dict[bytes, Result]:
        encode, decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Result).decode
        with open_store(self.folder) as store:
            found = {job.key: decode(stored) for job in jobs if (stored := store.get(job.key))}
            reused = sum(job.key in found for job in jobs)
            self.reused += reused
            left = list({job.key: job for job in jobs if job.key not in found}.values())
            if not left:
                return found
            from joblib import cpu_count

            workers = self.workers or cpu_count()
            stale = edited_since_import({name for job in left for name in job.code.sources})
            with open_pool(workers, self.scheduler, snapshot.folder, stale) as pool:
                bar = tqdm(
                    total=reused + len(left), initial=reused, unit="run", disable=not self.progress
                )
                with bar:
                    for ended in _deal(deque(left), pool, probe):
                        done = [(k, encode(result)) for k, result in ended if result.error is None]
                        store.put(done)
                        # Fresh results take the same trip as stored ones, and so equal them.
                        found |= {key: decode(result) for key, result in done}
                        for key, result in ended:
                            if result.error is not None:
                                found[key] = self._failure(result, snapshot)
                        bar.update(len(ended))
        return found

    def _failure(self, result: Result, snapshot: Snapshot) -> Result:
        """Say at once what went wrong, so that nobody waits for a grid that is bound to fail."""
        error = snapshot.with_own_paths(str(result.error))
        if self.progress and error not in self._told and len(self._told) < _ERRORS_TOLD:
            self._told.add(error)
            tqdm.write(f"a run failed: {error}", file=sys.stderr)
        return Result(result.run, error=error)


def _deal(
    left: deque[_Job], pool: Pool, probe: Probe | None
) -> Iterator[list[tuple[bytes, Result]]]:
    """Keep every worker busy, and yield results as they come back.

    A worker returns after a moment with what it has done, so slow runs go out one at a time and
    quick ones by the hundred, with no guess as to which is which.
    """
    running: dict[Future[list[Result]], list[_Job]] = {}
    deaths: Counter[bytes] = Counter()
    while left or running:
        workers = pool.size()
        while left and len(running) < workers:
            size = min(_LARGEST_BATCH, len(left) // workers)
            # A run that was there when a worker died goes alone, to see whether it was the cause.
            jobs = [left.popleft()]
            while len(jobs) < size and not (deaths[jobs[0].key] or deaths[left[0].key]):
                jobs.append(left.popleft())
            runs, code = [job.run for job in jobs], [job.code for job in jobs]
            running[pool.submit(Assignment(runs, code, library_versions(), probe))] = jobs
        # The time limit lets workers that join a cluster get work at once.
        for future in wait(running, 5.0, FIRST_COMPLETED).done:
            jobs = running.pop(future)
            try:
                results = future.result()
            except pool.died:
                deaths.update(job.key for job in jobs)
                guilty = len(jobs) == 1 and deaths[jobs[0].key] > 1
                cause = "its worker died twice: it may have crashed, or run out of memory"
                results = [Result(jobs[0].run, error=cause)] if guilty else []
            left.extendleft(reversed(jobs[len(results) :]))
            yield [(job.key, result) for job, result in zip(jobs, results, strict=False)]


def column(results: Iterable[Result], outcome: str) -> Array:
    """One outcome of each result."""
    return np.array([result[outcome] for result in results])
