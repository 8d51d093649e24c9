"""Plugins that spy, stall, fail and cheat. conftest.py installs them in a scratch folder."""

import os
import time
from pathlib import Path
from typing import ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode

from dialgym.plugins import Agent, CorpusReward
from dialgym.rewards import DistanceMinimisation
from dialgym.wrappers import LearntReward, vector


class Spy(Agent):
    """Acts at random, and notes all that it is shown."""

    dialogues = 40

    def __init__(self, source="env"):
        self.source, self.keys, self.returns = source, set(), []

    def train(self, task):
        rng, actions = np.random.default_rng(task.seed), len(task.layout.actions)
        if self.source == "corpus":
            self.corpus = task.corpus()
        elif self.source == "env":
            env = task.env()
            for _ in range(task.dialogues):
                self.keys |= set(env.reset()[1])
                total, done = 0.0, False
                while not done:
                    _, reward, done, _, info = env.step(rng.integers(actions))
                    total += reward
                    self.keys |= set(info)
                self.returns.append(total)
        else:
            env, ended = task.vector_env(8, AutoresetMode[self.source]), 0
            while ended < task.dialogues:
                _, _, done, _, info = env.step(rng.integers(actions, size=8))
                ended += done.sum()
                self.keys |= {key.lstrip("_") for key in (*info, *info.get("final_info", ()))}

    def act(self, observations, masks, deterministic):
        return masks.argmax(axis=1)


class Moody(Agent):
    """Picks a fixed random policy, after whatever trouble it is told to make."""

    failures: ClassVar = {"raise": lambda: 1 / 0, "crash": lambda: os._exit(1)}

    def __init__(self, trouble=None, seconds=0.0):
        self.trouble, self.seconds = trouble, seconds

    def train(self, task):
        if marks := os.environ.get("TRIAL_MARKS"):
            Path(marks, f"{os.getpid()}-{task.seed}").touch()
        print("Chatter, which must stay out of the JSON.")
        time.sleep(self.seconds)
        if self.trouble:
            self.failures[self.trouble]()
        shape = len(task.layout.features), len(task.layout.actions)
        self.weights = np.random.default_rng(task.seed).normal(size=shape)

    def act(self, observations, masks, deterministic):
        return np.where(masks, observations @ self.weights, -np.inf).argmax(axis=1)


def _ask_for_all(model, corpus, budget, ask, seed):
    assert not corpus.rated.any()
    ask(np.arange(len(corpus)))


GREEDY = CorpusReward("", DistanceMinimisation, LearntReward, vector.LearntReward, _ask_for_all)
