"""An agent and a reward for dialgym. pyproject.toml registers them."""

import numpy as np

from dialgym.plugins import Agent
from dialgym.rewards import RewardModel


class MonteCarlo(Agent):
    """Tabular Monte Carlo control."""

    dialogues = 3000

    def __init__(self, epsilon=0.2, step=0.05):
        self.epsilon, self.step = epsilon, step
        self.values = {}  # Plain JSON values and arrays are saved for us.

    def train(self, task):
        env, rng = task.env(), np.random.default_rng(task.seed)
        self.actions = len(task.layout.actions)
        for _ in range(task.dialogues):
            (observation, info), done, turns = env.reset(), False, []
            while not done:
                values = self.values.setdefault(str(observation.tolist()), [0.0] * self.actions)
                scores = rng.random(self.actions) if rng.random() < self.epsilon else values
                action = np.where(info["action_mask"], scores, -np.inf).argmax()
                observation, reward, terminated, truncated, info = env.step(action)
                turns.append((values, action, float(reward)))
                done = terminated or truncated
            ahead = 0.0
            for values, action, reward in reversed(turns):
                ahead = reward + self.gamma * ahead
                values[action] += self.step * (ahead - values[action])

    def act(self, observations, masks, deterministic):
        unseen = [0.0] * self.actions
        values = [self.values.get(str(row), unseen) for row in observations.tolist()]
        return np.where(True if masks is None else masks, values, -np.inf).argmax(axis=1)


class FinalState(RewardModel):
    """A cost for each turn, and a payment that is linear in the last observation."""

    name = "final-state"

    def learn(self, corpus):
        rated = corpus.take(corpus.rated)
        features = self.features(rated.steps.transitions())
        totals = np.column_stack([rated.steps.returns(column, self.gamma) for column in features.T])
        self.weights = np.linalg.lstsq(totals, rated.ratings)[0]

    def turn_rewards(self, transitions):
        return self.features(transitions) @ self.weights

    def features(self, transitions):
        final = transitions.next_observations * transitions.ended[:, None]
        return np.column_stack([np.ones(len(final)), final])
