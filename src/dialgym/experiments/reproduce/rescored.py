"""TownInfo under other score formulas, to check that no method is fitted to the paper's."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorWrapper

from dialgym.arrays import Array, Floats
from dialgym.errors import check_choice

ENV = f"{__name__}:RescoredTownInfo-v0"

FORMULAS: dict[str, Callable[[Mapping[str, Array]], Floats]] = {
    # Confirming is no longer worth its turns.
    "hurried": lambda end: end["right"] - 0.1 * end["turns"],
    # Confirming is worth it only when it is implicit, and so takes no turn.
    "brisk": lambda end: end["right"] + 0.3 * end["confirmed"] - 0.15 * end["turns"],
    # Only a doubtful value is worth confirming.
    "borderline": lambda end: end["right"] - 0.05 * end["turns"],
    "all or nothing": lambda end: end["is_success"] * 0.97 ** end["turns"],
}


class Rescored(VectorWrapper):
    """TownInfo's vector env, with next-step resets, paying and reporting one of `FORMULAS`."""

    def __init__(self, num_envs: int, formula: str, **settings: Any) -> None:
        check_choice("formula", formula, FORMULAS)
        super().__init__(gymnasium.make_vec("TownInfo-v0", num_envs, **settings))
        self.formula = formula

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if terminated.any():
            info["score"] = FORMULAS[self.formula](info)
            rewards = np.where(terminated, info["score"], 0.0)
        return observations, rewards, terminated, truncated, info


gymnasium.register(ENV.partition(":")[2], vector_entry_point=f"{__name__}:Rescored")
