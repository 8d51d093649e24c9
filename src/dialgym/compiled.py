"""The numba settings that dialgym's compiled functions share."""

import pickle
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

#: One row of a structured array: compiled code reads and writes its fields as attributes.
Record: TypeAlias = Any

#: numba's `int` keeps a number's width, and only a tuple of one type can be indexed in a loop.
widen = cast(Callable[[Any], int], np.int64)

_SHARING_LAYERS = ("dialgym.tracking", "dialgym.simulation", "dialgym.envs")


def compiled(function: Function) -> Function:
    """Compile a function on its first call, and keep the result on disk."""
    return _cached(function)


def kernel(function: Function) -> Function:
    """Like `compiled`, for a function that allocates nothing and returns no array.

    It runs without reference counts, which would otherwise cost more than a turn's own work.
    """
    return _cached(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A part of a `kernel`, built into each of its callers. Python still runs it as it is."""
    jitable = register_jitable(forceinline=True, error_model="numpy", _nrt=False)
    return cast(Function, jitable(function))


def _cached(function: Function, **options: bool) -> Function:
    # numba names its cache after the function, and misses edits to callees in other files.
    if function.__module__.startswith(_SHARING_LAYERS):
        enclosed = pickle.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        function.__qualname__ += f"_{zlib.crc32(enclosed, _sources_checksum()):08x}"
    settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return cast(Function, numba.njit(cache=True, **settings)(function))
    except RuntimeError:  # There is nowhere to write, so each process compiles for itself.
        return cast(Function, numba.njit(**settings)(function))


@cache
def _sources_checksum() -> int:
    root = Path(__file__).parent
    files = [
        root / "domain" / "vocabulary.py",
        *root.glob("tracking/*.py"),
        *root.glob("simulation/*.py"),
    ]
    return zlib.crc32(b"".join(file.read_bytes() for file in sorted(files)))
