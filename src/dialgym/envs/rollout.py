"""Play a policy for a number of dialogues, in as wide a batch as the environment allows."""

from collections.abc import Callable, Iterator
from inspect import signature
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.envs.single import DialogueEnv
from dialgym.envs.vector import DialogueVectorEnv
from dialgym.errors import DialgymError, check_count
from dialgym.simulation.simulator import Simulator

EnvLike: TypeAlias = gymnasium.Env[Any, Any] | VectorEnv | str
#: Anything with Stable-Baselines3's `predict`, or a function of one observation.
PolicyLike: TypeAlias = Any
BatchPolicy: TypeAlias = Callable[[Array, Bools], Ints]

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


class Stage:
    """An environment in the form in which it is played fastest.

    A bare dialogue env, single or vector, is left untouched: its world is played in a new batch.

    Attributes:
        simulator: The simulator behind it, if it has one.
    """

    def __init__(self, env: EnvLike, dialogues: int) -> None:
        check_count("dialogues", dialogues, most=MAX_DIALOGUES)
        env = gymnasium.make(env) if isinstance(env, str) else env
        self.layout, self.dialogues = Layout.of(env), dialogues
        self.simulator: Simulator | None = getattr(env.unwrapped, "simulator", None)
        self.envs: VectorEnv
        if isinstance(env, DialogueEnv | DialogueVectorEnv):
            width = min(dialogues, int(np.clip(dialogues // 32, 512, 4096)))
            self.envs = DialogueVectorEnv(width, world=env.world)
            self.simulator = self.envs.simulator
        elif isinstance(env, VectorEnv):
            if env.metadata.get("autoreset_mode") != AutoresetMode.NEXT_STEP:
                raise DialgymError("a wrapped vector env must have autoreset_mode NEXT_STEP here")
            self.envs = env
        else:
            self.envs = SyncVectorEnv([lambda: env])
            self.envs.closed = True  # Or older Gymnasium would close the caller's env too.

    def play(self, policy: BatchPolicy, seed: int | None) -> Iterator[Frame]:
        """Every env holds the same number of dialogues, so that short ones are not favoured."""
        width = self.envs.num_envs
        left = self.dialogues // width + (np.arange(width) < self.dialogues % width)
        if seed is not None:
            check_count("seed", seed, least=0)
            # Envs count up from their seed, so neighbouring seeds would share most dialogues.
            seed = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0] >> 2)
        observations, info = self.envs.reset(seed=seed)
        first, ended = np.ones(width, dtype=np.bool_), np.zeros(width, dtype=np.bool_)
        actions, rewards, terminated = np.zeros(width, dtype=np.int64), np.zeros(width), ended
        allowed, idle = np.ones((width, len(self.layout.actions)), dtype=np.bool_), 0
        while idle < MAX_LENGTH:
            masks = info["action_mask"] != 0 if "action_mask" in info else allowed
            yield Frame(
                left > 0, first, actions, observations, masks, rewards, terminated, ended, info
            )
            left -= ended
            if left.max() <= 0:
                return
            first, actions = ended, np.asarray(policy(observations, masks))
            observations, rewards, terminated, truncated, info = self.envs.step(actions)
            ended = terminated | truncated
            idle = 0 if ended.any() else idle + 1
        raise DialgymError(f"an episode went on for {MAX_LENGTH:,} steps: give the env a TimeLimit")


def batch_policy(policy: PolicyLike, layout: Layout) -> BatchPolicy:
    """A policy as a function of a batch of observations and their masks."""
    if isinstance(getattr(policy, "layout", None), Layout):
        policy.layout.check_fits(layout, "this policy")
    if hasattr(policy, "predict"):
        if "action_masks" in signature(policy.predict).parameters:
            return lambda seen, masks: policy.predict(seen, deterministic=True, action_masks=masks)[
                0
            ]
        return lambda seen, _: policy.predict(seen, deterministic=True)[0]
    if callable(policy):
        return lambda seen, _: np.array([policy(observation) for observation in seen])
    raise DialgymError(f"a policy has a predict method or is a function, unlike {policy!r}")
