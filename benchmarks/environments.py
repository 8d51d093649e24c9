"""Environments, collecting and tracking."""

from functools import partial

import gymnasium as gym
import numpy as np

import dialgym
from benchmarks.stepping import BATCHES, STEPS, single, vector
from dialgym.agents import Handcrafted
from dialgym.domain import Domain, Slot
from dialgym.envs import SB3VecEnv
from dialgym.simulation import fit_channel, fit_user, load_user

TASKS = ("TownInfo-v0", "Restaurants-v0")
WIDTH = 256


def large_domain(venues=10_000, slots=12):
    random = np.random.default_rng(0)
    informable = [Slot(f"slot {s:02}", tuple(map(str, range(3 + 4 * s)))) for s in range(slots)]
    rows = [
        {"name": (f"venue {n}",), "phone": (str(n),)}
        | {slot.name: (slot.values[random.integers(len(slot.values))],) for slot in informable}
        for n in range(venues)
    ]
    return Domain("thing", tuple(informable), (Slot("phone"),), tuple(rows))


def run(bench):
    beside_gymnasium(bench)
    beside_pgmpy(bench)
    for name in TASKS:
        through_sb3(bench, name)
        env = gym.make(name)
        for count in (10_000, 100_000):
            collect = partial(dialgym.collect, env, count, 0)
            bench.time(f"`collect`, {name}, {count:,} dialogues", collect)
        evaluate = partial(dialgym.evaluate, Handcrafted(env.layout), env, 10_000, 0)
        bench.time(f"`evaluate`, {name}, 10,000 dialogues", evaluate)
    for count in (10_000, 100_000):
        logs = dialgym.collect("Restaurants-v0", count, 0)
        for job in (dialgym.track, fit_user, fit_channel):
            bench.time(f"`{job.__name__}`, {count:,} dialogues", partial(job, logs))
    make = "import gymnasium; gymnasium.make('dialgym:TownInfo-v0').reset()"
    bench.command("Start Python and `gym.make`", "-c", make, aim="about 1 s")
    million = "import dialgym; dialgym.collect('TownInfo-v0', 1_000_000, 0)"
    bench.command("`collect`, a million dialogues", "-c", million, aim="under 2 GB")
    bench.command("`dialgym --help`", "-m", "dialgym", "--help", aim="about 0.3 s")


def beside_gymnasium(bench):
    lake, large = ("FrozenLake-v1", single(gym.make("FrozenLake-v1"))), large_domain()
    for label, env, aim in [
        ("TownInfo-v0", gym.make("TownInfo-v0"), 2),
        ("Restaurants-v0", gym.make("Restaurants-v0"), 1),
        ("Restaurants-v1, with a taste", gym.make("Restaurants-v1", taste=1000), 1),
        ("Restaurants-v0, 10,000 venues, 12 slots", gym.make("Restaurants-v0", domain=large), 1),
        ("Trips-v0", gym.make("Trips-v0"), 1),
    ]:
        bench.versus(label, single(env), *lake, STEPS, "steps", aim=aim)

    steps = WIDTH * BATCHES
    pole = "CartPole-v1", vector(gym.make_vec("CartPole-v1", WIDTH))
    for label, masked in ("allowed actions", True), ("any actions", False):
        job = vector(gym.make_vec("TownInfo-v0", WIDTH), masked=masked)
        bench.versus(f"TownInfo-v0, {WIDTH} envs, {label}", job, *pole, steps, "steps", aim=2)
    for label, domain in ("", None), (", 10,000 venues, 12 slots", large):
        job = vector(gym.make_vec("Restaurants-v0", WIDTH, domain=domain))
        name = f"Restaurants-v0, {WIDTH} envs{label}"
        bench.versus(name, job, *lake, steps, "steps", STEPS, aim=None if domain else 10)
    job = vector(gym.make_vec("Trips-v0", WIDTH))
    bench.versus(f"Trips-v0, {WIDTH} envs", job, *lake, steps, "steps", STEPS, aim=10)
    for width in (2560, 25_600):
        ours, peer = (vector(gym.make_vec(name, width), 40) for name in (TASKS[0], "CartPole-v1"))
        bench.versus(f"TownInfo-v0, {width:,} envs", ours, "CartPole-v1", peer, width * 40, "steps")


def beside_pgmpy(bench):
    from pgmpy.sampling import BayesianModelSampling

    sampler = BayesianModelSampling(load_user())
    draw = partial(sampler.forward_sample, 1, show_progress=False)
    job = single(gym.make("TownInfo-v0"))
    bench.versus("TownInfo-v0", job, "pgmpy's sampler", draw, STEPS, "steps", 1, aim=1000)


def through_sb3(bench, name):
    from stable_baselines3.common.vec_env import DummyVecEnv

    def job(envs, batches):
        envs.reset()
        for actions in np.random.default_rng(0).integers(
            envs.action_space.n, size=(batches, WIDTH)
        ):
            envs.step(actions)

    ours = partial(job, SB3VecEnv(gym.make_vec(name, WIDTH, autoreset_mode="SameStep")), 200)
    peer = partial(job, DummyVecEnv([partial(gym.make, "FrozenLake-v1")] * WIDTH), 10)
    label = f"`SB3VecEnv`, {name}, {WIDTH} envs"
    bench.versus(
        label, ours, "FrozenLake-v1 in `DummyVecEnv`", peer, 200 * WIDTH, "steps", 10 * WIDTH
    )
