"""Fit the shipped outcome model, and its prior, to simulated dialogues and tuning tastes."""

from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize, nnls
from scipy.special import expit

from dialgym.arrays import Array, Bools, Floats, Ints, group_of_rows
from dialgym.corpus import Corpus, Layout, Steps
from dialgym.envs.collection import collect
from dialgym.errors import check_count
from dialgym.experiments.run.evaluation import evaluate
from dialgym.plugins import Agent, agent_class
from dialgym.pretraining import simulate
from dialgym.rewards.adapters import paid
from dialgym.rewards.features.outcomes import (
    SUCCESS,
    TURNS,
    Head,
    Outcome,
    OutcomeModel,
    Outcomes,
    TaskOutcomes,
    inputs_of,
)
from dialgym.rewards.features.steps import StepFeatures
from dialgym.rewards.features.terms import plain_terms
from dialgym.rewards.offline.bayesian import Unrated
from dialgym.rewards.payment import as_payer
from dialgym.simulation.tastes import FIRST_TUNING_TASTE, mean_taste
from dialgym.threads import one_thread

_VERSION = 1
_RESTAURANTS, _TOWN_INFO = "Restaurants-v1", "TownInfo-v0"
_OFFERS = "offer", "alternative"
_QUESTIONS = "request", "confirm", "select"
# Real callers say goodbye however they were served, so no estimate may read how a call ends. The
# observation's own clock depends on `max_turns`.
_UNREAD = "bye", "thankyou", "turn"
_LEARNERS = {_RESTAURANTS: "gp-sarsa", _TOWN_INFO: "lspi"}
_TUNED_COSTS, _FACTORS = 5, (0.25, 0.5, 2)
_RIDGE, _POLICIES, _PLAIN_EVERY = 0.1, 12, 7
# Beside what tuning tastes mind, any outcome may be one that a rater minds a great deal.
_SURPRISE_SHARE, _SURPRISE_SWING = 0.04, 0.5
_GROUPS, _LEAST_DOUBT, _LEAST_SWING = 8, 0.25, 0.005
_LATE = Outcome("turns after the eighth", -1, [Head({"constant": -15, "time": 2}, logistic=True)])


def _counted(name: str, *actions: str, reads: str = "constant") -> Outcome:
    return Outcome(name, -1, [Head({reads: 1.0}, actions)])


def _restaurant_outcomes(corpora: Sequence[Corpus]) -> list[Outcome]:
    inputs = inputs_of(corpora[0].require_steps().layout)
    blank = {name: 0.0 for name in inputs if name.split()[-1] not in _UNREAD}
    success = _fit([Head(blank, at_end=True, logistic=True)], corpora, successes=True)
    wrong_offers = _fit([Head(blank, _OFFERS, logistic=True)], corpora)
    return [
        Outcome(SUCCESS, 1, success),
        _counted(TURNS),
        _LATE,
        _counted("questions", "request", reads="after system ask"),
        _counted("confirmations", "confirm", reads="after system confirm"),
        _counted("choices between two values", "select", reads="after system select"),
        _counted("offers", *_OFFERS, reads="after system offer"),
        Outcome("wrong offers", -1, wrong_offers),
        _counted("searches with no match", *_OFFERS, reads="after system no match"),
        _counted("asking for more", "ask for more", reads="after system ask more"),
        _counted("silent turns", reads="after system silence"),
        _counted("turns that the system repeats", reads="after said before"),
        _counted("wishes that the caller repeats", reads="after user restated"),
        _counted("questions left waiting", *_QUESTIONS, *_OFFERS, reads="before open request"),
    ]


def _town_info_outcomes(corpora: Sequence[Corpus]) -> list[Outcome]:
    def heads(logistic: bool, *counts: str) -> list[Head]:
        # The counts do not show how a slot was confirmed, so that is charged as it happens.
        implicit = Head({"after confirmed": 0.0, "before confirmed": 0.0}, ("confirm and ask",))
        return [Head(dict.fromkeys(counts, 0.0), at_end=True, logistic=logistic), implicit]

    known = "after filled", "after confirmed"
    success = _fit(heads(True, "constant", "after empty", *known), corpora, successes=True)
    return [
        Outcome(SUCCESS, 1, success),
        _counted(TURNS),
        _LATE,
        _counted("confirmations", "confirm"),
        _counted("implicit confirmations", "confirm and ask"),
        Outcome("empty slots", -1, [Head({"after empty": 1.0}, at_end=True)]),
        Outcome("wrong slots", -1, _fit(heads(False, *known), corpora)),
    ]


@one_thread()
def fit_outcomes(dialogues: int = 4000, tastes: int = 200) -> OutcomeModel:
    """The model of both tasks. It meets no test taste, no test seed and no rating.

    Args:
        dialogues: How many to simulate for each policy and each taste.
    """
    check_count("dialogues", dialogues, least=200)
    check_count("tastes", tastes, least=10)
    callers = _trained(_RESTAURANTS, dialogues)
    restaurants = _restaurant_outcomes([*_restaurant_corpora(callers, dialogues)])
    town = simulate(_TOWN_INFO, {"taste": {"wrong": 1}}, 10 * dialogues, FIRST_TUNING_TASTE)
    town_info, fillers = _town_info_outcomes([town]), _trained(_TOWN_INFO, dialogues)
    tasks = {
        "Restaurants": _with_prior(restaurants, _RESTAURANTS, callers, dialogues // 2, tastes),
        "TownInfo": _with_prior(town_info, _TOWN_INFO, fillers, dialogues // 2, tastes),
    }
    tasks["Restaurants"] = _tuned(tasks["Restaurants"], _RESTAURANTS, dialogues, tastes)
    tasks["TownInfo"] = _tuned(tasks["TownInfo"], _TOWN_INFO, dialogues, tastes)
    return OutcomeModel(_VERSION, tasks)


def _trained(env_id: str, dialogues: int) -> list[Agent]:
    """A policy for each of the first tuning tastes."""
    agents = []
    for taste in range(FIRST_TUNING_TASTE, FIRST_TUNING_TASTE + _POLICIES):
        env = gymnasium.make(env_id, taste=taste)
        agent: Any = agent_class("gp-sarsa").create(Layout.of(env), taste)
        agents.append(agent.learn(env, dialogues, taste))
    return agents


def _play(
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


def _restaurant_corpora(agents: list[Agent], dialogues: int) -> Iterator[Corpus]:
    """Dialogues of poor, good and trained policies, each rated with its number of wrong offers."""
    worlds: list[tuple[str, dict[str, Any]]] = [
        *((_RESTAURANTS, {"error_rate": rate}) for rate in (0.05, 0.15, 0.15, 0.15, 0.3)),
        (_RESTAURANTS, {"channel": "dstc2"}),
        ("Restaurants-v0", {}),
    ]
    for seed, (env_id, settings) in enumerate(worlds, FIRST_TUNING_TASTE):
        counting = settings | {"taste": {"wrong_offers": 1}}
        yield simulate(env_id, counting, dialogues, seed)
        yield _play(agents, env_id, counting, 2 * dialogues, seed)


def _fit(heads: list[Head], corpora: Sequence[Corpus], successes: bool = False) -> list[Head]:
    """The weights that bring the heads' totals nearest the ratings, or the successes."""
    truths = np.concatenate([c.successes if successes else c.ratings for c in corpora])
    parts = [_read(head, [corpus.require_steps() for corpus in corpora]) for head in heads]
    cuts = np.cumsum([len(head.weights) for head in heads])

    def loss(flat: Floats) -> tuple[float, Floats]:
        totals, slopes = np.zeros(len(truths)), []
        for head, (x, dialogues), w in zip(heads, parts, np.split(flat, cuts[:-1]), strict=True):
            logits = (x @ w.astype(np.float32)).astype(np.float64)
            values = expit(logits) if head.logistic else logits
            totals += np.bincount(dialogues, values, len(truths))
            slopes.append(values * (1 - values) if head.logistic else np.ones(len(values)))
        errors = totals - truths
        gradients = [
            (errors[d] * slope).astype(np.float32) @ x
            for (x, d), slope in zip(parts, slopes, strict=True)
        ]
        return (errors @ errors + _RIDGE * flat @ flat) / 2, np.concatenate(
            gradients
        ) + _RIDGE * flat

    found = minimize(
        loss, np.zeros(cuts[-1]), jac=True, method="L-BFGS-B", options={"maxiter": 200}
    )
    weights = iter(found.x.round(4).tolist())
    return [
        replace(head, weights={k: w for k in head.weights if (w := next(weights))})
        for head in heads
    ]


def _read(head: Head, parts: Sequence[Steps]) -> tuple[Floats, Ints]:
    """A head's inputs [turns, weights] where it applies, and the dialogue of each such turn."""
    layout, rows, owners, count = parts[0].layout, [], [], 0
    readers = np.column_stack([*map(inputs_of(layout).__getitem__, head.weights)])
    for steps in parts:
        before, actions, after, times, ended = steps.transitions()
        applies = np.isin(actions, layout.actions_with(*head.actions)) | (not head.actions)
        applies &= ended | (not head.at_end)
        taken = actions[:, None] == np.arange(len(layout.actions) + 1)
        rows.append(np.column_stack([taken, before, after, times])[applies] @ readers)
        owners.append(count + group_of_rows(steps.offsets)[applies])
        count += len(steps.terminated)
    return np.concatenate(rows, dtype=np.float32), np.concatenate(owners)


def _with_prior(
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
        corpus = _play(agents, env_id, settings, dialogues, taste)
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


class _Candidate(Unrated):
    def __init__(self, task: TaskOutcomes) -> None:
        super().__init__()
        self._task = task

    def known_outcomes(self, layout: Layout) -> Outcomes:
        return Outcomes.bind(self._task, layout)


def _tuned(task: TaskOutcomes, env_id: str, dialogues: int, tastes: int) -> TaskOutcomes:
    """With the usual weights that train the best policy for all tuning tastes at once.

    The mean weights would do for a perfect learner, but others can lead a real one past a local
    optimum. So the largest costs are scaled in turn, and a change is kept if it clearly helps.
    """
    own = gymnasium.make(env_id).get_wrapper_attr("world").task
    env = gymnasium.make(env_id, taste=mean_taste(own, tastes))
    seeds = range(FIRST_TUNING_TASTE, FIRST_TUNING_TASTE + max(2, dialogues // 200))
    corpora = [collect(env, dialogues // 2, seed) for seed in seeds]

    def scores(candidate: TaskOutcomes) -> Floats:
        model, found = _Candidate(candidate).fit(corpora[0]), []
        for seed, corpus in zip(seeds, corpora, strict=True):
            learner: Any = agent_class(_LEARNERS[env_id]).create(Layout.of(env), seed)
            if hasattr(learner, "fit"):
                learner.fit(corpus, model)
            else:
                learner.learn(paid(env, as_payer(model)), dialogues // 4, seed)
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


def _mixture(sizes: Floats, unit: float) -> list[tuple[float, float, float]]:
    """A loose normal for each eighth of the sizes, and a wide one for raters unlike any."""
    rows = [(_SURPRISE_SHARE, 0.0, _SURPRISE_SWING * unit)]
    for group in np.array_split(np.sort(sizes), _GROUPS):
        share, mean = len(group) / len(sizes) * (1 - _SURPRISE_SHARE), group.mean()
        rows.append((share, mean, max(group.std(), _LEAST_DOUBT * mean, _LEAST_SWING * unit)))
    return [(share, mean, deviation) for share, mean, deviation in np.round(rows, 5).tolist()]
