"""Environments from an id and settings, with one clear line for a wrong one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.errors import DialgymError
from dialgym.plugins import AnyEnv


@contextmanager
def _blaming(env_id: str) -> Iterator[None]:
    try:
        yield
    except (gymnasium.error.Error, ModuleNotFoundError, TypeError) as error:
        cause = str(error).partition(" was raised from")[0]
        raise DialgymError(f"cannot make {env_id}: {cause}") from None


def make_env(env_id: str, settings: Mapping[str, Any]) -> AnyEnv:
    with _blaming(env_id):
        return gymnasium.make(env_id, **settings)


def make_vector_env(
    env_id: str,
    settings: Mapping[str, Any],
    num_envs: int,
    mode: AutoresetMode = AutoresetMode.NEXT_STEP,
) -> VectorEnv:
    with _blaming(env_id):
        return gymnasium.make_vec(env_id, num_envs, autoreset_mode=mode, **settings)
