"""Refuse a reward that stands above a wrapper which changes the observations that it reads."""

from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorObservationWrapper, VectorWrapper
from gymnasium.wrappers import FlattenObservation, vector

from dialgym.corpus import Layout
from dialgym.corpus.layout import numbered
from dialgym.envs.stacks import Layer, layers, on_acts
from dialgym.errors import DialgymError
from dialgym.simulation.simulator import Simulator

_CHANGERS = gymnasium.ObservationWrapper, VectorObservationWrapper
_FLATTENERS = FlattenObservation, vector.FlattenObservation  # Harmless, if the space stays.
_WATCHED_STEPS = 100


def layout_for(fitted: Layout | None, env: Layer) -> Layout:
    """The env's layout, unless a reward would pay otherwise elsewhere in the same stack.

    Args:
        fitted: The layout that the reward was fitted to, if any.
    """
    env = on_acts(env)
    changers = list(_changers(env))
    for changer in changers:
        beneath = None
        with suppress(DialgymError):  # Then no reward could stand there.
            beneath = Layout.of(changer.env)
        if beneath and (fitted is None or fitted.features == beneath.features):
            raise _misplaced(type(changer).__name__)
    layout = Layout.of(env)
    if fitted and _hides_features(fitted) and not changers and not _hides_features(layout):
        fitted.check_fits(layout, "this reward")
        raise DialgymError(
            "this reward was fitted to what an observation wrapper showed: put it outside that"
        )
    return layout


class Lookout:
    """Catches a plain wrapper that changes a dialogue env's observations, in its first steps."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._steps_left = simulator, _WATCHED_STEPS

    @classmethod
    def over(cls, env: Layer, layout: Layout | None) -> Self | None:
        """One for this stack, if it is said to show a dialogue env's own observations."""
        declaring: Any = next((layer for layer in layers(env) if "layout" in vars(layer)), env)
        wrapped = declaring is not env and hasattr(declaring, "simulator")
        return cls(declaring.simulator) if wrapped and layout == declaring.layout else None

    def check(self, observations: Any) -> Self | None:
        """Itself, or None once it has seen enough."""
        if not np.array_equal(np.ravel(observations), self._simulator.batch.observations.ravel()):
            raise _misplaced("a wrapper")
        self._steps_left -= 1
        return self if self._steps_left else None


def _changers(env: Layer) -> Iterator[Any]:
    """The wrappers that change the observation, down to the first layer that names its own."""
    for layer in layers(env):
        if "layout" in vars(layer):
            return
        if isinstance(layer, SyncVectorEnv):
            for single in layer.envs:
                yield from _changers(single)
        elif isinstance(layer, AsyncVectorEnv):  # Its own envs are in other processes.
            with closing(layer.env_fns[0]()) as single:
                yield from _changers(single)
        elif isinstance(layer, gymnasium.Wrapper | VectorWrapper) and (
            layer.observation_space != layer.env.observation_space
            or (isinstance(layer, _CHANGERS) and not isinstance(layer, _FLATTENERS))
        ):
            yield layer


def _hides_features(layout: Layout) -> bool:
    """Whether it names its actions alone, as an env does under an observation wrapper."""
    plain = numbered(*layout.shape)
    return layout.features == plain.features and layout.actions != plain.actions


def _misplaced(changer: str) -> DialgymError:
    return DialgymError(
        f"{changer} changes the observations that this reward reads: put the reward's wrapper "
        "inside it, or, if the reward is meant for them, set wrapper.layout = Layout.of(wrapper)"
    )
