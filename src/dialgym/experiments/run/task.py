"""What an agent is trained on: a run's dialogues, with its reward and its budget of ratings."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from dialgym.arrays import Floats, Ints, group_of_rows, offsets_of
from dialgym.corpus import Corpus, Layout, Votes
from dialgym.envs.collection import collect
from dialgym.envs.logs import TrackingReport, track_with_report
from dialgym.errors import DialgymError
from dialgym.experiments.run.environments import for_env, make_batch, make_env, make_vector_env
from dialgym.experiments.run.history import (
    Blindfold,
    History,
    Recorder,
    VectorBlindfold,
    VectorRecorder,
)
from dialgym.experiments.run.spec import Run
from dialgym.experiments.workers.inputs import reward_file
from dialgym.plugins import Agent, AnyEnv, CorpusReward, OnlineReward, Terms, reward_plugin
from dialgym.rewards.model import RewardModel
from dialgym.rewards.raters import Rater, ScoreRater, SimulatedRater

#: The size of a simulated corpus unless another is given: the larger of El Asri et al.'s two.
CORPUS_SIZE = 2300
_REFERENCE_SIZE = 500

Made = TypeVar("Made")


def with_settings(what: str, make: Callable[..., Made], settings: Mapping[str, Any]) -> Made:
    """Call a plugin's constructor, and blame the user's settings if it cannot take them."""
    try:
        return make(**settings)
    except TypeError as error:
        if not settings:
            raise
        raise DialgymError(f"{what} cannot take {dict(settings)}: {error}") from None


class RunTask:
    """The `Task` of one run. Nothing is simulated, rated or fitted until the agent asks for it.

    Attributes:
        source: The corpus that was simulated or read, with all its truth, if one was needed.
        tracking: How well the logs mapped to actions, if any had to be tracked.
        model: The fitted corpus reward, if one was needed.
        paying: The reward's wrapper, if the agent interacted.
    """

    def __init__(
        self, run: Run, layout: Layout, agent: Agent, history: History, share: bool
    ) -> None:
        self.layout, self.seed = layout, run.seed_for("agent")
        self.source: Corpus | None = None
        self.tracking: TrackingReport | None = None
        self.model: RewardModel | None = None
        self.paying: AnyEnv | VectorEnv | None = None
        self._run, self._agent, self._history = run, agent, history
        self._share = share
        self._served = self._offline = False
        fitted = reward_file(run.reward)
        self._fitted = fitted and _take_fitted(fitted, run, agent, layout)
        self._plugin = reward_plugin(self._fitted.name if self._fitted else run.reward)
        plugin = self._plugin
        self._live = plugin if isinstance(plugin, OnlineReward) else plugin.live
        if isinstance(plugin, OnlineReward) and run.corpus is not None:
            raise DialgymError(
                f"the {run.reward} reward is learnt on-line, and has no use for a corpus: "
                "leave out --corpus, or choose a corpus reward (see dialgym list)"
            )

    @property
    def dialogues(self) -> int:
        if self._live is None:
            return self._run.practice or self._agent.dialogues
        return self._affordable(self._run.dialogues or self._agent.dialogues)

    @property
    def interacted(self) -> bool:
        return self._served and not self._offline

    def corpus(self) -> Corpus:
        self._offline = True
        if isinstance(self._plugin, OnlineReward):
            return self._corpus_paid_online()
        self._serve()
        if self._fitted:
            return self._pay_fitted().relabel(_visible(self._source()))
        model, rated = self._fit(self._plugin)
        return model.relabel(rated)

    def env(self) -> Blindfold:
        run = self._run
        plugin, argument, shows = self._reward()
        self.paying = plugin.wrapper(
            Recorder(make_env(run.env, run.env_settings), self._history), argument
        )
        env = Blindfold(self.paying, shows)
        env.reset(seed=self.seed)  # An agent that passes no seed is reproducible too.
        env.action_space.seed(self.seed)
        return env

    def vector_env(
        self, num_envs: int, autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP
    ) -> VectorEnv:
        bare = make_vector_env(self._run.env, self._run.env_settings, num_envs, autoreset_mode)
        plugin, argument, shows = self._reward()
        if plugin.vector_wrapper is None:
            raise DialgymError(
                f"{self._run.agent} needs a vector env, which the {self._run.reward} reward lacks"
            )
        self.paying = plugin.vector_wrapper(VectorRecorder(bare, self._history), argument)
        env = VectorBlindfold(self.paying, shows)
        env.reset(seed=self.seed)
        env.action_space.seed(self.seed)
        return env

    def _serve(self) -> None:
        if self._served:
            raise DialgymError("an agent may ask its task once, for a corpus or for an env")
        self._served = True

    def _reward(self) -> tuple[CorpusReward | OnlineReward, Any, tuple[str, ...] | None]:
        """The plugin that wraps an env, what its wrapper takes, and the keys an agent may see."""
        self._serve()
        run, live = self._run, self._live
        if live is None:
            assert isinstance(self._plugin, CorpusReward)
            model = self._pay_fitted() if self._fitted else self._fit(self._plugin)[0]
            return self._plugin, model, ()
        if run.corpus is not None or self._fitted:
            raise DialgymError(
                f"{run.agent} learns from new dialogues, which the {run.reward} reward cannot "
                "judge from earlier ratings: choose the agent lspi, or another corpus reward"
            )
        terms = Terms(
            self._agent.gamma,
            run.seed_for("reward"),
            self._metered(self._live_rater(live)),
            run.rated,
            run.env,
            run.env_settings,
            run.reward_settings,
        )
        return live, terms, None if live.reveals_truth else live.shows

    def _affordable(self, dialogues: int) -> int:
        run = self._run
        if run.rated is None or not (self._live and self._live.rates_every_dialogue):
            return dialogues
        if not run.rated:
            raise DialgymError(f"the {run.reward} reward needs a rating for every dialogue")
        return min(dialogues, run.rated)

    def _live_rater(self, live: OnlineReward) -> Rater:
        run = self._run
        if live.asks == "success":
            return SimulatedRater(run.rater or "noisy", run.seed_for("rater"))
        usual = self._simulate(_REFERENCE_SIZE).ratings
        return ScoreRater(run.rater or "honest", run.seed_for("rater"), usual)

    def _metered(self, rater: Rater) -> Rater:
        def rate(info: Mapping[str, Any]) -> float | None:
            if self._history.ratings_used == self._run.rated:
                return None
            self._history.spend()
            return rater(info)

        return rate

    def _corpus_paid_online(self) -> Corpus:
        run, env = self._run, self.env()
        size = self._affordable(run.dialogues or CORPUS_SIZE)
        corpus = collect(env, size, run.seed_for("corpus"), exploration=run.exploration)
        steps = corpus.require_steps()
        rewards = np.array(steps.rewards, dtype=np.float64)
        owed = env.has_wrapper_attr("corrections") and env.get_wrapper_attr("corrections")()
        if owed:
            rewards[steps.offsets[1:][owed.first :][: len(owed.changes)] - 1] += owed.changes
        unrated = corpus.visible().with_ratings(np.full(size, np.nan))
        return replace(unrated, steps=replace(steps, rewards=rewards)).take(
            ~np.array(env.discarded)
        )

    def _pay_fitted(self) -> RewardModel:
        assert self._fitted
        self.model = self._fitted
        self._history.spend(self.model.ratings_used)
        return self.model

    def _fit(self, plugin: CorpusReward) -> tuple[RewardModel, Corpus]:
        """The model fitted within the budget, and the corpus with only the ratings it used."""
        run = self._run
        model = self.model = with_settings(
            f"the {run.reward} reward",
            lambda **settings: plugin.model(gamma=self._agent.gamma, **settings),
            run.reward_settings,
        )
        corpus = _visible(self._source())
        if run.rater is not None:
            votes = corpus.votes
            felt = ScoreRater(run.rater, run.seed_for("rater"), votes.values).rate(votes.values)
            corpus = replace(corpus, votes=replace(votes, values=felt))
        if run.rated is not None and run.rated < corpus.rated.sum():
            corpus = _keep_ratings(corpus, self._picks(plugin, model, corpus, run.rated))
        self._history.spend(int(corpus.rated.sum()))
        return model.fit(corpus), corpus

    def _picks(self, plugin: CorpusReward, model: RewardModel, corpus: Corpus, budget: int) -> Ints:
        seed, ratable = self._run.seed_for("picks"), np.flatnonzero(corpus.rated)
        if not (plugin.choose and self._run.choose and budget):
            return np.random.default_rng(seed).permutation(ratable)[:budget]
        pool = corpus if len(ratable) == len(corpus) else corpus.take(ratable)
        asked = np.zeros(len(pool), np.bool_)

        def ask(positions: Ints) -> Floats:
            asked[positions] = True
            if asked.sum() > budget:
                raise DialgymError(f"the {self._run.reward} reward asked for over {budget} ratings")
            return pool.ratings[positions]

        plugin.choose(model, pool.with_ratings(np.full(len(pool), np.nan)), budget, ask, seed)
        return ratable[asked]

    def _source(self) -> Corpus:
        run = self._run
        if run.corpus is None:
            self.source = self._simulate(run.dialogues or CORPUS_SIZE)
            return self.source
        logs, self.tracking = for_env(_tracked_logs, run, self._share, run.corpus)
        if run.dialogues is not None and run.dialogues > len(logs):
            raise DialgymError(f"the corpus has {len(logs):,} dialogues, not {run.dialogues:,}")
        self.source = logs if run.dialogues is None else logs.take(slice(run.dialogues))
        return self.source

    def _simulate(self, size: int) -> Corpus:
        run = self._run
        return for_env(_simulated, run, self._share, size, run.seed_for("corpus"), run.exploration)


def _take_fitted(file: Path, run: Run, agent: Agent, layout: Layout) -> RewardModel:
    model = RewardModel.load(file)
    model.check_fits(layout)
    if run.reward_settings or run.rater:
        raise DialgymError("a reward that is already fitted takes no settings and no rater")
    if run.rated is not None and model.ratings_used > run.rated:
        raise DialgymError(
            f"the reward was fitted to {model.ratings_used:,} ratings, which is over the budget "
            f"of {run.rated:,}"
        )
    if run.agent_settings.get("gamma", model.gamma) != model.gamma:
        raise DialgymError(f"the reward was fitted for γ = {model.gamma}, so the agent needs that")
    agent.gamma = model.gamma
    return model


def _visible(corpus: Corpus) -> Corpus:
    """What a learner may see, with arrays that it may change without harming the next run."""
    visible = corpus.visible()
    steps = visible.require_steps()
    fresh = copy.deepcopy((visible.votes.values, steps), {id(steps.layout): steps.layout})
    return replace(visible, votes=replace(visible.votes, values=fresh[0]), steps=fresh[1])


def _keep_ratings(corpus: Corpus, dialogues: Ints) -> Corpus:
    votes, kept = corpus.votes, np.zeros(len(corpus), np.bool_)
    kept[dialogues] = True
    rows = kept[group_of_rows(votes.offsets)]
    offsets = offsets_of(np.diff(votes.offsets) * kept)
    return replace(corpus, votes=Votes(offsets, votes.values[rows], votes.raters[rows]))


def _simulated(
    env_id: str, settings: dict[str, Any], size: int, seed: int, exploration: str
) -> Corpus:
    return collect(make_batch(env_id, settings, size), size, seed, exploration=exploration)


def _tracked_logs(
    env_id: str, settings: dict[str, Any], path: str
) -> tuple[Corpus, TrackingReport | None]:
    corpus, env = Corpus.load(path, recognised=False), make_env(env_id, settings)
    if corpus.turns is not None and (corpus.steps is None or corpus.steps.layout != Layout.of(env)):
        return track_with_report(corpus, env)
    corpus.require_steps().layout.check_fits(Layout.of(env), "the corpus")
    return corpus, None
