"""The policy and the reward model, learning in a thread of their own while callers are served.

They are a function of the last checkpoint and the lessons after it, taken in order. So a restart
that replays those lessons reaches the very same models.
"""

import copy
import io
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.chat.background import Answer, Background
from dialgym.chat.database import StorageError
from dialgym.chat.polite_masks import PoliteMask
from dialgym.chat.scales import YES_NO
from dialgym.chat.store import ChatStore, Lesson
from dialgym.corpus import Layout
from dialgym.errors import DialgymError
from dialgym.plugins import Agent
from dialgym.registry import agent_class
from dialgym.rewards.model import RewardModel
from dialgym.rewards.online.active import ActiveLearner, Corrections
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.rewards.online.judges import ActiveJudge, JudgedPayer
from dialgym.rewards.payer import Payer, Step
from dialgym.rewards.payment import as_payer
from dialgym.stored import Format

_SECONDS_BETWEEN_CHECKPOINTS = 2.0  # Of learning, which a restart may have to do again.
_REWARD_1 = Format("on-line reward", 1, {"ledger": np.ndarray})


@runtime_checkable
class LearnsOnline(Protocol):
    """What an agent needs in order to improve in a chat. Any other is served as it is."""

    def learn_dialogue(
        self, states: ArrayLike, actions: ArrayLike, rewards: ArrayLike, *, number: int | None
    ) -> None: ...

    def relabel(self, corrections: Corrections | None) -> None: ...


class Learning:
    """Acts and judges at once, from the latest models, and learns in the background."""

    def __init__(
        self,
        store: ChatStore,
        layout: Layout,
        reward: Payer | RewardModel | None,
        callers: Callable[[], int],
    ) -> None:
        settings = store.settings()
        self._store, self._layout, self._taught = store, layout, settings.taught
        self.agent_name = settings.agent_name
        kind, scale = agent_class(self.agent_name), store.scale()
        self._learner = frugal_learner(layout, None if scale == YES_NO else scale.ratings)
        self._payer = JudgedPayer(ActiveJudge(self._learner))
        if isinstance(reward, RewardModel) and reward.env_reward != "replaced":
            raise DialgymError(
                f"this {reward.name} reward needs an environment's own reward, and a chat has none"
            )
        self._given_payer = None if reward is None else as_payer(reward)
        self._explores = settings.origin == "nothing"
        self._polite = PoliteMask(layout) if settings.origin == "simulation" else None
        self._policy_lock = threading.Lock()
        self._unsaved_seconds = 0.0
        with _agent_file() as path, store.decoding():
            path.write_bytes(settings.agent)
            self._agent = agent = kind.load(path)
        self._pupil = agent if isinstance(agent, LearnsOnline) and settings.learns else None
        if self._given_payer is not None:
            if self._pupil is None:
                raise DialgymError(f"this {self.agent_name} policy is fixed, and needs no reward")
            self._given_payer.open(Step(layout, 1))  # One made for other slots is refused here.
        with store.decoding():
            if settings.reward is not None:
                self._learner.restore(io.BytesIO(settings.reward))
            elif settings.reward_1 is not None:
                self._rebuild(settings.reward_1)
            for lesson in store.lessons(after=self._taught):
                self._study(lesson)
        self._take_snapshot()
        self._background = Background(callers)
        self._unstudied: set[int] = set()  # The lessons with ratings that the snapshot lacks.

    @property
    def improves(self) -> bool:
        """Whether the policy learns, and not only the reward model."""
        return self._pupil is not None

    def choose(self, observation: Array, mask: Bools) -> tuple[int, float | None]:
        """The policy's action, and the probability with which it took it, if it can say."""
        if self._polite is not None:
            mask = self._polite(observation, mask)
        agent, deterministic = self._agent, not self._explores
        with self._policy_lock:
            action = int(agent.act(observation[None], mask[None], deterministic)[0])
            return action, agent.action_probability(observation, mask, action, deterministic)

    def wants_rating(self, states: Floats, actions: Ints, dialogue: int) -> bool:
        # The snapshot is behind, but the rule's pace counts every dialogue and every rating.
        return self._snapshot.assess(states, actions, dialogue, len(self._unstudied))[1]

    def teach(self, lesson: Lesson) -> None:
        if lesson.ratings is not None:
            self._unstudied.add(lesson.number)
        self._background.do(partial(self._study_live, lesson))

    def consult(self, question: Callable[[ActiveLearner], Answer]) -> Future[Answer]:
        """Put a question to the reward model, once it has learnt every lesson so far."""
        return self._background.ask(partial(question, self._learner))

    def close(self) -> None:
        self._background.close()
        if self._unsaved_seconds:
            self._checkpoint()

    def _study_live(self, lesson: Lesson) -> None:
        self._study(lesson)
        if lesson.ratings is not None:
            self._take_snapshot()
            self._unstudied.discard(lesson.number)
        if self._unsaved_seconds > _SECONDS_BETWEEN_CHECKPOINTS:
            self._checkpoint()

    def _take_snapshot(self) -> None:
        """For other threads to `assess` with. A refit replaces arrays, and edits none."""
        snapshot = copy.copy(self._learner)
        snapshot.model = copy.copy(snapshot.model)
        self._snapshot = snapshot

    def _study(self, lesson: Lesson) -> None:
        started = time.thread_time()
        if steps := lesson.steps():
            number: int | None = lesson.dialogue
            rewards = self._payer.pay_dialogue(self._layout, *steps)
            if self._given_payer is not None:
                rewards, number = self._given_payer.pay_dialogue(self._layout, *steps), None
            if self._pupil is not None:
                with self._policy_lock:
                    self._pupil.learn_dialogue(*steps, rewards, number=number)
        else:
            self._learner.revise(lesson.dialogue, list(lesson.ratings or b""))
            self._correct(self._learner.corrections())
        self._taught = lesson.number
        self._unsaved_seconds += time.thread_time() - started

    def _correct(self, corrections: Corrections | None) -> None:
        if self._pupil is not None:
            with self._policy_lock:
                self._pupil.relabel(corrections)

    def _rebuild(self, checkpoint: bytes) -> None:
        """Teach the reward the lessons of a version-1 checkpoint, which the policy has had."""
        learner = self._learner
        for lesson in self._store.lessons(after=0)[: self._taught]:
            if steps := lesson.steps():
                learner.add(*steps)
            else:
                learner.revise(lesson.dialogue, list(lesson.ratings or b""))
        worth = np.array([learner.pay(number) for number in range(learner.dialogues)])
        with _REWARD_1.reading(io.BytesIO(checkpoint)) as fields:
            self._correct(Corrections(0, worth - fields["ledger"]["paid"]))
        self._checkpoint()

    def _checkpoint(self) -> None:
        self._unsaved_seconds, reward = 0.0, io.BytesIO()
        self._learner.save(reward)
        # On a full disk the lessons are still there, and a restart learns them again.
        with suppress(StorageError, OSError):
            agent = {"agent": agent_bytes(self._agent)} if self.improves else {}
            self._store.update_settings(taught=self._taught, reward=reward.getvalue(), **agent)


def agent_bytes(agent: Agent) -> bytes:
    with _agent_file() as path:
        agent.save(path)
        return path.read_bytes()


@contextmanager
def _agent_file() -> Iterator[Path]:
    """A plugin that has its own `save` and `load` is promised a path, and may take no stream."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "agent.npz")
