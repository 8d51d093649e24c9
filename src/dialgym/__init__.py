"""Learn a dialogue reward from a few noisy ratings, and train a policy on it."""

from typing import TYPE_CHECKING

import gymnasium

from dialgym.lazy import lazy_exports

if TYPE_CHECKING:
    from dialgym.corpus import Corpus as Corpus
    from dialgym.envs.collection import collect as collect
    from dialgym.envs.logs import track as track
    from dialgym.errors import DialgymError as DialgymError
    from dialgym.experiments.axes import Grid as Grid
    from dialgym.experiments.comparison import compare as compare
    from dialgym.experiments.evaluation import evaluate as evaluate
    from dialgym.experiments.spec import Run as Run
    from dialgym.experiments.training import train as train

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".corpus": "Corpus",
        ".envs.collection": "collect",
        ".envs.logs": "track",
        ".errors": "DialgymError",
        ".experiments.axes": "Grid",
        ".experiments.comparison": "compare",
        ".experiments.evaluation": "evaluate",
        ".experiments.spec": "Run",
        ".experiments.training": "train",
    },
)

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
