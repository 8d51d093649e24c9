"""Learn a dialogue reward from a few noisy ratings, and train a policy on it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from dialgym.corpus import Corpus
    from dialgym.envs.collection import collect
    from dialgym.errors import DialgymError
    from dialgym.experiments.evaluation import evaluate

__all__ = ["Corpus", "DialgymError", "collect", "evaluate"]

# Imported on first use, so that `import dialgym` costs no more than Gymnasium does.
_HOMES = {
    "Corpus": "dialgym.corpus",
    "DialgymError": "dialgym.errors",
    "collect": "dialgym.envs.collection",
    "evaluate": "dialgym.experiments.evaluation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dialgym' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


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
