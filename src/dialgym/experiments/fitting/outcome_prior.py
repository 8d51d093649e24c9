"""What tuning tastes make of the outcomes: their weights' prior, and the control's weights."""

from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from msgspec.structs import replace
from scipy.optimize import nnls

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Corpus, Layout
from dialgym.envs.collection import collect
from dialgym.experiments.run.evaluation import evaluate
from dialgym.plugins import Agent
from dialgym.registry import agent_class
from dialgym.rewards.adapters import paid
from dialgym.rewards.features.outcomes import (
    Outcome,
    Outcomes,
    TaskOutcomes,
)
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import plain_terms
from dialgym.rewards.offline.bayesian import Unrated
from dialgym.rewards.payment import as_payer
from dialgym.simulation.tastes import FIRST_TUNING_TASTE, mean_taste

_PLAIN_EVERY = 7
# Beside what tuning tastes mind, any outcome may be one that a rater minds a great deal.
_SURPRISE_SHARE, _SURPRISE_SWING = 0.04, 0.5
# Each normal's deviation is at least a share of its mean, and of the size that would swing scores.
_GROUPS, _LEAST_DOUBT, _LEAST_SWING = 8, 0.25, 0.005
_TUNED_COSTS, _FACTORS = 5, (0.25, 0.5, 2)


def play(
    agents: list[Agent], env_id: str, settings: dict[str, Any], dialogues: int, seed: int
) -> Corpus:
    """Dialogues of these policies, with anything up to a third of their actions drawn at random."""
    rng = np.random.default_rng(seed)

    def predict(seen: Array, deterministic: bool, action_masks: Bools) -> tuple[Ints, None]:
        actions = (rng.random(action_masks.shape) * action_masks).argmax(axis=1)
        steady = rng.random(len(seen)) >= np.linspace(0, 1, len(seen)) ** 2 / 3
        for number, agent in enumerate(agents):
            own = np.flatnonzero(steady & (np.arange(len(seen)) % len(agents) == number))
            actions[own] = agent.act(seen[own], action_masks[own], True)
        return actions, None

    env = gymnasium.make_vec(env_id, min(dialogues, 1000), **settings)
    return collect(env, dialogues, seed, SimpleNamespace(predict=predict))


def with_prior(
    outcomes: list[Outcome], env_id: str, agents: list[Agent], dialogues: int, tastes: int
) -> TaskOutcomes:
    """Regress each tuning taste's scores on the outcomes, and describe the weights that result.

    A taste need not be linear, so this is done where trained policies end up.
    """
    exploring = collect(env_id, dialogues, FIRST_TUNING_TASTE)
    layout = exploring.require_steps().layout
    bound = Outcomes.bind(TaskOutcomes(outcomes), layout)
    features = StepFeatures(layout, bound, plain_terms(layout)).keeping(())
    sizes: Floats = np.empty((tastes, len(outcomes)))
    for number, taste in enumerate(range(FIRST_TUNING_TASTE, FIRST_TUNING_TASTE + tastes)):
        # Some raters have no complaint of their own, and go by the task's own score.
        settings = {"taste": taste} if number % _PLAIN_EVERY else {}
        corpus = play(agents, env_id, settings, dialogues, taste)
        x, y = features.totals(corpus, np.arange(dialogues)) * bound.signs, corpus.ratings
        sizes[number] = nnls(x - x.mean(axis=0), y - y.mean())[0]
    totals = features.totals(exploring, np.arange(dialogues))
    spread = float((totals @ (bound.signs * sizes.mean(axis=0))).std())
    # The size at which an outcome would move scores as much as all of them usually do.
    units = spread / np.maximum(totals.std(axis=0), 0.5)
    described = [
        replace(outcome, usual=round(float(own.mean()), 4), sizes=_mixture(own, unit))
        for outcome, own, unit in zip(outcomes, sizes.T, units, strict=True)
    ]
    return TaskOutcomes(described, round(spread, 4))


def _mixture(sizes: Floats, unit: float) -> list[tuple[float, float, float]]:
    """A loose normal for each eighth of the sizes, and a wide one for raters unlike any."""
    rows = [(_SURPRISE_SHARE, 0.0, _SURPRISE_SWING * unit)]
    for group in np.array_split(np.sort(sizes), _GROUPS):
        share, mean = len(group) / len(sizes) * (1 - _SURPRISE_SHARE), group.mean()
        rows.append((share, mean, max(group.std(), _LEAST_DOUBT * mean, _LEAST_SWING * unit)))
    return [(share, mean, deviation) for share, mean, deviation in np.round(rows, 5).tolist()]


class _Candidate(Unrated):
    def __init__(self, task: TaskOutcomes) -> None:
        super().__init__()
        self._task = task

    def known_outcomes(self, layout: Layout) -> Outcomes:
        return Outcomes.bind(self._task, layout)


def tuned(task: TaskOutcomes, env_id: str, agent: str, dialogues: int, tastes: int) -> TaskOutcomes:
    """With the usual weights that train the best policy for all tuning tastes at once.

    The mean weights would do for a perfect learner, but others can lead a real one past a local
    optimum. So the largest costs are scaled in turn, and a change is kept if it clearly helps.
    """
    own = gymnasium.make(env_id).get_wrapper_attr("world").task
    env = gymnasium.make(env_id, taste=mean_taste(own, tastes))
    # Trips take longer to learn, so they get fewer seeds.
    practice, for_a_seed = (
        (5 * dialogues // 4, 600) if Layout.of(env).has_topics else (dialogues // 4, 200)
    )
    seeds = range(FIRST_TUNING_TASTE, FIRST_TUNING_TASTE + max(2, dialogues // for_a_seed))
    corpora = [collect(env, dialogues // 2, seed) for seed in seeds]

    def scores(candidate: TaskOutcomes) -> Floats:
        model, found = _Candidate(candidate).fit(corpora[0]), []
        for seed, corpus in zip(seeds, corpora, strict=True):
            learner: Any = agent_class(agent).create(Layout.of(env), seed)
            if hasattr(learner, "fit"):
                learner.fit(corpus, model)
            else:
                learner.learn(paid(env, as_payer(model)), practice, seed)
            found.append(evaluate(learner, env, dialogues, seed).score)
        return np.array(found)

    best, costs = scores(task), [k for k, outcome in enumerate(task.outcomes) if outcome.sign < 0]
    for k in sorted(costs, key=lambda k: -task.outcomes[k].usual)[:_TUNED_COSTS] * 2:
        start = task
        for factor in _FACTORS:
            outcomes = list(start.outcomes)
            outcomes[k] = replace(outcomes[k], usual=round(outcomes[k].usual * factor, 4))
            gains = (found := scores(candidate := replace(start, outcomes=outcomes))) - best
            if gains.mean() > gains.std() / np.sqrt(len(gains)):
                task, best = candidate, found
    return task
