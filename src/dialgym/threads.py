"""Linear algebra on one thread."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which can be limited once loaded.)
from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    """For a block, or as a decorator.

    On matrices as small as ours, NumPy's and SciPy's threads get in each other's way, and make a
    fit several times slower. Sums over threads also differ in their last bits, which can tip a
    choice of action.
    """
    with _pools(len(sys.modules)).limit(limits=1):
        yield


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Small networks train faster so, and their weights do not depend on the number of cores."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@lru_cache(maxsize=1)
def _pools(_modules_loaded: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()
