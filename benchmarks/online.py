"""On-line reward learning: GP-SARSA, the GP, the wrappers and whole runs."""

import copy
import time

import gymnasium as gym
import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF

from benchmarks.stepping import BATCHES, STEPS, single, vector
from dialgym import wrappers
from dialgym.agents import GPSarsa
from dialgym.corpus import Layout
from dialgym.pretraining import pretrained_embedding, pretrained_rnn
from dialgym.rewards import GPClassifier, gp_learner
from dialgym.wrappers import vector as twins

ENV, ENVS = "Restaurants-v0", 256
PYDIAL_SECONDS = 260  # For 1,000 dialogues. It does not run unpatched on Python 3.11.


def run(bench):
    env = gym.make(ENV)
    layout = Layout.of(env)
    seconds = bench.time("GP-SARSA, 1,000 dialogues", lambda: GPSarsa(layout).learn(env, 1000, 0))
    stated = f"PyDial, as stated: {PYDIAL_SECONDS} s"
    bench.row("the same", "", beside=stated, ratio=f"{PYDIAL_SECONDS / seconds:,.0f}×", aim="100×")
    bench.time("GP-SARSA, 10,000 dialogues", lambda: GPSarsa(layout).learn(env, 10_000, 0))
    _labels(bench)
    _wrappers(bench)
    _long_runs(bench, layout)
    for reward in "gp", "frugal":
        words = f"-m dialgym train {ENV} --agent gp-sarsa --reward {reward} --dialogues 850".split()
        out = "--out", bench.scratch / reward, "--overwrite"
        bench.command(f"dialgym train, `{reward}`, 850 dialogues", *words, *out, aim="10 s")


def _labels(bench):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(870, 64)) / 8
    labels = 1.0 * (points[:, 0] + rng.normal(0, 0.1, 870) > 0)
    fitted = GPClassifier().fit(points[:850], labels[:850])
    fitted.fitted_at = 850

    def add_twenty():
        model = copy.copy(fitted)
        for number in range(850, 870):
            model.add(points[: number + 1], number, labels[number])

    peer = GaussianProcessClassifier(4 * RBF(1.0), optimizer=None)
    bench.versus(
        "A label added to the GP at 850, with its share of refitting",
        add_twenty,
        "scikit-learn's refit, with fixed hyper-parameters",
        lambda: peer.fit(points[:850], labels[:850]),
        work=20,
        peer_work=1,
        unit="labels",
        aim=20,
    )


def _wrappers(bench):
    network, batches = pretrained_rnn(ENV, {}), BATCHES // 4
    bare, bare_batch = single(gym.make(ENV)), vector(gym.make_vec(ENV, ENVS), batches)
    settings = {"ActiveReward": (), "SubjectiveReward": (), "RNNReward": (network,)}
    for name, given in (settings | {"RNNShapedReward": (network,)}).items():
        # ActiveReward refits ever more seldom, so it is timed early and late.
        learns = name == "ActiveReward"
        aims = (0.5, 0.25) if learns else (None, None)
        job = single(getattr(wrappers, name)(gym.make(ENV), *given))
        batch = vector(getattr(twins, name)(gym.make_vec(ENV, ENVS), *given), batches)
        for when, repeats in [("", 0), (", after 100,000 dialogues", 60)][: 1 + learns]:
            for _ in range(repeats):
                job(), batch()
            bench.versus(f"`{name}`{when}", job, "bare", bare, STEPS, "steps", aim=aims[0])
            what, work = f"`{name}`, {ENVS} envs{when}", ENVS * batches
            bench.versus(what, batch, "bare", bare_batch, work, "steps", aim=aims[1])


def _long_runs(bench, layout):
    learners = {"gp": gp_learner(pretrained_embedding(ENV, {})), "frugal": None}
    for name, learner in learners.items():
        env, agent = wrappers.ActiveReward(gym.make(ENV), "noisy", learner), GPSarsa(layout)
        costs = []
        for stretch in range(10):
            start = time.perf_counter()
            agent.learn(env, 850, seed=stretch)
            costs.append(f"{(time.perf_counter() - start) / 0.85:.2f}")
        shown = f"{costs[0]}, {costs[4]} and {costs[9]} ms"
        bench.row(f"A dialogue under `{name}`, by 850, 4,250 and 8,500", shown, aim="bounded")
