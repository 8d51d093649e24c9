from .gp_sarsa import GPSarsa as GPSarsa
from .handcrafted import Handcrafted as Handcrafted
from .lspi import LSPI as LSPI
from .random import RandomAgent as RandomAgent
from .sb3 import A2CAgent as A2CAgent
from .sb3 import DQNAgent as DQNAgent
from .sb3 import MaskablePPOAgent as MaskablePPOAgent
from .sb3 import PPOAgent as PPOAgent
