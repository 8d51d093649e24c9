"""The text environments: their speed, and what reading text costs a policy."""

import json
from functools import partial

import gymnasium as gym

import dialgym
from dialgym.agents import TextAgent
from dialgym.envs.text import converse
from dialgym.experiments.statistics import mean_interval, paired

CALLERS = 2000
RUNS = {
    "RestaurantsText-v0": dialgym.Run("Restaurants-v1", "maskable-ppo", "bayesian", rated=100),
    "TripsText-v0": dialgym.Run("Trips-v0", "maskable-ppo", "true"),
}


def run(bench):
    for name, training in RUNS.items():
        env, policy = gym.make(name, split="test"), dialgym.train(training).agent
        agent = TextAgent(policy)
        chats = [converse(env, agent, seed) for seed in range(CALLERS)]
        scripts = [calls_of(chat["messages"]) for chat in chats[:300]]
        turns = sum('"search"' not in call for script in scripts for call in script)
        job = partial(replay, env, scripts)
        bench.time(f"{name}, with its searches and resets", job, turns, "turns", "10,000 turns/s")

        on_text = [100 * chat["success"] for chat in chats]
        on_acts = [100 * succeeds_on_acts(env, policy, seed) for seed in range(CALLERS)]
        for label, estimate, aim in (
            ("success on the true acts, %", mean_interval(on_acts), ""),
            ("success on text, %", mean_interval(on_text), ""),
            ("points lost", paired(on_acts, on_text), "at most 3"),
        ):
            bench.row(f"{name}, {label}", f"{estimate:.1f}", aim=aim)


def calls_of(messages):
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    return [json.dumps(call["function"]) for call in calls]


def replay(env, scripts):
    for seed, script in enumerate(scripts):
        env.reset(seed=seed)
        for call in script:
            env.step(call)


def succeeds_on_acts(env, policy, seed):
    """Serve the very caller that this seed gives in text, but hear their acts without error."""
    env.reset(seed=seed)
    on_acts = env.unwrapped.on_acts
    observation, done = on_acts.simulator.batch.observations[0], False
    while not done:
        action, _ = policy.predict(observation, action_masks=on_acts.action_masks())
        observation, _, done, _, info = on_acts.step(action)
    return info["is_success"]
