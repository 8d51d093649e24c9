from .restaurants import RestaurantsEnv as RestaurantsEnv
from .restaurants import RestaurantsVectorEnv as RestaurantsVectorEnv
from .sb3 import SB3VecEnv as SB3VecEnv
from .town_info import TownInfoEnv as TownInfoEnv
from .town_info import TownInfoVectorEnv as TownInfoVectorEnv
from .trips import TripsEnv as TripsEnv
from .trips import TripsVectorEnv as TripsVectorEnv
