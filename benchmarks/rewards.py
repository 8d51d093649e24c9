"""Corpus rewards: stepping under each wrapper, and fitting the paper's."""

from functools import partial

import gymnasium as gym

import dialgym
from benchmarks import stepping
from dialgym.plugins import reward_plugin
from dialgym.rewards import DistanceMinimisation, PotentialShaping
from dialgym.wrappers import LearntReward, vector

REWARDS = ("sparse", "shaping", "distance", "paradise", "preference", "bayesian")
ENVS = 256


def afresh(env):
    """Every round replays the same dialogues, whose rewards the wrapper must not remember."""
    steps = stepping.single(env)
    return lambda: (env._remembered.clear(), steps())


def run(bench):
    lake = stepping.single(gym.make("FrozenLake-v1"))
    poles = stepping.vector(gym.make_vec("CartPole-v1", ENVS), masked=False)
    for env in "TownInfo-v0", "Restaurants-v0":
        large = dialgym.collect(env, 23_000, seed=0).visible()
        small = large.take(slice(2300))
        for name in REWARDS:
            model = reward_plugin(name).model().fit(small)
            job = afresh(LearntReward(gym.make(env), model))
            aim = 1 if env == "TownInfo-v0" else None
            bench.versus(
                f"{env}, {name}", job, "FrozenLake-v1", lake, stepping.STEPS, "steps", aim=aim
            )
            job = stepping.vector(vector.LearntReward(gym.make_vec(env, ENVS), model))
            work = ENVS * stepping.BATCHES
            bench.versus(f"{env}, {name}, {ENVS} envs", job, "CartPole-v1", poles, work, "steps")
        for model in PotentialShaping(), DistanceMinimisation():
            for corpus in small, large:
                what = f"Fit {model.name}, {env}, {len(corpus):,} dialogues"
                bench.time(what, partial(model.fit, corpus))
    bench.command(
        "`dialgym reproduce shaping`",
        "-m",
        "dialgym",
        "reproduce",
        "shaping",
        aim="30 s",
        repeat=False,
    )
