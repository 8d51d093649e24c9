"""Tabular Q-learning on TownInfo's ten summary states, with nothing but Gymnasium and NumPy."""

import gymnasium as gym
import numpy as np

DIALOGUES, GAMMA, EPSILON = 10_000, 0.99, 0.2

env = gym.make("dialgym:TownInfo-v0", observation="index")
rng = np.random.default_rng(0)
values = np.zeros((env.observation_space.n, env.action_space.n))
visits = np.zeros_like(values)


def best(state, info):
    return np.where(info["action_mask"], values[state], -np.inf).argmax()


def talk(learning):
    """Hold one dialogue, and return its score."""
    (state, info), done = env.reset(), False
    while not done:
        explore = learning and rng.random() < EPSILON
        action = env.action_space.sample(info["action_mask"]) if explore else best(state, info)
        after, reward, terminated, truncated, info = env.step(action)
        if learning:
            ahead = 0.0 if terminated else values[after, best(after, info)]
            visits[state, action] += 1
            error = reward + GAMMA * ahead - values[state, action]
            values[state, action] += error / visits[state, action] ** 0.7
        state, done = after, terminated or truncated
    return info["score"]


env.reset(seed=0)
env.action_space.seed(0)
for _ in range(DIALOGUES):
    talk(learning=True)
print(f"score: {np.mean([talk(learning=False) for _ in range(2000)]):.3f}")
