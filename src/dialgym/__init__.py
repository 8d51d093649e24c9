"""Learn a dialogue reward from a few noisy ratings, and train a policy on it."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# The six conditions of Casanueva et al. (2017), in their order. The default is 15% of errors.
_CONDITIONS = {
    "-Clean": {"error_rate": 0.0},
    "-CleanUnmasked": {"error_rate": 0.0, "masks": False},
    "": {},
    "-Unmasked": {"masks": False},
    "-Unfriendly": {"user": "unfriendly"},
    "-Noisy": {"error_rate": 0.3},
}
_SEARCHES = {
    f"{domain.title()}{name}-v1": {"callers": "all", "domain": domain} | condition
    for domain in ("restaurants", "hotels", "laptops")
    for name, condition in _CONDITIONS.items()
}
#: The ids of the tasks that `dialgym suite` runs.
SUITE = (*_SEARCHES, "Trips-v0")
del _SEARCHES["Restaurants-v1"]  # It is registered with no domain, which means the same.

for _id, _env, _settings in (
    ("TownInfo-v0", "town_info:TownInfo", {}),
    ("Restaurants-v0", "restaurants:Restaurants", {}),
    ("Restaurants-v1", "restaurants:Restaurants", {"callers": "all"}),
    ("Trips-v0", "trips:Trips", {}),
    *((id, "restaurants:Restaurants", settings) for id, settings in _SEARCHES.items()),
):
    gymnasium.register(
        _id,
        entry_point=f"dialgym.envs.{_env}Env",
        vector_entry_point=f"dialgym.envs.{_env}VectorEnv",
        kwargs=_settings,
        # The envs check order and actions themselves; these two wrappers would cost a third
        # of a step.
        order_enforce=False,
        disable_env_checker=True,
    )

for _task in ("Restaurants", "Trips"):
    gymnasium.register(
        f"{_task}Text-v0",
        entry_point=f"dialgym.envs.text:{_task}TextEnv",
        order_enforce=False,
        disable_env_checker=True,
    )
