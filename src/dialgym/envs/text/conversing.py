"""Hold one dialogue in a text environment, and keep it as a chat."""

from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium

from dialgym.envs.text.calls import Message

#: From the messages so far and the tools' schemas, to the next call.
TextPolicy: TypeAlias = Callable[[list[Message], list[dict[str, Any]]], Any]


def converse(
    env: gymnasium.Env[str, str], agent: TextPolicy, seed: int | None = None
) -> dict[str, Any]:
    """One dialogue, as a line of the `messages` format.

    It has the keys `id`, `messages`, `success`, `score` and `failure`. Under `reward` is all that
    the env and its wrappers paid.
    """
    _, info = env.reset(seed=seed)
    total, done = 0.0, False
    while not done:
        _, reward, terminated, truncated, info = env.step(agent(info["messages"], info["tools"]))
        total, done = total + float(reward), terminated or truncated
    return {
        "id": None if seed is None else str(seed),
        "messages": info["messages"],
        "success": info.get("is_success"),
        "score": info.get("score"),
        "failure": info.get("failure", "was cut short"),
        "reward": total,
    }
