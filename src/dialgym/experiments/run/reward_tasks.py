"""A task for each kind of reward: learnt on-line, fitted to the run's corpus, or already fitted."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dialgym.arrays import Floats, Ints
from dialgym.corpus import Corpus
from dialgym.envs.collection import collect
from dialgym.errors import DialgymError
from dialgym.experiments.run.seeding import new_model
from dialgym.experiments.run.spec import name_of, reward_file, with_settings
from dialgym.experiments.run.task import CORPUS_SIZE, Payment, RunState, RunTask
from dialgym.plugins import CorpusReward, OnlineReward, Terms
from dialgym.registry import REWARDS, installed, reward_plugin
from dialgym.rewards.model import RewardModel
from dialgym.rewards.raters import Rater, ScoreRater, SimulatedRater

# The exploring dialogues whose scores an on-line rater is used to.
_REFERENCE_SIZE = 500


def task_for(state: RunState) -> RunTask:
    """The task that suits the run's reward."""
    if file := reward_file(state.run.reward):
        return FittedTask(state, file)
    plugin = reward_plugin(state.run.reward)
    if isinstance(plugin, OnlineReward):
        return (TrueTask if state.run.reward == "true" else OnlineTask)(state, plugin)
    if plugin.live is not None:
        return StandInTask(state, plugin.live, CorpusTask(state, plugin))
    return CorpusTask(state, plugin)


class OnlineTask(RunTask):
    """The reward is worked out as each dialogue ends, and asks a rater while the budget lasts."""

    usual_rater = "noisy"

    def __init__(self, state: RunState, plugin: OnlineReward) -> None:
        super().__init__(state)
        self._plugin = plugin

    @property
    def dialogues(self) -> int:
        run, state = self._run, self._state
        usual = (
            CORPUS_SIZE if state.request == "corpus" else state.agent.usual_dialogues(self.layout)
        )
        wanted = run.dialogues or usual
        if run.rated is None or not self._plugin.rates_every_dialogue:
            return wanted
        if not run.rated:
            raise DialgymError(f"the {run.reward} reward needs a rating for every dialogue")
        return min(wanted, run.rated)

    def _paid_corpus(self) -> Corpus:
        run, (env, hider) = self._run, self._paid_env()
        corpus = collect(env, self.dialogues, run.seed_for("corpus"), exploration=run.exploration)
        steps = corpus.require_steps()
        rewards = np.array(steps.rewards, dtype=np.float64)
        owed = env.has_wrapper_attr("corrections") and env.get_wrapper_attr("corrections")()
        if owed:
            rewards[steps.offsets[1:][owed.first :][: len(owed.changes)] - 1] += owed.changes
        paid = replace(corpus.visible().keep_ratings([]), steps=replace(steps, rewards=rewards))
        return paid.take(~np.array(hider.discarded))

    def _payment(self) -> Payment:
        self._refuse_corpus()
        run, plugin = self._run, self._plugin
        terms = Terms(
            self._state.agent.gamma,
            run.seed_for("reward"),
            partial(self._ask_within_budget, self._rater()),
            run.rated,
            run.env,
            run.env_settings,
            run.reward_settings,
            self.dialogues,
        )
        shows = None if plugin.reveals_truth else plugin.shows
        return Payment(plugin.wrapper, plugin.vector_wrapper, terms, shows)

    def _refuse_corpus(self) -> None:
        if (run := self._run).corpus is not None:
            raise DialgymError(
                f"the {run.reward} reward judges {run.agent}'s dialogues on-line, and has no use "
                "for a corpus: leave out --corpus, or choose another reward (see dialgym list)"
            )

    def _rater(self) -> Rater:
        name, seed = self._run.rater or self.usual_rater, self._run.seed_for("rater")
        if self._plugin.asks == "success":
            return SimulatedRater(name, seed)
        return ScoreRater(name, seed, self._state.simulate(_REFERENCE_SIZE).ratings)

    def _ask_within_budget(self, rater: Rater, info: Mapping[str, Any]) -> float | None:
        history = self._state.history
        if history.ratings_used == self._run.rated:
            return None
        history.spend()
        return rater(info)


class TrueTask(OnlineTask):
    """The env's own reward. Off-line, it comes with the very corpus that a corpus reward gets."""

    def _paid_corpus(self) -> Corpus:
        self._refuse_corpus()
        visible = self._state.visible_corpus().keep_ratings([])
        assert self._state.source is not None
        rewards = self._state.source.require_steps().rewards
        return replace(visible, steps=replace(visible.require_steps(), rewards=np.array(rewards)))


class StandInTask(OnlineTask):
    """A corpus reward that cannot judge new dialogues, with an on-line one to stand in for it."""

    usual_rater = "honest"  # As for the corpus rewards that it is compared with.

    def __init__(self, state: RunState, stand_in: OnlineReward, offline: "CorpusTask") -> None:
        super().__init__(state, stand_in)
        self._offline = offline

    def _paid_corpus(self) -> Corpus:
        return self._offline._paid_corpus()


class CorpusTask(RunTask):
    """The reward is fitted to the run's corpus, within the budget, and then judges any dialogue."""

    def __init__(self, state: RunState, plugin: CorpusReward) -> None:
        super().__init__(state)
        self._plugin = plugin

    def _paid_corpus(self) -> Corpus:
        model, corpus = self._fit()
        return model.relabel(corpus)

    def _payment(self) -> Payment:
        return Payment(self._plugin.wrapper, self._plugin.vector_wrapper, self._fit()[0])

    def _fit(self) -> tuple[RewardModel, Corpus]:
        """The fitted model, and the corpus with only the ratings that it used."""
        run, state = self._run, self._state
        make = partial(new_model, self._plugin, state.agent.gamma, run.seed_for("reward"))
        model = state.model = with_settings(f"the {run.reward} reward", make, run.reward_settings)
        corpus = self._rated(model, state.visible_corpus())
        state.history.spend(int(corpus.rated.sum()))
        return model.fit(corpus), corpus

    def _rated(self, model: RewardModel, corpus: Corpus) -> Corpus:
        run, votes = self._run, corpus.votes
        if not self._plugin.reads_ratings:
            return corpus.keep_ratings([])
        if run.rater is not None:
            rater = ScoreRater(run.rater, run.seed_for("rater"), votes.values)
            corpus = replace(corpus, votes=replace(votes, values=rater.rate(votes.values)))
        if run.rated is None or run.rated >= corpus.rated.sum():
            return corpus
        return corpus.keep_ratings(self._picks(model, corpus, run.rated))

    def _picks(self, model: RewardModel, corpus: Corpus, budget: int) -> Ints:
        run, choose = self._run, self._plugin.choose
        seed, ratable = run.seed_for("picks"), np.flatnonzero(corpus.rated)
        if not (choose and run.choose and budget):
            return np.random.default_rng(seed).permutation(ratable)[:budget]
        pool = corpus if len(ratable) == len(corpus) else corpus.take(ratable)
        asked = np.zeros(len(pool), np.bool_)

        def ask(positions: Ints) -> Floats:
            asked[positions] = True
            if asked.sum() > budget:
                raise DialgymError(f"the {run.reward} reward asked for over {budget} ratings")
            return pool.ratings[positions]

        choose(model, pool.keep_ratings([]), budget, ask, seed)
        return ratable[asked]


class FittedTask(RunTask):
    """The reward was fitted beforehand. The agent takes its γ, and its ratings count as spent."""

    def __init__(self, state: RunState, file: Path) -> None:
        super().__init__(state)
        run, model = state.run, RewardModel.load(file).for_layout(state.layout)
        if run.reward_settings or run.rater:
            raise DialgymError("a reward that is already fitted takes no settings and no rater")
        if run.rated is not None and model.ratings_used > run.rated:
            raise DialgymError(
                f"the reward was fitted to {model.ratings_used:,} ratings, which is over the "
                f"budget of {run.rated:,}"
            )
        if run.agent_settings.get("gamma", model.gamma) != model.gamma:
            raise DialgymError(
                f"the reward was fitted for γ = {model.gamma}, so the agent needs that"
            )
        state.agent.gamma, self._model = model.gamma, model

    def _paid_corpus(self) -> Corpus:
        return self._use_model().relabel(self._state.visible_corpus())

    def _payment(self) -> Payment:
        name = self._model.name
        plugin = reward_plugin(name if name in installed(REWARDS) else name_of(type(self._model)))
        if not isinstance(plugin, CorpusReward) or plugin.live is not None:
            raise DialgymError(
                f"{self._run.agent} learns from new dialogues, which a {name} reward "
                "cannot judge from earlier ratings: choose the agent lspi, or another corpus reward"
            )
        return Payment(plugin.wrapper, plugin.vector_wrapper, self._use_model())

    def _use_model(self) -> RewardModel:
        self._state.model = self._model
        self._state.history.spend(self._model.ratings_used)
        return self._model
