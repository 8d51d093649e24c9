"""The versions of the libraries that can change a run's numbers."""

from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

_LIBRARIES = (
    *("dialgym", "gymnasium", "numba", "numpy", "pgmpy", "scikit-learn", "scipy"),
    *("torch", "stable-baselines3", "sb3-contrib"),
)


@cache
def library_versions() -> dict[str, str]:
    """Of those that are installed."""
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
