"""Stable-Baselines3's PPO, A2C and DQN, and sb3-contrib's MaskablePPO, on batches of dialogues.

The simulator is far quicker than any learner, so these settings trade samples for time: many
environments, large batches and few passes. A trained policy is kept as NumPy arrays, so acting,
saving and loading need neither torch nor pickle.
"""

from importlib import import_module
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Layout
from dialgym.errors import DialgymError, check_choice, check_count, needs_extra
from dialgym.plugins import Agent, Task
from dialgym.rewards.inference.values import greedy
from dialgym.rewards.model import GAMMA, check_gamma
from dialgym.stored import Fields, Format
from dialgym.threads import one_torch_thread

_FIELDS = {"gamma": float, "envs": int, "hidden": list[int], "layout": Layout, "layers": dict}
_FEW_ENVS = 8
_DIALOGUES_FOR_AN_ENV = 32  # At least, so that a rollout ends before half of them have.
_SET_HERE = {"policy", "env", "gamma", "seed", "policy_kwargs", "_init_setup_model"}


class SB3Agent(Agent):
    """What the four share. All respect masks when they act; only MaskablePPO does in training.

    The learning rate and the entropy bonus fall to zero with the last dialogue. Rewards are
    scaled to returns of unit variance, so ratings may be on any scale.

    Args:
        envs: How many dialogues run at once. A training shorter than `dialogues` uses fewer.
        hidden: The width of each hidden layer.
        settings: For the algorithm's own constructor, in place of our defaults.

    Attributes:
        model: The algorithm, after training. It is not saved.
    """

    algorithm: ClassVar[tuple[str, str]]
    defaults: ClassVar[dict[str, Any]]
    dialogues = 30_000
    is_greedy = True

    def __init_subclass__(cls) -> None:
        if "algorithm" in vars(cls):
            cls.file_format = Format(f"{cls.algorithm[1]} agent", 1, _FIELDS, arrays="layers")

    def __init__(
        self,
        gamma: float = GAMMA,
        envs: int = 256,
        hidden: tuple[int, ...] = (64, 64),
        **settings: Any,
    ) -> None:
        check_count("envs", envs)
        self.hidden = np.atleast_1d(hidden).tolist()
        for width in self.hidden:
            check_count("the width of a hidden layer", width)
        for name in settings:
            check_choice("setting", name, signature(self._class()).parameters.keys() - _SET_HERE)
        self.gamma, self.envs, self.settings = check_gamma(gamma), envs, settings
        self.model: Any = None
        self.layout: Layout | None = None
        self._layers: list[Floats] = []  # Each is [inputs + 1, outputs], with the bias last.
        self._rng = np.random.default_rng(0)

    @classmethod
    def create(cls, layout: Layout, seed: int, **settings: Any) -> Self:
        cls._class()  # Without the extra, fail before any work is done.
        return cls(**settings)

    def train(self, task: Task) -> None:
        few = min(task.dialogues // _DIALOGUES_FOR_AN_ENV, _FEW_ENVS)
        envs = min(max(self.envs * task.dialogues // self.dialogues, few, 1), self.envs)
        self.fit(task.vector_env(envs, AutoresetMode.SAME_STEP), task.dialogues, task.seed)

    def fit(self, env: VectorEnv, dialogues: int, seed: int = 0) -> Self:
        """Learn from this many dialogues in a vector env whose autoreset mode is SAME_STEP.

        SB3 drops a rollout that is cut short, so it holds more if its first update needs them.
        """
        check_count("dialogues", dialogues)
        if not isinstance(env, VectorEnv):
            raise DialgymError(
                "this agent learns in a vector env: make one with gymnasium.make_vec"
            )
        algorithm = self._class()
        from stable_baselines3.common.vec_env import VecEnv, VecNormalize

        from dialgym.envs.sb3 import SB3VecEnv

        settings = self.defaults | self._sized(env.num_envs) | self.settings
        rate, ended, left = settings.pop("learning_rate"), 0, 1.0

        def go_on(variables: dict[str, Any], _: dict[str, Any]) -> bool:
            nonlocal ended, left
            ended += int(variables["dones"].sum())
            left = max(1 - ended / dialogues, 0.0) if self.model._n_updates else 1.0
            self._explore(settings, left)
            return left > 0

        batch: VecEnv = SB3VecEnv(env)
        layout = Layout.of(env)
        policy, shape = self._policy(layout)
        # DQN fails on Discrete states that come from VecNormalize.
        if not (layout.discrete and isinstance(self, DQNAgent)):
            batch = VecNormalize(batch, norm_obs=False, gamma=self.gamma)
        with one_torch_thread():
            self.model = algorithm(
                policy,
                batch,
                gamma=self.gamma,
                seed=seed,
                learning_rate=lambda _: rate(left) if callable(rate) else rate * left,
                policy_kwargs=shape | {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
                **{"device": "cpu"} | settings,
            )
            self.model.learn(2**62, callback=go_on, log_interval=None, **self._learning(batch))
        self._layers = self._trained_layers()
        self.layout, self._rng = layout, np.random.default_rng(seed)
        return self

    def act(self, observations: Array, masks: Bools | None, deterministic: bool) -> Ints:
        self._trained_layout().check_observations(observations, "this agent")
        scores = self._scores(observations)
        if not deterministic:
            scores = self._perturbed(scores)
        return greedy(scores, masks)

    def to_fields(self) -> Fields:
        layers = {f"layer {number}": layer for number, layer in enumerate(self._layers)}
        settings = {"gamma": self.gamma, "envs": self.envs, "hidden": self.hidden}
        return settings | {"layout": self._trained_layout(), "layers": layers}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        agent, layout = cls(fields["gamma"], fields["envs"], fields["hidden"]), fields["layout"]
        agent._layers = [fields["layers"][f"layer {n}"] for n in range(len(fields["layers"]))]
        agent.layout = layout
        agent.act(layout.blank_observations(), None, True)
        return agent

    @classmethod
    def _class(cls) -> Any:
        package, name = cls.algorithm
        with needs_extra("torch", f"the {name} agent"):
            return getattr(import_module(package), name)

    def _trained_layout(self) -> Layout:
        if self.layout is None:
            raise DialgymError("this agent is not trained: call fit(env, dialogues) first")
        return self.layout

    def _sized(self, envs: int) -> dict[str, Any]:
        """The settings that depend on the number of environments."""
        return {}

    def _learning(self, batch: Any) -> dict[str, Any]:
        """The arguments of the algorithm's `learn` that depend on the `VecEnv`."""
        return {}

    def _explore(self, settings: dict[str, Any], left: float) -> None:
        """Set how much the model explores, with this share of the dialogues left."""
        self.model.ent_coef = settings["ent_coef"] * left**2

    def _policy(self, layout: Layout) -> tuple[Any, dict[str, Any]]:
        """The algorithm's policy, and the arguments that shape it."""
        from torch import nn

        return "MlpPolicy", {"net_arch": self.hidden, "activation_fn": nn.ReLU}

    def _trained_layers(self) -> list[Floats]:
        from torch import nn

        return [
            np.vstack([layer.weight.numpy(force=True).T, layer.bias.numpy(force=True)])
            for layer in self._network()
            if isinstance(layer, nn.Linear)
        ]

    def _scores(self, observations: Array) -> Floats:
        """[rows, actions] The greatest of a row is its best action."""
        first, *later = self._layers
        # Stable-Baselines3 reads a Discrete observation as a one-hot vector.
        scores = first[observations] if observations.ndim == 1 else observations @ first[:-1]
        scores = scores + first[-1]
        for layer in later:
            scores = np.maximum(scores, 0) @ layer[:-1] + layer[-1]
        return np.asarray(scores)

    def _network(self) -> list[Any]:
        """The layers from an observation to a score for each action."""
        return [*self.model.policy.mlp_extractor.policy_net, self.model.policy.action_net]

    def _perturbed(self, scores: Floats) -> Floats:
        """Scores whose greatest is a draw from the exploring policy."""
        return scores + self._rng.gumbel(size=scores.shape)


class PPOAgent(SB3Agent):
    """Proximal policy optimisation. See `SB3Agent` for the arguments."""

    algorithm = "stable_baselines3", "PPO"
    defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 3e-3,
        "n_steps": 16,
        "n_epochs": 3,
        "ent_coef": 0.05,
        "gae_lambda": 0.9,
    }

    def _sized(self, envs: int) -> dict[str, Any]:
        rollout = envs * self.settings.get("n_steps", self.defaults["n_steps"])
        return {"batch_size": rollout // 4 if rollout >= 128 else rollout}


class MaskablePPOAgent(PPOAgent):
    """PPO that never tries a masked action. See `SB3Agent` for the arguments."""

    algorithm = "sb3_contrib", "MaskablePPO"

    def _learning(self, batch: Any) -> dict[str, Any]:
        return {"use_masking": batch.has_attr("action_masks")}


class A2CAgent(SB3Agent):
    """Advantage actor-critic. See `SB3Agent` for the arguments."""

    algorithm = "stable_baselines3", "A2C"
    dialogues = 60_000
    defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 5e-3,
        "n_steps": 4,
        "ent_coef": 0.3,
        "gae_lambda": 0.9,
        "normalize_advantage": True,
        "use_rms_prop": False,
    }


class DQNAgent(SB3Agent):
    """Deep Q-learning. See `SB3Agent` for the arguments."""

    algorithm = "stable_baselines3", "DQN"
    dialogues = 60_000
    defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 3e-3,
        "buffer_size": 200_000,
        "train_freq": 1,
        "batch_size": 512,
        "exploration_fraction": 0.4,
        "exploration_final_eps": 0.05,
    }

    def _sized(self, envs: int) -> dict[str, Any]:
        return {"learning_starts": 10 * envs, "target_update_interval": 20 * envs}

    def _explore(self, settings: dict[str, Any], left: float) -> None:
        first, last = self.model.exploration_initial_eps, self.model.exploration_final_eps
        rate = float(np.interp(1 - left, [0, self.model.exploration_fraction], [first, last]))
        self.model.exploration_schedule = lambda _: rate

    def _network(self) -> list[Any]:
        return list(self.model.q_net.q_net)

    def _perturbed(self, scores: Floats) -> Floats:
        exploring = self._rng.random((len(scores), 1)) < self.defaults["exploration_final_eps"]
        return np.where(exploring, self._rng.random(scores.shape), scores)
