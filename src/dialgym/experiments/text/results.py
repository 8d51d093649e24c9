"""What an agent's trials come to: success, pass^k, failures and transcripts."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from dialgym.experiments.statistics import Estimate, mean_interval, share_interval
from dialgym.experiments.text.trials import Trial


@dataclass(frozen=True, eq=False)
class TextEvaluation:
    """An agent's dialogues. Every figure is of the finished ones, and has its 95% interval.

    Attributes:
        agent, setting: In words.
        planned: How many dialogues were to be played.
        unfinished: The dialogues in which the endpoint or the function gave no reply.
        stopped: Why the evaluation ended early, if it did.
    """

    agent: str
    setting: str
    planned: int
    finished: list[Trial] = field(repr=False)
    unfinished: list[Trial] = field(repr=False)
    stopped: str = ""

    @property
    def success(self) -> Estimate:
        """The share of dialogues that succeed, with each caller counting alike."""
        return self.pass_k(1)

    def pass_k(self, k: int) -> Estimate:
        """pass^k: the chance that k trials with one caller all succeed (Yao et al., 2024).

        For a caller with c successes in n trials, C(c, k) / C(n, k) estimates it without bias.
        """
        tallies = [(sum(won), len(won)) for won in self._by_caller("is_success") if len(won) >= k]
        shares = [math.comb(int(c), k) / math.comb(n, k) for c, n in tallies]
        return share_interval(shares, sum(n // k for _, n in tallies))

    def mean(self, outcome: str) -> Estimate:
        """Of a number in the final `info`, such as "score" or "turns"."""
        return mean_interval([sum(own) / len(own) for own in self._by_caller(outcome)])

    @property
    def most_trials(self) -> int:
        return max(map(len, self._by_caller("is_success")), default=0)

    @property
    def failures(self) -> dict[str, int]:
        """How many dialogues failed in each way, the commonest first."""
        failed = (trial for trial in self.finished if not trial.info["is_success"])
        return dict(Counter(map(failure_of, failed)).most_common())

    @property
    def dialogues(self) -> list[dict[str, Any]]:
        """The finished dialogues as `messages`, which `Corpus.from_messages` reads."""
        return [
            _line(trial)
            | {"success": bool(trial.info["is_success"]), "score": trial.info["score"]}
            | {"failure": failure_of(trial)}
            for trial in self.finished
        ]

    @property
    def unfinished_dialogues(self) -> list[dict[str, Any]]:
        return [_line(trial) | {"error": trial.error} for trial in self.unfinished]

    def _by_caller(self, outcome: str) -> list[list[float]]:
        callers = defaultdict(list)
        for trial in self.finished:
            callers[trial.seed].append(float(trial.info[outcome]))
        return list(callers.values())


def failure_of(trial: Trial) -> str:
    return "" if trial.info["is_success"] else trial.info.get("failure") or "failed"


def _line(trial: Trial) -> dict[str, Any]:
    return {"id": trial.name, "caller": trial.seed, "messages": trial.info["messages"]}
