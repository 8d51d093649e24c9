"""The text environments: their speed, and what reading text costs a policy."""

import json

import gymnasium as gym
import numpy as np

import dialgym
from dialgym.agents import Handcrafted, TextAgent
from dialgym.domain import as_domain
from dialgym.envs.text import converse
from dialgym.experiments.statistics import paired

CALLERS = 2000
RUNS = {
    "RestaurantsText-v0": dialgym.Run("Restaurants-v1", "maskable-ppo", "bayesian", rated=100),
    "TripsText-v0": dialgym.Run("Trips-v0", "maskable-ppo", "true", dialogues=150_000),
}


def run(bench):
    for name, training in RUNS.items():
        env = gym.make(name, split="test")
        time_turns(bench, env)
        compare(bench, env, training.agent, dialgym.train(training).agent)
        compare(bench, env, "handcrafted", Handcrafted(env.unwrapped.on_acts.layout))
    env = gym.make("RestaurantsText-v0", split="test")
    for label, agent in ("does nothing", lambda *_: ""), ("lists every venue", list_venues):
        chats = [converse(env, agent, seed) for seed in range(CALLERS)]
        success, score = (np.mean([chat[key] for chat in chats]) for key in ("success", "score"))
        bench.row(f"An agent that {label}", f"{success:.1%} success, a score of {score:.1f}")


def time_turns(bench, env):
    agent = TextAgent()
    scripts = [calls_of(converse(env, agent, seed)["messages"]) for seed in range(300)]
    turns = sum('"search"' not in call for script in scripts for call in script)

    def replay():
        for seed, script in enumerate(scripts):
            env.reset(seed=seed)
            for call in script:
                env.step(call)

    bench.time(f"{env.spec.id}, with searches and resets", replay, turns, "turns", "10,000 turns/s")


def compare(bench, env, label, policy):
    agent = TextAgent(policy)
    chats = [converse(env, agent, seed) for seed in range(CALLERS)]
    on_text = [100 * chat["success"] for chat in chats]
    on_acts = [100 * succeeds_on_acts(env, policy, seed) for seed in range(CALLERS)]
    score = np.mean([chat["score"] for chat in chats])
    bench.row(
        f"{env.spec.id}, {label}",
        f"{np.mean(on_text):.1f}% success, a score of {score:.1f}",
        beside=f"{np.mean(on_acts):.1f}% on the true acts",
        ratio=f"{paired(on_acts, on_text):.1f} points lost",
        aim="at most 3",
    )


def list_venues(messages, tools):
    """Offer venue after venue, and tell all about each."""
    town, turn = as_domain(None), sum(message["role"] == "assistant" for message in messages)
    venue = town.venues[turn // 2]
    slots = [slot.name for slot in town.requestable] if turn % 2 else ["name"]
    arguments = {slot: venue[slot][0] for slot in slots}
    return {"name": "answer" if turn % 2 else "offer", "arguments": arguments}


def calls_of(messages):
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    return [json.dumps(call["function"]) for call in calls]


def succeeds_on_acts(env, policy, seed):
    """Serve the very caller that this seed gives in text, but hear their acts without error."""
    env.reset(seed=seed)
    on_acts = env.unwrapped.on_acts
    observation, done = on_acts.simulator.batch.observations[0], False
    while not done:
        action, _ = policy.predict(observation, action_masks=on_acts.action_masks())
        observation, _, done, _, info = on_acts.step(action)
    return info["is_success"]
