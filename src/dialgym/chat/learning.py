"""The policy and the reward model, learning in a thread of their own while callers are served.

They are a function of the last checkpoint and the lessons after it, taken in order. So a restart
that replays those lessons reaches the very same models.
"""

import copy
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.chat.manners import Manners
from dialgym.chat.store import Lesson, Store
from dialgym.corpus import Layout
from dialgym.plugins import Agent, agent_class
from dialgym.rewards.online.active import ActiveLearner, Corrections
from dialgym.rewards.online.frugal import frugal_learner
from dialgym.simulation.turn import TURN_REWARD

_SECONDS_BETWEEN_CHECKPOINTS = 2.0  # Of learning, which a restart may have to do again.

Answer = TypeVar("Answer")


@runtime_checkable
class LearnsOnline(Protocol):
    """What an agent needs in order to improve in a chat. Any other is served as it is."""

    def learn_dialogue(
        self, states: ArrayLike, actions: ArrayLike, rewards: ArrayLike, *, number: int
    ) -> None: ...

    def relabel(self, corrections: Corrections | None) -> None: ...


class Learning:
    """Acts and judges at once, from the latest models, and learns in the background."""

    def __init__(self, store: Store, layout: Layout) -> None:
        settings = store.settings()
        self._store, self._taught = store, int(settings["taught"])
        self.agent_name: str = settings["agent_name"]
        with _file_of(settings["agent"]) as path:
            self._agent = agent_class(self.agent_name).load(path)
        self._reward = frugal_learner(layout)
        if "reward" in settings:
            with _file_of(settings["reward"]) as path:
                self._reward.restore(path)
        agent = self._agent
        self._pupil = agent if isinstance(agent, LearnsOnline) and settings["learns"] else None
        self._explores = settings["origin"] == "nothing"
        self._manners = Manners(layout) if settings["origin"] == "simulation" else None
        self._policy_lock = threading.Lock()
        self._unsaved_seconds = 0.0
        for lesson in store.lessons(after=self._taught):
            self._study(lesson)
        self._judge = copy.deepcopy(self._reward)
        self._thread = ThreadPoolExecutor(1, "dialgym-learning")

    @property
    def improves(self) -> bool:
        """Whether the policy learns, and not only the reward model."""
        return self._pupil is not None

    def choose(self, observation: Array, mask: Bools) -> int:
        if self._manners is not None:
            mask = self._manners.narrow(observation, mask)
        with self._policy_lock:
            return int(self._agent.act(observation[None], mask[None], not self._explores)[0])

    def wants_rating(self, states: Floats, actions: Ints) -> bool:
        return self._judge.assess(states, actions)[1]

    def teach(self, lesson: Lesson) -> None:
        self._thread.submit(self._study_live, lesson).add_done_callback(_log_failure)

    def consult(self, question: Callable[[ActiveLearner], Answer]) -> Future[Answer]:
        """Put a question to the reward model, once it has learnt every lesson so far."""
        return self._thread.submit(question, self._reward)

    def close(self) -> None:
        self._thread.shutdown()
        if self._unsaved_seconds:
            self._checkpoint()

    def _study_live(self, lesson: Lesson) -> None:
        self._study(lesson)
        if lesson.rating is not None:
            self._judge = copy.deepcopy(self._reward)
        if self._unsaved_seconds > _SECONDS_BETWEEN_CHECKPOINTS:
            self._checkpoint()

    def _study(self, lesson: Lesson) -> None:
        started = time.thread_time()
        if lesson.states is None or lesson.actions is None:
            self._reward.rate(lesson.dialogue, bool(lesson.rating))
            corrections = self._reward.corrections()
            if self._pupil is not None:
                with self._policy_lock:
                    self._pupil.relabel(corrections)
        else:
            actions = np.frombuffer(lesson.actions, "<i4")
            states = np.frombuffer(lesson.states, "<f4").reshape(len(actions) + 1, -1)
            number, rewards = self._reward.add(states, actions), np.full(len(actions), TURN_REWARD)
            rewards[-1] += self._reward.pay(number)
            if self._pupil is not None:
                with self._policy_lock:
                    self._pupil.learn_dialogue(states, actions, rewards, number=number)
        self._taught = lesson.number
        self._unsaved_seconds += time.thread_time() - started

    def _checkpoint(self) -> None:
        models = {"reward": saved_bytes(self._reward)}
        if self.improves:
            models["agent"] = saved_bytes(self._agent)
        self._store.update_settings({"taught": self._taught, **models})
        self._unsaved_seconds = 0.0


def saved_bytes(model: Agent | ActiveLearner) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        model.save(path)
        return path.read_bytes()


@contextmanager
def _file_of(content: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        path.write_bytes(content)
        yield path


def _log_failure(done: Future[None]) -> None:
    if error := done.exception():
        logging.getLogger("dialgym.chat").error("Learning failed", exc_info=error)
