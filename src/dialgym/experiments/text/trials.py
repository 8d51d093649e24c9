"""Playing an agent's dialogues several at a time, keeping each as soon as it ends."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import msgspec
from tqdm import tqdm

from dialgym.experiments.text.asking import Asker, NoReplyError
from dialgym.plugins import AnyEnv

#: When this many dialogues in a row get no reply, there is no use in going on.
MOST_LOST_IN_A_ROW = 5


@dataclass
class Trial:
    """One dialogue with the caller whom `seed` fixes.

    Attributes:
        info: The env's latest.
        error: Why the agent gave no reply, if the dialogue is unfinished.
    """

    seed: int
    number: int
    info: dict[str, Any] = field(default_factory=dict, repr=False)
    error: str = ""

    @property
    def name(self) -> str:
        return f"{self.seed}-{self.number + 1}"


class Player:
    """Plays trials on threads, each with its own copies of the env.

    Args:
        batched: Whether the agent takes `parallel` conversations in one call, on one thread.

    Attributes:
        ended: The trials so far, finished or not. They are there however `play` ends.
    """

    def __init__(self, ask: Asker, env: AnyEnv, parallel: int, batched: bool) -> None:
        self._ask, self._env, self._batched = ask, env, batched
        self._threads, self._width = (1, parallel) if batched else (parallel, 1)
        self._lock = threading.Lock()  # Only the agent runs side by side. The envs are quick.
        self._lost_in_a_row = 0
        self._error: BaseException | None = None
        self.ended: list[Trial] = []

    def play(self, trials: Sequence[Trial]) -> None:
        """Raises `NoReplyError` as soon as the agent is plainly out of reach."""
        work = partial(self._work, iter(trials))
        count = min(self._threads, len(trials))
        first, *others = (threading.Thread(target=work, daemon=True) for _ in range(count))
        bar = tqdm(total=len(trials), leave=False, unit=" dialogues", disable=None, delay=1)
        try:
            first.start()
            # One request goes ahead alone, so that a wrong URL or key is tried only once.
            self._wait(self._ask.replied.is_set, bar)
            for thread in others:
                thread.start()
            self._wait(lambda: len(self.ended) == len(trials), bar)
        finally:
            with self._lock:
                self._ask.stopped.set()
            bar.close()

    def _wait(self, done: Callable[[], bool], bar: Any) -> None:
        while not (self._ask.stopped.wait(0.02) or done()):
            bar.update(len(self.ended) - bar.n)
        if self._error is not None:
            raise self._error

    def _work(self, waiting: Iterator[Trial]) -> None:
        idle: list[AnyEnv] = []
        live: list[tuple[Trial, AnyEnv]] = []
        try:
            while True:
                with self._lock:
                    for trial in islice(waiting, self._width - len(live)):
                        env = idle.pop() if idle else copy.deepcopy(self._env)
                        _, trial.info = env.reset(seed=trial.seed)
                        live.append((trial, env))
                if not live:
                    return
                going_on = self._turn(live)
                idle += [env for (_, env), on in zip(live, going_on, strict=True) if not on]
                live = [pair for pair, on in zip(live, going_on, strict=True) if on]
        except BaseException as error:
            with self._lock:
                self._error = self._error or error
                self._ask.stopped.set()

    def _turn(self, live: list[tuple[Trial, AnyEnv]]) -> list[bool]:
        """Whether each dialogue goes on."""
        trials = [trial for trial, _ in live]
        try:
            replies = self._replies(trials)
        except NoReplyError as error:
            self._lose(trials, error)
            return [False] * len(live)
        going_on = []
        with self._lock:
            for (trial, env), reply in zip(live, replies, strict=True):
                _, _, terminated, truncated, trial.info = env.step(reply)
                going_on.append(not (terminated or truncated))
                if not going_on[-1]:
                    self.ended.append(trial)
                    self._lost_in_a_row = 0
        return going_on

    def _replies(self, trials: list[Trial]) -> Sequence[Any]:
        conversations = [trial.info["messages"] for trial in trials]
        arguments = conversations if self._batched else conversations[0], trials[0].info["tools"]
        # The agent gets copies, so it cannot rewrite the transcript or see the rest of `info`.
        reply = self._ask(partial(msgspec.json.decode, msgspec.json.encode(arguments)))
        if not self._batched:
            return [reply]
        if not (isinstance(reply, list | tuple) and len(reply) == len(trials)):
            raise NoReplyError("a batched agent must list one reply for each dialogue", fatal=True)
        return reply

    def _lose(self, trials: list[Trial], error: NoReplyError) -> None:
        with self._lock:
            if self._ask.stopped.is_set():
                raise error
            for trial in trials:
                trial.error = str(error)
            self.ended += trials
            self._lost_in_a_row += 1
            if error.fatal or not self._ask.replied.is_set():
                raise error
            if self._lost_in_a_row >= MOST_LOST_IN_A_ROW:
                raise NoReplyError(f"dialogue after dialogue got no reply: {error}")
