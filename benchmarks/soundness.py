"""Whether Restaurants-v1 is a sound benchmark. These are scores, so `make bench` leaves them out.

python -m benchmarks.soundness order tastes  # About two minutes.
python -m benchmarks.soundness corrections  # About five minutes.
python -m benchmarks.soundness sb3  # About half an hour.
"""

import argparse

import gymnasium as gym
import numpy as np

import dialgym
from dialgym.agents import GPSarsa, Handcrafted, Priority
from dialgym.experiments.statistics import mean_interval
from dialgym.registry import agent_class
from dialgym.simulation.tastes import mean_taste
from dialgym.wrappers import vector

ENV, SEEDS, TASTES = "Restaurants-v1", range(5), range(30)
LAYOUT = gym.make(ENV).unwrapped.layout


def score(policy, taste=None):
    return dialgym.evaluate(policy, gym.make(ENV, taste=taste), 5000, seed=0).score


def gp_sarsa(taste, seed, dialogues=3000):
    return GPSarsa(LAYOUT, seed).learn(gym.make(ENV, taste=taste), dialogues, seed)


def priority(taste):
    agent = Priority(LAYOUT)
    agent.search(gym.make_vec(ENV, 500, taste=taste, autoreset_mode="SameStep"), 500_000, 0)
    return agent


def order():
    """Reading the observation should be worth 2 over the best fixed order of allowed actions."""
    print(f"priority {score(priority(None)):.2f}, handcrafted {score(Handcrafted(LAYOUT)):.2f}")
    print(
        "gp-sarsa, 20,000 dialogues",
        mean_interval([score(gp_sarsa(None, s, 20_000)) for s in SEEDS]),
    )


def tastes():
    """Training on one's own taste should be worth 1.5 over the best that ignores it."""
    mean = mean_taste(gym.make(ENV).unwrapped.world.task, 400)
    own = np.array([score(gp_sarsa(taste, taste), taste) for taste in TASTES])
    fixed = priority(mean)
    print("own taste", mean_interval(own))
    print("over priority", mean_interval(own - [score(fixed, taste) for taste in TASTES]))
    usual = [score(gp_sarsa(mean, taste), taste) for taste in TASTES]
    print("over the mean taste", mean_interval(own - usual))


def corrections():
    """Agents that take no corrections should gain little by starting afresh on the final reward."""
    for name in "ppo", "maskable-ppo", "a2c", "dqn":
        print(name, mean_interval([_gain_by_starting_afresh(name, taste) for taste in range(6)]))


def _gain_by_starting_afresh(name, taste):
    run = dialgym.Run(ENV, name, "frugal", taste, rated=100, env_settings={"taste": taste})
    trained, agent = dialgym.train(run), agent_class(name)()
    envs = gym.make_vec(ENV, 256, autoreset_mode="SameStep", taste=taste)
    final = vector.ActiveReward(envs, lambda info: None, trained.paying.judge.learner)
    agent.fit(final, agent.dialogues, taste)
    test = gym.make_vec(ENV, 500, taste=taste)
    before, after = (dialgym.evaluate(one, test, 4000, 1).score for one in (trained.agent, agent))
    return after - before


def sb3():
    """Learners that know nothing of masks should come within 2 of handcrafted, untuned."""
    import torch
    from stable_baselines3 import DQN, PPO

    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    blind = score(lambda _: random.integers(len(LAYOUT.actions)))
    print(f"handcrafted {score(Handcrafted(LAYOUT)):.2f}, random {blind:.2f}", flush=True)
    for seed in SEEDS:
        for learner in DQN, PPO:
            model = learner("MlpPolicy", gym.make(ENV), seed=seed).learn(300_000)
            print(f"{learner.__name__}, seed {seed}: {score(model):.2f}", flush=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (order, tastes, corrections, sb3)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soundness", description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    for name in parser.parse_args().checks:
        checks[name]()
