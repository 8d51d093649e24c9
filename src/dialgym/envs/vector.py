"""The Gymnasium vector environment: every dialogue's turn in one compiled call."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dialgym.arrays import Array, Bools
from dialgym.envs.settings import layout_of, spaces_of
from dialgym.envs.single import DialogueEnv
from dialgym.errors import DialgymError, check_choice, check_count
from dialgym.simulation.simulator import Simulator
from dialgym.simulation.task import DONE, UNWANTED
from dialgym.simulation.world import World

MAX_ENVS = 1_000_000


class DialogueVectorEnv(VectorEnv):
    """Dialogues side by side. Seeded with s, dialogue i runs as a single env seeded with s + i.

    Args:
        world: Another env's, in place of settings.
        max_episode_steps: Truncates dialogues, as a `TimeLimit` around each would.
    """

    single: ClassVar[Callable[..., DialogueEnv]]

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
        world: World | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        check_count("num_envs", num_envs, most=MAX_ENVS)
        check_choice("render_mode of a vector env", render_mode, [None])
        if max_episode_steps is not None:
            check_count("max_episode_steps", max_episode_steps)
        self.max_episode_steps = max_episode_steps
        modes = {mode.value: mode for mode in AutoresetMode}
        check_choice("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), modes)
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.world = world or type(self).single(**settings).world
        summary = self.world.summary
        self.layout, self._outcome_names = layout_of(summary), self.world.outcome_names
        self.single_observation_space, self.single_action_space = spaces_of(summary)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.simulator = Simulator(self.world, num_envs)
        self._outcome_masks = [f"_{name}" for name in (*self._outcome_names, "score")]
        self._part_keys = [*self.world.parts, *(f"_{part}" for part in self.world.parts)]
        self._everyone = np.ones(num_envs, dtype=np.bool_)
        self._no_one = ~self._everyone
        self._started = False

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin every dialogue anew, or those in `options["reset_mask"]`.

        `options["goal"]` sets what each of their callers wants.
        """
        options = options or {}
        for name in options:
            check_choice("option of reset", name, ["goal", "reset_mask"])
        chosen = np.asarray(options.get("reset_mask", self._everyone))
        if chosen.shape != self._everyone.shape or chosen.dtype != np.bool_:
            raise DialgymError(f"reset_mask must be {self.num_envs} Booleans")
        if not (self._started or chosen.all()):
            raise ResetNeeded("the first reset must begin every dialogue")
        if seed is not None or not self._started:
            self.simulator.seed(np.array(self._seeds(seed), dtype=object)[chosen].tolist(), chosen)
        if "goal" in options:
            self.simulator.give_goal(options["goal"], chosen)
        ended = self.simulator.batch.ended
        waiting = ended & ~chosen
        ended[:], self._started = chosen, True
        self.simulator.begin()
        ended |= waiting
        return self._observe(), self._masks(chosen)

    def _seeds(self, seed: int | Sequence[int] | None) -> Sequence[int]:
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs or None in seed:
                raise DialgymError(f"give one seed, or a list of {self.num_envs}")
            return seed
        super().reset(seed=seed)
        first = int(self.np_random.integers(2**63)) if seed is None else seed
        return range(first, first + self.num_envs)

    def step(self, actions: Any) -> tuple[Any, Array, Bools, Bools, dict[str, Any]]:
        batch, actions = self.simulator.batch, np.asarray(actions)
        if not self._started or (
            self.autoreset_mode is AutoresetMode.DISABLED and batch.ended.any()
        ):
            raise ResetNeeded("a dialogue is not under way: call reset() first")
        if actions.shape != batch.actions.shape or actions.dtype.kind not in "iu":
            raise DialgymError(
                f"{self.num_envs} whole numbers are needed as actions, not {actions!r}"
            )
        batch.actions[:] = actions
        ended = self.simulator.step()
        if ended < 0:
            outside = actions[(actions < 0) | (actions >= len(self.layout.actions))][0]
            raise DialgymError(f"the action {outside} is not in {self.single_action_space}")
        observations, info = self._observe(), self._masks(self._everyone)
        rewards, terminated = batch.rewards.copy(), batch.ended.copy()
        truncated = self._no_one.copy()
        if ended:
            self._add_outcomes(info)
        if self.max_episode_steps is not None:
            truncated = batch.states["turn"] >= self.max_episode_steps
            batch.ended[truncated] = True
            ended = int(np.count_nonzero(batch.ended))
        if ended and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final, finished = info, batch.ended.copy()
            final["_action_mask"] = finished
            self.simulator.begin()
            info = self._masks(self._everyone)
            info.update(final_obs=observations, _final_obs=finished)
            info.update(final_info=final, _final_info=finished)
            observations = self._observe()
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> Bools:
        """Which actions are allowed now, in each dialogue."""
        allowed: Bools = self.simulator.batch.masks != 0
        return allowed

    def _observe(self) -> Array:
        return self.world.summary.present(self.simulator.batch.observations)

    def _masks(self, present: Bools) -> dict[str, Any]:
        return {"action_mask": self.simulator.batch.masks.copy(), "_action_mask": present.copy()}

    def _add_outcomes(self, info: dict[str, Any]) -> None:
        batch = self.simulator.batch
        info.update(zip(self._outcome_names, batch.outcomes.copy()))  # noqa: B905
        info["score"], info["is_success"] = batch.scores.copy(), info["is_success"].astype(np.bool_)
        info.update(dict.fromkeys(self._outcome_masks, batch.ended.copy()))
        if self._part_keys:
            verdicts = batch.minds["verdicts"].T[: len(self._part_keys) // 2].copy()
            wanted = (verdicts > UNWANTED) & batch.ended
            info["parts"] = dict(zip(self._part_keys, [*(verdicts == DONE), *wanted]))  # noqa: B905
            info["_parts"] = info["_score"]
