"""The Gymnasium environments, and their adapters."""

from dialgym.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".restaurants": "RestaurantsEnv RestaurantsVectorEnv",
        ".sb3": "SB3VecEnv",
        ".town_info": "TownInfoEnv TownInfoVectorEnv",
    },
)
