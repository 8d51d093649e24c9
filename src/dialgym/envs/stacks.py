"""Questions about a stack of Gymnasium wrappers, single or vector."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

Layer: TypeAlias = gymnasium.Env[Any, Any] | VectorEnv


def layers(env: Layer) -> Iterator[Layer]:
    """Each wrapper from the outermost in, and then the env that they wrap."""
    yield env
    if isinstance(env, gymnasium.Wrapper | VectorWrapper):
        yield from layers(env.env)


def holder(env: Layer, name: str) -> Layer:
    """The outermost layer that has an attribute; else the innermost, which will say so."""
    return next((layer for layer in layers(env) if hasattr(layer, name)), env.unwrapped)


def attribute(env: Layer, name: str) -> Any:
    """The outermost layer's attribute of this name. Gymnasium finds it in single envs alone."""
    return getattr(holder(env, name), name)


def on_acts(env: Layer) -> Layer:
    """For a text env, the same task on acts, whose layout its rewards have. Else the env itself."""
    twin: Layer = getattr(env.unwrapped, "on_acts", env)
    return twin


def autoreset_mode(envs: VectorEnv) -> AutoresetMode:
    """When a vector env begins its next episodes."""
    # Gymnasium 1.2 keeps the mode in the metadata of the env's class, which all its envs share.
    declared = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(envs.unwrapped, "autoreset_mode", declared))


def info_of_row(info: Mapping[str, Any], row: int) -> dict[str, Any]:
    """One env's own part of a vector env's `info`."""
    return {
        key: info_of_row(values, row) if isinstance(values, dict) else values[row]
        for key, values in info.items()
        if key[0] != "_" and (f"_{key}" not in info or info[f"_{key}"][row])
    }
