"""Rewards: stepping under each wrapper beside the bare env, and fitting the paper's."""

from functools import partial

import gymnasium as gym

import dialgym
from benchmarks import stepping
from dialgym.registry import reward_plugin
from dialgym.rewards import DistanceMinimisation, PotentialShaping
from dialgym.wrappers import LearntReward, vector

REWARDS = ("sparse", "shaping", "distance", "paradise", "preference", "bayesian")
ENVS = 256


def run(bench):
    for env in "TownInfo-v0", "Restaurants-v0":
        large = dialgym.collect(env, 23_000, seed=0).visible()
        small = large.take(slice(2300))
        bare, batch = stepping.single(gym.make(env)), stepping.vector(gym.make_vec(env, ENVS))
        aim = 0.5 if env == "Restaurants-v0" else None
        for name in REWARDS:
            model = reward_plugin(name).model().fit(small)
            job = stepping.single(LearntReward(gym.make(env), model))
            bench.versus(f"{env}, {name}", job, "bare", bare, stepping.STEPS, "steps", aim=aim)
            job = stepping.vector(vector.LearntReward(gym.make_vec(env, ENVS), model))
            what, work = f"{env}, {name}, {ENVS} envs", ENVS * stepping.BATCHES
            bench.versus(what, job, "bare", batch, work, "steps", aim=aim)
        for model in PotentialShaping(), DistanceMinimisation():
            for corpus in small, large:
                what = f"Fit {model.name}, {env}, {len(corpus):,} dialogues"
                bench.time(what, partial(model.fit, corpus))
    collecting = "import dialgym; dialgym.collect('Restaurants-v0', {:_}, 0)"
    nothing, fewer, million = (
        bench.command(f"`collect`, {count:,} dialogues", "-c", collecting.format(count))
        for count in (1, 100_000, 1_000_000)
    )
    ratio = (million - nothing) / (fewer - nothing)
    bench.row("`collect`, a million beside 100,000", "", ratio=f"{ratio:.1f}×", aim="12× or less")
    bench.command(
        "`dialgym reproduce shaping`",
        "-m",
        "dialgym",
        "reproduce",
        "shaping",
        aim="30 s",
        repeat=False,
    )
