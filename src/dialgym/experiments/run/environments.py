"""Environments from an id and settings, with one clear line for a wrong one."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar

import gymnasium
import msgspec
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.errors import DialgymError
from dialgym.experiments.run.spec import Run
from dialgym.plugins import AnyEnv

Made = TypeVar("Made")

_WIDEST, _WIDEST_LOOP = 512, 16


@contextmanager
def _blaming(env_id: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # Whoever names an earlier version means it: the papers' results are on those.
            warnings.filterwarnings("ignore", ".* is out of date", DeprecationWarning)
            yield
    except TypeError as error:  # Gymnasium wraps a constructor's in one that lists every argument.
        raise DialgymError(f"cannot make {env_id}: {error.__cause__ or error}") from None
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise DialgymError(f"cannot make {env_id}: {error}") from None


def make_env(env_id: str, settings: Mapping[str, Any]) -> AnyEnv:
    with _blaming(env_id):
        return gymnasium.make(env_id, **settings)


def make_vector_env(
    env_id: str,
    settings: Mapping[str, Any],
    num_envs: int,
    mode: AutoresetMode = AutoresetMode.NEXT_STEP,
) -> VectorEnv:
    """The env's own vector env, or else a loop over single ones."""
    keywords: dict[str, Any] = {} if mode is AutoresetMode.NEXT_STEP else {"autoreset_mode": mode}
    with _blaming(env_id):
        own = _own_vector_env(env_id)
        # CartPole's, for one, has a fixed mode.
        if own is not None and keywords.keys() <= signature(own).parameters.keys():
            return gymnasium.make_vec(env_id, num_envs, **keywords, **settings)
        return gymnasium.make_vec(env_id, num_envs, "sync", keywords, **settings)


def make_batch(env_id: str, settings: Mapping[str, Any], dialogues: int) -> VectorEnv:
    """A vector env of the width at which this many dialogues are soonest collected or scored."""
    with _blaming(env_id):
        widest = _WIDEST if _own_vector_env(env_id) else _WIDEST_LOOP
    return make_vector_env(env_id, settings, min(dialogues, widest))


def _own_vector_env(env_id: str) -> Callable[..., Any] | None:
    module, _, name = env_id.rpartition(":")
    if module:
        import_module(module)
    creator = gymnasium.spec(name).vector_entry_point
    return load_env_creator(creator) if isinstance(creator, str) else creator


def for_env(make: Callable[..., Made], run: Run, reuse: bool, *arguments: Any) -> Made:
    """`make(env id, env settings, *arguments)`, or with `reuse` what that call gave last time.

    Neighbours in a grid mostly differ in reward or agent alone, and so share a corpus and a test.
    """
    if not reuse:
        return make(run.env, run.env_settings, *arguments)
    made: Made = _recall(make, msgspec.json.encode([run.env, run.env_settings]), *arguments)
    return made


@lru_cache(maxsize=3)
def _recall(make: Callable[..., Any], env: bytes, *arguments: Any) -> Any:
    return make(*msgspec.json.decode(env), *arguments)
