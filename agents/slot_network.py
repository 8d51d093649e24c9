"""The network of `slot-ppo`, in which one set of weights serves every slot.

For a dialogue's features d, and the features x_s of each slot s:

    h_s = f(x_s)    c = g(d, max_s h_s, Σ_s h_s)

A slot's actions are scored from h_s and c, and all other actions and the value from c alone. A slot
that nobody has spoken of is left out of the maximum and the sum. So a dialogue about two wishes
looks the same whether its table has three columns or twenty.
"""

from types import ModuleType
from typing import Any

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Layout
from dialgym.corpus.layout import Role
from dialgym.corpus.roles import SLOTS_FILLED, role_names
from dialgym.errors import DialgymError
from dialgym.tracking.tracker import BELIEVED

_SLOT_WIDTH, _MIXED_WIDTH = 16, 32
_FEWEST_SLOTS = 3


class SlotNetwork:
    """Reads one layout's observations by role, and scores its actions by role."""

    def __init__(self, layout: Layout) -> None:
        self._slot_features, others = _places(layout, layout.feature_roles)
        self._other_features = others[[layout.features[k] != SLOTS_FILLED for k in others]]
        self._slot_actions, self._other_actions = _places(layout, layout.action_roles)
        self._order = np.argsort(np.append(self._slot_actions, self._other_actions))
        roles = np.array(role_names(layout.feature_roles, of_slots=True))
        self._belief, self._dont_care = roles == "belief", roles == "don't care"

    def shapes(self, hidden: list[int]) -> list[tuple[int, int]]:
        """The inputs and outputs of each layer. The last two give scores."""
        widths = [len(self._other_features) + 2 * _SLOT_WIDTH, *hidden]
        return [
            (self._slot_features.shape[1], _SLOT_WIDTH),
            *zip(widths, hidden, strict=False),
            (_SLOT_WIDTH + widths[-1], _MIXED_WIDTH),
            (_MIXED_WIDTH, self._slot_actions.shape[1]),
            (widths[-1], len(self._other_actions) + 1),
        ]

    def inputs(self, observations: Floats) -> tuple[Floats, Floats]:
        """x [rows, slots, roles] and d [rows, roles]."""
        slots = observations[:, self._slot_features]
        if (missing := _FEWEST_SLOTS - slots.shape[1]) > 0:
            # A policy would wait to hear of slots that a narrow table lacks. They are shown as
            # ones that the caller does not mind about, as soon as the real ones are known.
            least = (slots * self._belief).sum(axis=2, keepdims=True).min(axis=1, keepdims=True)
            absent = least * self._belief + (least >= BELIEVED) * self._dont_care
            slots = np.concatenate([slots, absent.repeat(missing, axis=1)], axis=1)
        return slots, observations[:, self._other_features]

    def outputs(self, xp: ModuleType, layers: list[Any], x: Any, d: Any) -> tuple[Any, Any]:
        """The scores [rows, actions] and values [rows, 1], in NumPy or in torch.

        Args:
            layers: Each is [inputs + 1, outputs], with the bias last.
        """
        encoder, *trunk, mixer, slot_head, head = layers
        h = _affine(x, encoder).clip(min=0)
        mentioned = h * (xp.amax(x, 2) > 0)[:, :, None]
        c = xp.concatenate([d, xp.amax(mentioned, 1), mentioned.sum(1)], 1)
        for layer in trunk:
            c = _affine(c, layer).clip(min=0)
        mixed = h[:, : len(self._slot_actions)] @ mixer[:_SLOT_WIDTH]
        mixed = (mixed + _affine(c, mixer[_SLOT_WIDTH:])[:, None]).clip(min=0)
        of_slots = _affine(mixed, slot_head).reshape(len(d), self._slot_actions.size)
        others = _affine(c, head)
        return xp.concatenate([of_slots, others[:, :-1]], 1)[:, self._order], others[:, -1:]


def _affine(inputs: Any, layer: Any) -> Any:
    return inputs @ layer[:-1] + layer[-1]


def _places(layout: Layout, roles: tuple[Role, ...]) -> tuple[Ints, Ints]:
    """Where each slot's roles stand [slots, roles], and where those of no slot do."""
    place, shared = {role: k for k, role in enumerate(roles)}, role_names(roles, of_slots=True)
    wanted = [Role(slot, role) for slot in layout.slots for role in shared]
    if not wanted or not place.keys() >= {*wanted}:
        raise DialgymError(
            "slot-ppo needs an env whose slots each have the same actions and features, as in "
            "Restaurants-v1: use maskable-ppo here"
        )
    others = [place[Role(None, role)] for role in role_names(roles, of_slots=False)]
    return np.reshape([place[r] for r in wanted], (-1, len(shared))), np.array(others, np.int64)
