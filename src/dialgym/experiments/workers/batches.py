"""What a worker does with a batch of runs, wherever it is."""

import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import msgspec

from dialgym.errors import DialgymError
from dialgym.experiments.run.spec import Result, Run, plain
from dialgym.experiments.run.versions import library_versions
from dialgym.experiments.workers.code import Code, first_digest
from dialgym.experiments.workers.inputs import located
from dialgym.registry import GIVEN

if TYPE_CHECKING:
    from dialgym.experiments.run.training import Trained

#: Finds more outcomes in a finished run, on the worker that holds it. They must suit JSON.
Probe: TypeAlias = Callable[["Trained"], Mapping[str, Any]]

# Long enough to hide a round trip, and short enough that an interruption loses next to nothing.
_SECONDS_A_BATCH = 0.25
# torch's generator and BLAS's thread limit belong to the process, so its runs take turns.
_ONE_AT_A_TIME = threading.Lock()


class Assignment(NamedTuple):
    """Portable runs, with the code and libraries that their sender would have run them on."""

    runs: Sequence[Run]
    code: Sequence[Code]
    libraries: Mapping[str, str]
    probe: Probe | None


def work(batch: Assignment, inputs: Path, sent: bool = True) -> list[Result]:
    """Do the first run, and those after it that begin within a moment. The rest are left.

    Args:
        sent: The runs come from another process, whose code this one must have too.
    """
    results = []
    # Whatever a plugin prints must not get into the output of --json.
    with _ONE_AT_A_TIME, redirect_stdout(sys.stderr):
        started = time.perf_counter()
        for run, code in zip(batch.runs, batch.code, strict=True):
            try:
                if sent:
                    _take_up(code, batch.libraries)
                results.append(_finish(located(run, inputs), batch.probe))
            except (DialgymError, OSError) as error:
                results.append(Result(run, error=str(error).replace(f"{inputs}{os.sep}", "")))
            except (Exception, SystemExit) as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                cause = f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
                results.append(Result(run, error=cause))
            if time.perf_counter() - started > _SECONDS_A_BATCH:
                break
    return results


def _finish(run: Run, probe: Probe | None) -> Result:
    from dialgym.experiments.run.training import train

    trained = train(run, fixed_inputs=True)
    if probe is None:
        return trained.result
    found = msgspec.to_builtins(dict(probe(trained)), enc_hook=plain)
    return msgspec.structs.replace(trained.result, outcomes=trained.result.outcomes | found)


def _take_up(code: Code, libraries: Mapping[str, str]) -> None:
    """Refuse to run on other code than the sender's, and adopt the plugins that it sent."""
    here = library_versions(), {package: first_digest(package) for package in code.sources}
    for ours, theirs in zip(here, (libraries, code.sources), strict=True):
        for name in ours.keys() & theirs.keys():
            if ours[name] != theirs[name]:
                raise DialgymError(
                    f"a worker has another {name} ({ours[name]}) than this machine "
                    f"({theirs[name]}): install the same one on both, and restart the workers"
                )
    GIVEN.update({name: pickle.loads(plugin) for name, plugin in code.pickles.items()})
