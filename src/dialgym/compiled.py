"""The numba settings that dialgym's compiled functions share."""

import pickle
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

#: One row of a structured array: compiled code reads and writes its fields as attributes.
Record: TypeAlias = Any

#: numba's `int` keeps a number's width, and only a tuple of one type can be indexed in a loop.
widen = cast(Callable[[Any], int], np.int64)

# For each package whose compiled code calls into other files, the files that it may call into.
_SIMULATOR = ("domain/vocabulary.py", "tracking/*.py", "simulation/*.py")
_CALLEES = {
    "dialgym.tracking": _SIMULATOR[:2],
    "dialgym.simulation": _SIMULATOR,
    "dialgym.envs": _SIMULATOR,
    "dialgym.rewards": ("rewards/features/*.py",),
}
_INLINED = {"forceinline": True, "error_model": "numpy", "_nrt": False}
_ENTRY_POINTS: dict[object, Any] = {}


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
    return cast(Function, register_jitable(**_INLINED)(function))


def summing(function: Function) -> Function:
    """Like `inlined`, but its sums may be reordered, so that they run on vectors."""
    return cast(Function, register_jitable(**_INLINED, fastmath={"reassoc", "contract"})(function))


def bind(function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
    """A compiled function's call on these very arrays, without numba's check of their types.

    That check takes longer than the work on one row. The result cannot be pickled.
    """
    return partial(entry_point(function, *arguments), *arguments)


def entry_point(function: Callable[..., Result], *examples: Any) -> Callable[..., Result]:
    """A compiled function that checks no types: give it only arguments like the examples."""
    dispatcher: Any = function
    if (key := (function, _kind(examples))) not in _ENTRY_POINTS:
        _ENTRY_POINTS[key] = dispatcher.compile(tuple(map(numba.typeof, examples)))
    return cast(Callable[..., Result], _ENTRY_POINTS[key])


def _kind(value: Any) -> object:
    """All that decides a value's type in numba, whose own `typeof` is slow on records."""
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.ndim, value.flags.num
    return numba.typeof(value)


def _cached(function: Function, **options: bool) -> Function:
    # numba names its cache after the function, and misses edits to callees in other files.
    callees = _CALLEES.get(".".join(function.__module__.split(".")[:2]))
    if callees:
        enclosed = pickle.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        function.__qualname__ += f"_{zlib.crc32(enclosed, _checksum(callees)):08x}"
    settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return cast(Function, numba.njit(cache=True, **settings)(function))
    except RuntimeError:  # There is nowhere to write, so each process compiles for itself.
        return cast(Function, numba.njit(**settings)(function))


@cache
def _checksum(patterns: tuple[str, ...]) -> int:
    files = sorted(file for pattern in patterns for file in Path(__file__).parent.glob(pattern))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))
