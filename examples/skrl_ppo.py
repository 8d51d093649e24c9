"""skrl's PPO on TownInfo, paid by a reward that was learnt from rated dialogues. Needs skrl."""

import gymnasium as gym
import torch
from gymnasium.vector import AutoresetMode
from skrl.agents.torch.ppo import PPO, PPO_CFG
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import CategoricalMixin, DeterministicMixin, Model
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed
from torch import nn

import dialgym
from dialgym.wrappers.vector import DistanceMinimisedReward

ENVS, ROLLOUT = 128, 16


class Network(Model):
    def __init__(self, outputs):
        Model.__init__(self, **spaces)
        self.net = nn.Sequential(
            nn.Linear(self.num_observations, 64), nn.ReLU(), nn.Linear(64, outputs)
        )

    def compute(self, inputs, role):
        return self.net(inputs["observations"]), {}


class Policy(CategoricalMixin, Network):
    def __init__(self):
        Network.__init__(self, env.action_space.n)
        CategoricalMixin.__init__(self)


class Value(DeterministicMixin, Network):
    def __init__(self):
        Network.__init__(self, 1)
        DeterministicMixin.__init__(self)


set_seed(0)
corpus = dialgym.collect(gym.make("TownInfo-v0"), dialogues=2300, seed=0)
# skrl takes every step for a transition, so no step may be spent on a reset.
bare = gym.make_vec("TownInfo-v0", ENVS, autoreset_mode=AutoresetMode.SAME_STEP)
env = wrap_env(DistanceMinimisedReward(bare, corpus), "gymnasium")
spaces = {"observation_space": env.observation_space, "action_space": env.action_space}

settings = PPO_CFG(rollouts=ROLLOUT, learning_epochs=4, learning_rate=5e-3, entropy_loss_scale=0.01)
settings.experiment.write_interval = settings.experiment.checkpoint_interval = 0
policy, memory = Policy(), RandomMemory(memory_size=ROLLOUT, num_envs=ENVS)
agent = PPO(models={"policy": policy, "value": Value()}, memory=memory, cfg=settings, **spaces)
schedule = {"timesteps": 800, "headless": True, "close_environment_at_exit": False}
SequentialTrainer(env=env, agents=agent, cfg=schedule).train()


def greedy(observation):
    return int(policy.net(torch.as_tensor(observation, device=policy.device)).argmax())


print(f"score: {dialgym.evaluate(greedy, gym.make('TownInfo-v0'), 1000, seed=1).score:.3f}")
