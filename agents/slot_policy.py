"""A `SlotNetwork` as a policy that MaskablePPO can train."""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from dialgym.arrays import Floats

from .slot_network import SlotNetwork

# Stable-Baselines3's own, for orthogonal weights.
_HIDDEN_GAIN, _OUTPUT_GAIN = 2**0.5, 0.01


class SlotPolicy(MaskableActorCriticPolicy):
    """Starts from these layers or, if there are none, from random ones of these widths."""

    def __init__(
        self,
        *spaces: Any,
        network: SlotNetwork,
        hidden: list[int],
        layers: list[Floats],
        **more: Any,
    ) -> None:
        self._network = network
        self._first = [*map(torch.tensor, layers)] or _random_layers(network.shapes(hidden))
        super().__init__(*spaces, **more)

    def _build(self, lr_schedule: Any) -> None:
        # The network gives scores and values itself, so the usual last layers have nothing to do.
        self.mlp_extractor = _Trainable(self._network, self._first)  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(
            self.parameters(), **{"lr": lr_schedule(1)} | self.optimizer_kwargs
        )


class _Trainable(nn.Module):
    def __init__(self, network: SlotNetwork, layers: list[Tensor]) -> None:
        super().__init__()
        self.network, self.layers = network, nn.ParameterList(layers)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        inputs = self.network.inputs(observations.numpy(force=True))
        x, d = (torch.as_tensor(part, device=observations.device) for part in inputs)
        return self.network.outputs(torch, [*self.layers], x, d)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]


def _random_layers(shapes: list[tuple[int, int]]) -> list[Tensor]:
    gains = [_HIDDEN_GAIN] * (len(shapes) - 2) + [_OUTPUT_GAIN] * 2
    return [
        torch.vstack([nn.init.orthogonal_(torch.empty(shape), gain), torch.zeros(shape[1])])
        for shape, gain in zip(shapes, gains, strict=True)
    ]
