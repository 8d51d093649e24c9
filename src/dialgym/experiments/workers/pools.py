"""Where batches of runs are done: in this process, in joblib's workers, or on a Dask cluster."""

import logging
import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from dialgym.errors import DialgymError, needs_extra
from dialgym.experiments.run.spec import Result
from dialgym.experiments.workers.batches import Assignment, work

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120


class Pool(NamedTuple):
    """Workers that each take one batch at a time.

    Attributes:
        size: How many there are now.
        died: What a batch's future raises if its worker died.
    """

    submit: Callable[[Assignment], Future[list[Result]]]
    size: Callable[[], int]
    died: tuple[type[BaseException], ...] = ()


def open_pool(
    workers: int, scheduler: str | None, inputs: Path, fresh: bool
) -> AbstractContextManager[Pool]:
    """A pool whose workers find the runs' files in `inputs`, or are sent them.

    Args:
        fresh: Even a single worker must be a new process, which imports all code anew.
    """
    if scheduler is not None:
        return _cluster(scheduler, inputs)
    return _this_process(inputs) if workers == 1 and not fresh else _processes(workers, inputs)


@contextmanager
def _this_process(inputs: Path) -> Iterator[Pool]:
    def submit(batch: Assignment) -> Future[list[Result]]:
        future: Future[list[Result]] = Future()
        future.set_result(work(batch, inputs, sent=False))
        return future

    yield Pool(submit, lambda: 1)


@contextmanager
def _processes(workers: int, inputs: Path) -> Iterator[Pool]:
    from joblib.externals.loky import ProcessPoolExecutor

    # An executor breaks when any of its processes dies. With one each, that harms no other batch.
    latest: dict[Any, Future[list[Result]]] = {}

    def submit(batch: Assignment) -> Future[list[Result]]:
        for executor in [executor for executor, future in latest.items() if future.done()]:
            try:
                latest[executor] = executor.submit(work, batch, inputs)
                return latest[executor]
            except BrokenExecutor:
                del latest[executor]
        executor = ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),))
        latest[executor] = executor.submit(work, batch, inputs)
        return latest[executor]

    try:
        yield Pool(submit, lambda: workers, (BrokenExecutor,))
    finally:
        for executor in latest:
            executor.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C, which reaches the whole process group, to the parent; and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which a killed worker would leak.
    if os.name == "posix":  # Elsewhere a launcher may stand between the two.
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str, inputs: Path) -> Iterator[Pool]:
    with needs_extra("cluster", "--scheduler"):
        from distributed import Client, KilledWorker
        from distributed.comm.addressing import resolve_address
        from distributed.utils import silence_logging_cmgr

    try:
        resolve_address(address)  # A client that fails on this itself is slow to give up.
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise DialgymError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with silence_logging_cmgr(logging.CRITICAL), client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise DialgymError(f"no worker joined {address} in {_WORKER_SECONDS} s") from None
        files = [
            (file.relative_to(inputs).as_posix(), file.read_bytes())
            for file in inputs.rglob("*")
            if file.is_file()
        ]
        # As a task's result, and not scattered data, the files outlive any worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            parcel = client.submit(_Parcel, files, pure=False)
        executor = client.get_executor(pure=False)
        try:
            yield Pool(
                lambda batch: executor.submit(_work_remotely, _Sealed(batch), parcel),
                lambda: max(1, len(client.nthreads())),
                (KilledWorker,),
            )
        except (OSError, CancelledError):
            raise DialgymError(f"lost the scheduler at {address}: run again to go on") from None


class _Parcel:
    """Input files on their way to a worker, which keeps them on its disk while the grid runs."""

    def __init__(self, files: list[tuple[str, bytes]]) -> None:
        self._files = files
        self._folder = tempfile.TemporaryDirectory(prefix="dialgym-")
        self.path = Path(self._folder.name)
        for place, content in files:
            (self.path / place).parent.mkdir(exist_ok=True)
            (self.path / place).write_bytes(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._files,)


class _Sealed:
    """Keeps Dask from searching a batch for tasks of its own."""

    def __init__(self, batch: Assignment) -> None:
        self.batch = batch


def _work_remotely(sealed: _Sealed, parcel: _Parcel) -> list[Result]:
    return work(sealed.batch, parcel.path)
