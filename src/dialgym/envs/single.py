"""The Gymnasium environment: a batch of one dialogue."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from dialgym.arrays import Array, Bools
from dialgym.envs.settings import layout_of, spaces_of
from dialgym.envs.transcript import RENDER_MODES, Transcript
from dialgym.errors import DialgymError, check_choice
from dialgym.simulation.simulator import Simulator
from dialgym.simulation.task import DONE
from dialgym.simulation.world import World

_BOUND = ("_observe", "_mask", "_step", "_action", "_reward", "_ended", "_score", "_outcomes")


class DialogueEnv(gymnasium.Env[Any, Any]):
    """One dialogue at a time. A subclass builds the world from its settings."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(self, world: World, render_mode: str | None = None) -> None:
        check_choice("render_mode", render_mode, [None, *RENDER_MODES])
        self.render_mode = render_mode
        self.world = world
        self.layout = layout_of(self.world.summary)
        self.observation_space, self.action_space = spaces_of(self.world.summary)
        self.simulator = Simulator(self.world, 1)
        self._outcome_names, self._parts = world.outcome_names, world.parts
        self._transcript = Transcript(self.world) if render_mode else None
        self._seeded = self._running = False
        self._bind()

    def _bind(self) -> None:
        # Looked up once: a step is short enough for attribute access to matter.
        batch = self.simulator.batch
        row = batch.observations[0]
        self._observe = (lambda: int(row.item())) if self.layout.discrete else row.copy
        self._mask, self._step = batch.masks[0].copy, self.simulator.step
        self._action, self._reward = batch.actions.data, batch.rewards.data
        self._ended, self._score = batch.ended.data, batch.scores.data
        self._outcomes = batch.outcomes[:, 0].tolist

    @property
    def taste(self) -> dict[str, float]:
        """The weights of the score. They are the rater's secret, which no learner should read."""
        return dict(self.world.taste)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin a dialogue. `options={"goal": {"food": "thai"}}` sets what its caller wants."""
        if options:
            for name in options:
                check_choice("option of reset", name, ["goal"])
            self.simulator.give_goal(options["goal"])
        if seed is not None or not self._seeded:
            super().reset(seed=seed)
            self.simulator.seed([int(self.np_random.integers(2**63)) if seed is None else seed])
        self._seeded = self._running = self._ended[0] = True
        self.simulator.begin()
        if self._transcript is not None:
            self._transcript.clear()
            self._transcript.note(self.simulator.batch, self.render_mode == "human")
        return self._observe(), {"action_mask": self._mask()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("no dialogue is under way: call reset() first")
        try:
            self._action[0] = action
        except (TypeError, ValueError):
            self._action[0] = -1
        ended = self._step()
        if ended < 0:
            raise DialgymError(f"the action {action!r} is not in {self.action_space}")
        if self._transcript is not None:
            self._transcript.note(self.simulator.batch, self.render_mode == "human")
        if not ended:
            return self._observe(), self._reward[0], False, False, {"action_mask": self._mask()}
        self._running = False
        info: dict[str, Any] = dict(zip(self._outcome_names, self._outcomes()))  # noqa: B905
        info["score"], info["is_success"] = self._score[0], info["is_success"] == 1
        info["action_mask"] = self._mask()
        if self._parts:
            verdicts = zip(self._parts, self.simulator.batch.minds["verdicts"][0].tolist())  # noqa: B905
            info["parts"] = {part: verdict == DONE for part, verdict in verdicts if verdict}
        return self._observe(), self._reward[0], True, False, info

    def action_masks(self) -> Bools:
        """Which actions are allowed now, as sb3-contrib asks for them."""
        allowed: Bools = self.simulator.batch.masks[0] != 0
        return allowed

    def render(self) -> str | Array | None:
        """The dialogue so far: as text for "ansi", and as a picture for "rgb_array"."""
        if self._transcript is None or self.render_mode == "human":
            return None
        picture = self.render_mode == "rgb_array"
        return self._transcript.picture() if picture else str(self._transcript)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _BOUND}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()
