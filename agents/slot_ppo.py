"""Masked PPO whose weights are shared by role, so that one policy serves any slots."""

import copy
from dataclasses import replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from dialgym.arrays import Array, Floats
from dialgym.corpus import Layout
from dialgym.corpus.roles import check_same_roles
from dialgym.rewards.model import check_kind

from .sb3 import MaskablePPOAgent
from .slot_network import SlotNetwork

_network_for = lru_cache(maxsize=8)(SlotNetwork)
_GOING_ON_RATE = 1e-3
_TIE_BREAK = 2e-5


class SlotPPOAgent(MaskablePPOAgent):
    """MaskablePPO with one set of weights for all slots. See `SB3Agent` for the arguments.

    Trained on one domain, it runs on any other of the same task. Once it is trained, `fit` goes on
    from what it knows, on whatever slots the env has, and at a third of the learning rate.
    """

    file_format = replace(MaskablePPOAgent.file_format, kind="slot-ppo agent")
    dialogues = 60_000
    # With less, one seed in eight settles for never asking a question.
    defaults: ClassVar[dict[str, Any]] = MaskablePPOAgent.defaults | {"ent_coef": 0.1}

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        _network_for(layout)  # Without slots, fail before any work is done.
        return super().create(layout, seed, **settings)

    def for_layout(self, layout: Layout) -> Self:
        """The same policy, for these slots."""
        check_same_roles(self._trained_layout(), layout, "this policy")
        moved = copy.copy(self)
        moved.layout, moved.model = layout, None
        return self if layout == self.layout else moved

    def start_from(self, earlier: Self) -> Self:
        """Take another's weights, and keep one's own settings for training."""
        check_kind(earlier, SlotPPOAgent)
        self.layout, self.hidden = earlier._trained_layout(), earlier.hidden
        self._layers = earlier._layers
        return self

    def _sized(self, envs: int) -> dict[str, Any]:
        return super()._sized(envs) | ({"learning_rate": _GOING_ON_RATE} if self._layers else {})

    def _policy(self, layout: Layout) -> tuple[Any, dict[str, Any]]:
        from .slot_policy import SlotPolicy

        check_same_roles(self.layout or layout, layout, "this policy")
        network = _network_for(layout)
        return SlotPolicy, {"network": network, "hidden": self.hidden, "layers": self._layers}

    def _trained_layers(self) -> list[Floats]:
        return [layer.numpy(force=True).copy() for layer in self.model.policy.mlp_extractor.layers]

    def _scores(self, observations: Array) -> Floats:
        network = _network_for(self._trained_layout())
        scores = network.outputs(np, self._layers, *network.inputs(observations))[0]
        # Slots that look alike tie, and rounding must not choose: it varies with batch and threads.
        return np.asarray(scores - _TIE_BREAK * np.arange(scores.shape[1]))
