"""What a task does under any reward: it serves the agent once, and hides the truth."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.corpus import Corpus, Layout
from dialgym.envs.collection import collect
from dialgym.envs.logs import TrackingReport, track_with_report
from dialgym.errors import DialgymError
from dialgym.experiments.run.environments import for_env, make_batch, make_env, make_vector_env
from dialgym.experiments.run.history import History, InfoHider, Recording
from dialgym.experiments.run.spec import Run
from dialgym.plugins import Agent, AnyEnv
from dialgym.rewards.adapters import paid
from dialgym.rewards.model import RewardModel

#: The size of a simulated corpus unless another is given: the larger of El Asri et al.'s two.
CORPUS_SIZE = 2300

Env = TypeVar("Env", AnyEnv, VectorEnv)


class Payment(NamedTuple):
    """How an env comes to pay a reward: `wrapper(env, argument)`."""

    wrapper: Callable[[AnyEnv, Any], AnyEnv]
    vector_wrapper: Callable[[VectorEnv, Any], VectorEnv] | None
    argument: Any
    shows: tuple[str, ...] | None = ()  # The keys of `info` that the agent sees; None is all.


@dataclass
class RunState:
    """What one run works with, and what it has made so far.

    Attributes:
        fixed_inputs: The files that runs name never change, so a corpus may serve the next run too.
        request: What the agent asked its task for.
        source: The corpus that was simulated or read, with all its truth, if one was needed.
        tracking: How well the logs mapped to actions, if any had to be tracked.
        model: The fitted corpus reward, if one was needed.
        paying: The reward's wrapper, if any dialogues were paid as they ended.
    """

    run: Run
    layout: Layout
    agent: Agent
    fixed_inputs: bool
    history: History = field(default_factory=History)
    request: Literal["corpus", "env"] | None = None
    source: Corpus | None = None
    tracking: TrackingReport | None = None
    model: RewardModel | None = None
    paying: AnyEnv | VectorEnv | None = None

    def simulate(self, size: int) -> Corpus:
        """Exploring dialogues, each rated with its true score."""
        seed, exploration = self.run.seed_for("corpus"), self.run.exploration
        return for_env(_simulated, self.run, self.fixed_inputs, size, seed, exploration)

    def visible_corpus(self) -> Corpus:
        """What a learner may see of the run's corpus, in arrays that it is free to change."""
        run = self.run
        self.source = self._logs() if run.corpus else self.simulate(run.dialogues or CORPUS_SIZE)
        visible = self.source.visible()
        steps = visible.require_steps()
        votes = replace(visible.votes, values=visible.votes.values.copy())
        uncopied = {id(steps.layout): steps.layout}
        return replace(visible, votes=votes, steps=copy.deepcopy(steps, uncopied))

    def _logs(self) -> Corpus:
        run, size = self.run, self.run.dialogues
        logs, self.tracking = for_env(_tracked_logs, run, self.fixed_inputs, run.corpus)
        if size is not None and size > len(logs):
            raise DialgymError(f"the corpus has {len(logs):,} dialogues, not {size:,}")
        return logs if size is None else logs.take(slice(size))


class RunTask(ABC):
    """The `Task` of one run. Nothing is simulated, rated or fitted until the agent asks for it."""

    def __init__(self, state: RunState) -> None:
        self._state, self._run = state, state.run
        self.layout, self.seed = state.layout, state.run.seed_for("agent")

    @property
    def dialogues(self) -> int:
        """How many dialogues an agent that interacts should hold."""
        return self._run.practice or self._state.agent.usual_dialogues(self.layout)

    @abstractmethod
    def _paid_corpus(self) -> Corpus:
        """The corpus for an agent that learns off-line."""

    @abstractmethod
    def _payment(self) -> Payment:
        """The reward for an agent that interacts."""

    def corpus(self) -> Corpus:
        self._grant("corpus")
        return self._paid_corpus()

    def logs(self) -> Corpus:
        self._grant("corpus")
        if self._run.corpus is None:
            raise DialgymError(f"{self._run.agent} learns from logs: name them with --corpus")
        return self._state.visible_corpus().keep_ratings([])

    def env(self) -> AnyEnv:
        self._grant("env")
        return self._paid_env()[0]

    def vector_env(
        self, num_envs: int, autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP
    ) -> VectorEnv:
        self._grant("env")
        run = self._run
        bare = make_vector_env(run.env, run.env_settings, num_envs, autoreset_mode)
        payment = self._payment()
        if payment.vector_wrapper is None:
            raise DialgymError(
                f"{run.agent} needs a vector env, which the {run.reward} reward lacks"
            )
        return self._stack(bare, payment.vector_wrapper, payment)[0]

    def _paid_env(self) -> tuple[AnyEnv, InfoHider]:
        bare, payment = make_env(self._run.env, self._run.env_settings), self._payment()
        return self._stack(bare, payment.wrapper, payment)

    def _stack(
        self, bare: Env, wrapper: Callable[[Env, Any], Env], payment: Payment
    ) -> tuple[Env, InfoHider]:
        """Note the truth beneath the reward, and hide it above."""
        state, hider = self._state, InfoHider(payment.shows)
        state.paying = paying = wrapper(paid(bare, Recording(state.history)), payment.argument)
        env = paid(paying, hider)
        env.reset(seed=self.seed)  # An agent that passes no seed is reproducible too.
        env.action_space.seed(self.seed)
        return env, hider

    def _grant(self, request: Literal["corpus", "env"]) -> None:
        if self._state.request is not None:
            raise DialgymError("an agent may ask its task once, for a corpus or for an env")
        self._state.request = request


def _simulated(
    env_id: str, settings: dict[str, Any], size: int, seed: int, exploration: str
) -> Corpus:
    return collect(make_batch(env_id, settings, size), size, seed, exploration=exploration)


def _tracked_logs(
    env_id: str, settings: dict[str, Any], path: str
) -> tuple[Corpus, TrackingReport | None]:
    corpus, env = Corpus.load(path, recognised=False, strict=True), make_env(env_id, settings)
    if corpus.turns is not None and (corpus.steps is None or corpus.steps.layout != Layout.of(env)):
        return track_with_report(corpus, env)
    corpus.require_steps().layout.check_fits(Layout.of(env), "the corpus")
    return corpus, None
