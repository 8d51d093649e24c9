"""MaskablePPO on Restaurants, with sb3-contrib's evaluation callback. Needs the extra `torch`."""

import gymnasium as gym
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.vec_env import VecNormalize

import dialgym
from dialgym.envs.sb3 import SB3VecEnv


def batch(size):
    """Dialogues that step in one compiled call, with rewards scaled for the learner."""
    env = gym.make_vec("Restaurants-v0", size, autoreset_mode=AutoresetMode.SAME_STEP)
    return VecNormalize(SB3VecEnv(env), norm_obs=False)


test_env = batch(100)
test_env.seed(1)
callback = MaskableEvalCallback(test_env, n_eval_episodes=200, eval_freq=200)
model = MaskablePPO(
    "MlpPolicy", batch(128), n_steps=16, batch_size=512, n_epochs=3, learning_rate=3e-3, seed=0
)
model.learn(100_000, callback=callback)

result = dialgym.evaluate(model, gym.make("Restaurants-v0"), dialogues=1000, seed=2)
print(f"success: {result.success:.3f}")
