"""Environments from an id and settings, with one clear line for a wrong one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from typing import Any, TypeVar

import gymnasium
import msgspec
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.errors import DialgymError
from dialgym.experiments.run.spec import Run
from dialgym.plugins import AnyEnv

Made = TypeVar("Made")

_WIDEST, _WIDEST_LOOP = 512, 16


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
    keywords: dict[str, Any] = {} if mode is AutoresetMode.NEXT_STEP else {"autoreset_mode": mode}
    with _blaming(env_id):
        if _has_own_vector_env(env_id):
            try:
                return gymnasium.make_vec(env_id, num_envs, **keywords, **settings)
            except TypeError as error:
                if "autoreset_mode" not in str(error):  # CartPole's, for one, has a fixed mode.
                    raise
        return gymnasium.make_vec(env_id, num_envs, "sync", keywords, **settings)


def make_batch(env_id: str, settings: Mapping[str, Any], dialogues: int) -> VectorEnv:
    """A vector env of the width at which this many dialogues are soonest collected or scored."""
    with _blaming(env_id):
        widest = _WIDEST if _has_own_vector_env(env_id) else _WIDEST_LOOP
    return make_vector_env(env_id, settings, min(dialogues, widest))


def _has_own_vector_env(env_id: str) -> bool:
    module, _, name = env_id.rpartition(":")
    if module:
        import_module(module)
    return gymnasium.spec(name).vector_entry_point is not None


def for_env(make: Callable[..., Made], run: Run, share: bool, *arguments: Any) -> Made:
    """`make(env id, env settings, *arguments)`, or with `share` what the same call just gave.

    Neighbours in a grid mostly differ in reward or agent alone, and so share a corpus and a test.
    """
    if not share:
        return make(run.env, run.env_settings, *arguments)
    made: Made = _recall(make, msgspec.json.encode([run.env, run.env_settings]), *arguments)
    return made


@lru_cache(maxsize=3)
def _recall(make: Callable[..., Any], env: bytes, *arguments: Any) -> Any:
    return make(*msgspec.json.decode(env), *arguments)
