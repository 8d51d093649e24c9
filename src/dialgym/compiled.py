"""The numba settings that dialgym's compiled functions share."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

#: One row of a structured array: compiled code reads and writes its fields as attributes.
Record: TypeAlias = Any

#: numba's `int` keeps a number's width, and only a tuple of one type can be indexed in a loop.
widen = cast(Callable[[Any], int], np.int64)


def compiled(function: Function) -> Function:
    """Compile a function on its first call, and keep the result on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def kernel(function: Function) -> Function:
    """Like `compiled`, for a function that allocates nothing and returns no array.

    It runs without reference counts, which would otherwise cost more than a turn's own work.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """A part of a `kernel`, built into each of its callers."""
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(no_cfunc_wrapper=True, **options)(function))
