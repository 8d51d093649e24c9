"""Play a policy for a number of dialogues, in as wide a batch as the environment allows."""

from collections.abc import Callable, Iterator
from inspect import signature
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.corpus.layout import count_actions
from dialgym.envs.single import DialogueEnv
from dialgym.envs.stacks import autoreset_mode
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.errors import DialgymError, check_count
from dialgym.simulation.simulator import Simulator

EnvLike: TypeAlias = gymnasium.Env[Any, Any] | VectorEnv | str
#: Anything with Stable-Baselines3's `predict`, or a function of one observation.
PolicyLike: TypeAlias = Any
#: Gives the next action of every env.
BatchPolicy: TypeAlias = Callable[["Frame"], Ints]

MAX_DIALOGUES = 100_000_000
MAX_LENGTH = 2_000_000  # Steps without an ending, after which there will hardly be one.


class Frame(NamedTuple):
    """One step of every env. Each row is a dialogue's first state, or a transition to a later one.

    Attributes:
        counted: The rows that belong to the dialogues asked for.
    """

    counted: Bools
    first: Bools
    actions: Ints
    observations: Array
    masks: Bools
    rewards: Floats
    terminated: Bools
    ended: Bools
    info: dict[str, Any]


class Rollout:
    """An environment with Discrete actions, in the form in which it is played fastest.

    A bare dialogue env, single or vector, is left untouched: its world is played in a new batch.

    Attributes:
        simulator: The simulator behind it, if it has one.
    """

    def __init__(self, env: EnvLike, dialogues: int) -> None:
        check_count("dialogues", dialogues, most=MAX_DIALOGUES)
        env = gymnasium.make(env) if isinstance(env, str) else env
        self.simulator: Simulator | None = getattr(env.unwrapped, "simulator", None)
        self.envs: VectorEnv
        if isinstance(env, DialogueEnv | DialogueVectorEnv):
            width = min(dialogues, int(np.clip(dialogues // 32, 512, 4096)))
            limit = getattr(env, "max_episode_steps", None)
            self.envs = DialogueVectorEnv(width, world=env.world, max_episode_steps=limit)
            self.simulator = self.envs.simulator
        elif isinstance(env, VectorEnv):
            if autoreset_mode(env) != AutoresetMode.NEXT_STEP:
                raise DialgymError("a wrapped vector env must have autoreset_mode NEXT_STEP here")
            self.envs = env
        else:
            # Gymnasium 1.2 would write into the metadata of the env's class, and close the env.
            borrowed = gymnasium.Wrapper[Any, Any, Any, Any](env)
            borrowed.metadata = dict(env.metadata)
            self.envs = SyncVectorEnv([lambda: borrowed])
            self.envs.closed = True
        actions = count_actions(self.envs.single_action_space)
        self._allowed = np.ones((self.envs.num_envs, actions), dtype=np.bool_)

    def play(self, policy: BatchPolicy, dialogues: int, seed: int | None) -> Iterator[Frame]:
        """Every env holds the same number of dialogues, so that short ones are not favoured."""
        width = self.envs.num_envs
        left = dialogues // width + (np.arange(width) < dialogues % width)
        if seed is not None:
            check_count("seed", seed, least=0)
            # Envs count up from their seed, so neighbouring seeds would share most dialogues.
            seed = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0] >> 2)
        observations, info = self.envs.reset(seed=seed)
        first, ended = np.ones(width, dtype=np.bool_), np.zeros(width, dtype=np.bool_)
        actions, rewards, terminated = np.zeros(width, dtype=np.int64), np.zeros(width), ended
        idle = 0
        while idle < MAX_LENGTH:
            masks = info["action_mask"] != 0 if "action_mask" in info else self._allowed
            frame = Frame(
                left > 0, first, actions, observations, masks, rewards, terminated, ended, info
            )
            yield frame
            left -= ended
            if left.max() <= 0:
                return
            first, actions = ended, np.asarray(policy(frame))
            observations, rewards, terminated, truncated, info = self.envs.step(actions)
            ended = terminated | truncated
            idle = 0 if ended.any() else idle + 1
        raise DialgymError(f"an episode went on for {MAX_LENGTH:,} steps: give the env a TimeLimit")


def batch_policy(policy: PolicyLike, envs: VectorEnv) -> BatchPolicy:
    """A policy as a function of these envs' latest frame."""
    if hasattr(policy, "for_layout"):
        policy = policy.for_layout(Layout.of(envs))
    if hasattr(policy, "predict"):
        return _Predictor(policy.predict)
    if callable(policy):
        space = envs.observation_space
        return lambda frame: np.array([*map(policy, iterate(space, frame.observations))])
    raise DialgymError(f"a policy has a predict method or is a function, unlike {policy!r}")


class _Predictor:
    """Calls a `predict` with those of SB3's arguments that it takes, and keeps its state."""

    def __init__(self, predict: Callable[..., tuple[Ints, Any]]) -> None:
        self._predict, self._state = predict, None
        parameters = signature(predict).parameters
        self._takes = {*parameters, "deterministic"}
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            self._takes |= {"state", "episode_start"}

    def __call__(self, frame: Frame) -> Ints:
        offered = {
            "state": self._state,
            "episode_start": frame.first,
            "deterministic": True,
            "action_masks": frame.masks,
        }
        given = {name: value for name, value in offered.items() if name in self._takes}
        actions, self._state = self._predict(frame.observations, **given)
        return actions
