"""Learn a dialogue reward from a few noisy ratings, and train a policy on it."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _id, _env, _settings in (
    ("TownInfo-v0", "town_info:TownInfo", {}),
    ("Restaurants-v0", "restaurants:Restaurants", {}),
    ("Restaurants-v1", "restaurants:Restaurants", {"callers": "all"}),
    ("Trips-v0", "trips:Trips", {}),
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
