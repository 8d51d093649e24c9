"""Agents: how long each fit takes, and how long PPO takes to reach a score."""

import statistics
import time
from contextlib import suppress
from importlib.util import find_spec

import gymnasium as gym

import dialgym
from dialgym.agents import LSPI, Logged, PPOAgent, Priority
from dialgym.rewards import DistanceMinimisation
from dialgym.wrappers import LearntReward, vector

SCORE, SEEDS = 0.2, range(3)
MOST_STEPS = 100_000


class Stopwatch:
    """Times training until the policy first scores `SCORE`. Scoring it is not timed."""

    def __init__(self, policy):
        self.policy, self.env, self.seconds = policy, gym.make("TownInfo-v0"), 0.0
        self.reached, self.updates, self.started = False, 0, time.perf_counter()

    def __call__(self, *_):
        model = self.policy()
        updates = model.num_timesteps // (model.n_steps * model.n_envs)
        if updates > self.updates and model.num_timesteps % (model.n_steps * model.n_envs):
            self.updates, self.seconds = updates, self.seconds + time.perf_counter() - self.started
            self.reached = dialgym.evaluate(model, self.env, 4000, seed=1).score >= SCORE
            self.started = time.perf_counter()
        return not self.reached


class Watched(gym.vector.VectorWrapper):
    def __init__(self, env, watch):
        super().__init__(env)
        self.watch = watch

    def step(self, actions):
        if not self.watch():
            raise StopIteration
        return self.env.step(actions)


def ours(reward, seed):
    agent, envs = PPOAgent(), gym.make_vec("TownInfo-v0", 256, autoreset_mode="SameStep")
    watch = Stopwatch(lambda: agent.model)
    with suppress(StopIteration):
        agent.fit(Watched(vector.LearntReward(envs, reward), watch), agent.dialogues, seed)
    return watch.seconds if watch.reached else float("inf")


def defaults(reward, seed):
    """A run that never gets there counts as if it had, which favours it."""
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)  # Its quickest setting.
    watch = Stopwatch(lambda: model)
    model = PPO("MlpPolicy", LearntReward(gym.make("TownInfo-v0"), reward), seed=seed)
    model.learn(MOST_STEPS, callback=watch)
    return watch.seconds


def run(bench):
    for env in "TownInfo-v0", "Restaurants-v0":
        for size in 2300, 23_000:
            corpus = dialgym.collect(env, size, seed=0)
            bench.time(f"LSPI, {env}, {size:,} dialogues", lambda corpus=corpus: LSPI().fit(corpus))
    logs = dialgym.collect("Restaurants-v1", 2300, seed=0)
    bench.time("The logged agent, 2,300 dialogues", lambda: Logged().fit(logs))
    envs = gym.make_vec("Restaurants-v1", 2048, autoreset_mode="SameStep")
    bench.time(
        "The search for a priority order",
        lambda: Priority(envs.layout).search(envs, Priority.dialogues),
    )
    if not find_spec("stable_baselines3"):
        return
    rewards = [DistanceMinimisation().fit(dialgym.collect("TownInfo-v0", 2300, s)) for s in SEEDS]
    ours(rewards[0], 0)  # Loads torch.
    quick, slow = (statistics.median(map(way, rewards, SEEDS)) for way in (ours, defaults))
    bench.row(
        f"PPO to a score of {SCORE} on the distance reward, median of {len(SEEDS)} seeds",
        f"{quick:.2f} s",
        beside=f"SB3's defaults: {slow:.1f} s",
        ratio=f"{slow / quick:.1f}×",
        aim="5×" + ", missed" * (slow < 5 * quick),
    )
