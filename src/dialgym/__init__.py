"""Learn a dialogue reward from a few noisy ratings, and train a policy on it."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _task, _module in (("TownInfo", "town_info"), ("Restaurants", "restaurants")):
    gymnasium.register(
        f"{_task}-v0",
        entry_point=f"dialgym.envs.{_module}:{_task}Env",
        vector_entry_point=f"dialgym.envs.{_module}:{_task}VectorEnv",
        # The envs check order and actions themselves; these two wrappers would cost a third
        # of a step.
        order_enforce=False,
        disable_env_checker=True,
    )
