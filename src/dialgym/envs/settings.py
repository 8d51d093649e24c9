"""What the single and the vector environment make of their settings."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
from gymnasium import spaces

from dialgym.corpus import Layout
from dialgym.domain.sources import BUILT_IN_DOMAINS
from dialgym.errors import DialgymError
from dialgym.simulation.channel import BUILT_IN_CHANNELS, Channel, ChannelLike, channel_of_user
from dialgym.simulation.network import BUILT_IN_USERS
from dialgym.tracking import Summary

#: The settings that may name a file or a folder, and the values of each that never do.
FILE_SETTINGS = {
    "domain": (*BUILT_IN_DOMAINS,),
    "user": BUILT_IN_USERS,
    "channel": BUILT_IN_CHANNELS,
    "trip": (),
}
ERROR_RATE = 0.15


class UnknownSettingError(DialgymError, TypeError):
    """TorchRL tries settings of its own, and expects Python's words when they are refused."""


def refuse_unknown(env: type, unknown: Mapping[str, object]) -> None:
    for name in unknown:
        known = ", ".join(setting for setting in signature(env).parameters if setting != "unknown")
        raise UnknownSettingError(
            f"unknown setting {name!r} (an unexpected keyword argument '{name}'): "
            f"choose from {known}"
        )


def chosen_channel(
    user: object, channel: ChannelLike | None, error_rate: float | None
) -> ChannelLike:
    """The channel that is given, or has the given error rate, or is the user's, or the usual."""
    if channel is not None:
        if error_rate is not None:
            raise DialgymError(
                "a channel has its own error rates: give channel or error_rate, not both"
            )
        return channel
    if error_rate is not None:
        return Channel.with_error_rate(error_rate)
    return channel_of_user(user) or Channel.with_error_rate(ERROR_RATE)


def layout_of(summary: Summary) -> Layout:
    return Layout(summary.actions, summary.features, summary.discrete)


def spaces_of(summary: Summary) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """The observation space and the action space."""
    actions: spaces.Space[Any] = spaces.Discrete(len(summary.actions))
    if summary.discrete:
        return spaces.Discrete(len(summary.features)), actions
    return spaces.Box(np.zeros_like(summary.highest), summary.highest, dtype=np.float32), actions
