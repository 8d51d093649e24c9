"""Agents. Each is also a plugin in the entry-point group `dialgym.agents`."""

from typing import TYPE_CHECKING

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from .gp_sarsa import GPSarsa as GPSarsa
    from .handcrafted import Handcrafted as Handcrafted
    from .lspi import LSPI as LSPI
    from .random import RandomAgent as RandomAgent
    from .sb3 import A2CAgent as A2CAgent
    from .sb3 import DQNAgent as DQNAgent
    from .sb3 import MaskablePPOAgent as MaskablePPOAgent
    from .sb3 import PPOAgent as PPOAgent

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".gp_sarsa": "GPSarsa",
        ".handcrafted": "Handcrafted",
        ".lspi": "LSPI",
        ".random": "RandomAgent",
        ".sb3": "A2CAgent DQNAgent MaskablePPOAgent PPOAgent",
    },
)
