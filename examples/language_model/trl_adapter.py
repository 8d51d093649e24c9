"""A text environment, and rewards for it, as TRL's GRPOTrainer takes them.

    GRPOTrainer(
        model,
        environment_factory=environment_factory(env),
        train_dataset=callers(env, range(1000)),
        reward_funcs=predicted_rating(dialgym.load_reward("reward")),
    )

The model's chat template must be able to write tool calls. TRL shows it the caller's words as the
results of its calls.
"""

import copy
import json
import re
from inspect import Parameter, Signature

from datasets import Dataset

OVER = "The call is over."


class Dialogue:
    """One rollout. TRL takes every public method but `reset` for a tool, so there are no others."""

    def __init__(self, env):
        self.env = copy.deepcopy(env)

    def reset(self, seed, **_):
        words, self.info = self.env.reset(seed=seed)
        self.paid, self.over = 0.0, False
        return words

    def _step(self, action):
        if self.over:
            return OVER
        words, reward, terminated, truncated, self.info = self.env.step(action)
        self.paid, self.over = self.paid + float(reward), terminated or truncated
        return f"{words}\n{OVER}".strip() if self.over else words


def environment_factory(env):
    """Makes copies of this env, with a method for each of its tools."""
    schemas = [tool["function"] for tool in env.reset(seed=0)[1]["tools"]]
    kind = type("Dialogue", (Dialogue,), {schema["name"]: _method(schema) for schema in schemas})
    return lambda: kind(env)


def callers(env, seeds):
    """A row for each seed, so that the rollouts of a group all meet the same caller."""
    system = {"role": "system", "content": env.reset(seed=0)[1]["instruction"]}
    prompt = [system, {"role": "user", "content": ""}]  # TRL adds the caller's first words.
    return Dataset.from_list([{"prompt": prompt, "seed": seed} for seed in seeds])


def paid(environments, log_metric, **_):
    """The reward function that gives whatever the env and its wrappers paid."""
    return [dialogue.paid for dialogue in _ended(environments, log_metric)]


def predicted_rating(reward):
    """The reward function that gives the rating which a fitted reward predicts from the text."""

    def rating(environments, log_metric, **_):
        chats = [dialogue.info["messages"] for dialogue in _ended(environments, log_metric)]
        return reward.score(chats).predicted.tolist()

    return rating


def _ended(dialogues, log_metric):
    """A model that stops calling tools is silent until the caller leaves, and so saves no turns."""
    for dialogue in dialogues:
        while not dialogue.over:
            dialogue._step("")
    log_metric("success", sum(d.info["is_success"] for d in dialogues) / len(dialogues))
    return dialogues


def _method(schema):
    """transformers reads a tool's schema back from its signature, annotations and docstring."""

    def tool(self, /, **arguments):
        return self._step({"name": schema["name"], "arguments": arguments})

    lines, required = [], schema["parameters"].get("required", ())
    parameters = [Parameter("self", Parameter.POSITIONAL_ONLY)]
    for name, details in schema["parameters"]["properties"].items():
        default = Parameter.empty if name in required else None
        name = re.sub(r"\W", "_", name)  # The env takes price_range for "price range".
        kind = tool.__annotations__[name] = int if details["type"] == "integer" else str
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind))
        choices = f" (choices: {json.dumps(details['enum'])})" if "enum" in details else ""
        lines.append(f"    {name}: {details.get('description', name)}{choices}")
    tool.__name__, tool.__signature__ = schema["name"], Signature(parameters)
    tool.__doc__ = "\n".join([schema["description"], *(["", "Args:", *lines] if lines else [])])
    return tool
