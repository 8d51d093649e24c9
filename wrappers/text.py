"""The reward wrapper that reads a text environment's messages."""

from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from dialgym.envs.text import TextEnv
from dialgym.envs.text.calls import Message
from dialgym.errors import DialgymError
from dialgym.rewards.model import RewardModel


class MessagesReward(gymnasium.Wrapper[str, str, str, str], RecordConstructorArgs):
    """Pay nothing until a dialogue ends, and then what a function makes of its messages.

    The environment's reward is kept in `info["original_reward"]`.

    Args:
        reward: A function of a list of messages. A reward that was fitted to transcripts stands
            for the rating that it predicts.
    """

    def __init__(
        self, env: gymnasium.Env[str, str], reward: Callable[[list[Message]], float] | RewardModel
    ) -> None:
        if not isinstance(env.unwrapped, TextEnv):
            raise DialgymError(f"MessagesReward needs a text environment, unlike {env.unwrapped}")
        RecordConstructorArgs.__init__(self, reward=reward, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self._reward = reward

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        observation, own, terminated, truncated, info = self.env.step(action)
        info.setdefault("original_reward", own)
        paid = self._judge(info["messages"]) if terminated or truncated else 0.0
        return observation, paid, terminated, truncated, info

    def _judge(self, messages: list[Message]) -> float:
        if isinstance(self._reward, RewardModel):
            return float(self._reward.score([messages]).predicted[0])
        return float(self._reward(messages))
