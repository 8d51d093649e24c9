"""Agents. Each is also a plugin in the entry-point group `dialgym.agents`."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from .gp_sarsa import GPSarsa as GPSarsa
    from .lspi import LSPI as LSPI

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".gp_sarsa": "GPSarsa",
        ".lspi": "LSPI",
    },
)
