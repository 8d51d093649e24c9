"""The value of ratings: how much of what a hidden taste is worth does a reward learn from them?

    value = (score − control) / (own − control)

Each is a mean over tastes. `own` is the score of the same learner on the taste's true reward, and
`control` is that of the better of two policies that read no rating. Seed s has taste s.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dialgym.arrays import Array, Floats
from dialgym.envs.collection import collect
from dialgym.errors import check_choice
from dialgym.experiments.grid import Runner, column
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.reproduce.results import best_order, run_cells
from dialgym.experiments.run.environments import make_env
from dialgym.experiments.run.spec import Plugin, Result, Run, name_of
from dialgym.experiments.run.training import Trained
from dialgym.experiments.statistics import Estimate, paired_ratio
from dialgym.plugins import OnlineReward
from dialgym.registry import reward_plugin
from dialgym.simulation.tastes import mean_taste

TOWN_INFO, RESTAURANTS = "TownInfo-v0", "Restaurants-v1"
ONLINE_DIALOGUES = 850
#: The rows that read no rating. The first two are the controls.
UNRATED, PRIORITY, OWN = "unrated", "priority", "true"

_JUDGED = 200  # The trained policy's dialogues on which a reward's accuracy is measured.
_SHUFFLED_BUDGET = 100


class Method(NamedTuple):
    """A reward as it is run: one row of the tables for each of its budgets of ratings.

    Attributes:
        earlier: A folder with a fitted reward for each taste, as TASTE.npz. With a budget of 0 that
            is paid as it is, and with any other it is the start.
    """

    reward: str
    budgets: Sequence[int]
    variant: str = ""
    settings: Mapping[str, Any] = {}
    rater: str = "noisy"
    choose: bool = True
    earlier: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.reward}, {self.variant}" if self.variant else self.reward

    def fields(self, taste: int, rated: int) -> dict[str, Any]:
        """What it sets of a `Run`."""
        start = {"start_from": str(self.earlier / f"{taste}.npz")} if self.earlier else {}
        if start and not rated:
            return {"reward": start["start_from"]}
        own = {"reward": self.reward, "rated": rated, "rater": self.rater, "choose": self.choose}
        return own | {"reward_settings": {**self.settings, **start}}

    def shuffled(self) -> "Method":
        return self._replace(budgets=[_SHUFFLED_BUDGET], variant="shuffled", rater="shuffled")


@dataclass(frozen=True)
class Panel:
    """One task and learner, with the rewards that are compared on it. Ours comes first.

    Attributes:
        tastes: The most that it is run on. One in three has a held-out concern.
        dialogues: How many the learner holds, if its rewards are learnt on-line.
        env_settings: Beside the taste, such as a domain.
        practice: How many it holds on a reward from logs, if not its usual number.
    """

    title: str
    env: str
    agent: str
    tastes: int
    budgets: Sequence[int]
    methods: Sequence[Method] = field(repr=False)
    dialogues: int | None = None
    env_settings: Mapping[str, Any] = field(default_factory=dict)
    practice: int | None = None

    def only(self, names: Iterable[str], budgets: Sequence[int] = ()) -> "Panel":
        """With the methods of these names alone, at their own budgets or at these."""
        known = {method.name: method for method in self.methods}
        for name in (names := list(names)):
            check_choice("method", name, known)
        kept = [known[name]._replace(budgets=budgets or known[name].budgets) for name in names]
        return replace(self, methods=kept, budgets=budgets or self.budgets)

    def joined_by(self, rewards: Iterable[Plugin]) -> "Panel":
        """With those of the rewards that are learnt as this panel's are, and their controls."""
        names = {method.name for method in self.methods} | {UNRATED, OWN}
        guests = [
            Method(reward, self.budgets)
            for reward in dict.fromkeys(map(name_of, rewards))
            if isinstance(reward_plugin(reward), OnlineReward) == bool(self.dialogues)
            and reward not in names
        ]
        return replace(self, methods=[*self.methods, *guests, *map(Method.shuffled, guests)])

    def runs(self, taste: int, order: Sequence[str]) -> dict[tuple[str, int], Run]:
        """By name and budget: every method's, the controls' and the true reward's."""
        settings = {**self.env_settings, "taste": taste}
        on_taste = partial(Run, self.env, seed=taste, env_settings=settings)
        learner = partial(on_taste, self.agent, dialogues=self.dialogues, practice=self.practice)
        held = self.dialogues or self.practice
        runs = {
            (method.name, rated): learner(**method.fields(taste, rated))
            for method in self.methods
            for rated in method.budgets
        }
        return runs | {
            (UNRATED, 0): on_taste(self.agent, UNRATED, practice=held),
            (PRIORITY, 0): on_taste(PRIORITY, OWN, agent_settings={"order": order}),
            (OWN, 0): on_taste(self.agent, OWN, dialogues=held),
        }


def _offline(*published: str) -> list[Method]:
    ours, most = Method("bayesian", (10, 25, 100, 400)), (25, 100, 400)
    theirs = [Method(reward, most) for reward in published]
    return [
        ours,
        ours._replace(variant="random picks", choose=False),
        Method("bayesian", (25, 100), "no outcomes", {"outcomes": False}),
        *theirs,
        Method("paradise", most, "our outcomes", {"outcomes": True}),
        Method("preference", most, "our outcomes", {"outcomes": True}),
        *map(Method.shuffled, [ours, *theirs]),
    ]


def _online() -> list[Method]:
    ours, most = Method("frugal", (25, 100, 150)), (100, ONLINE_DIALOGUES)
    networks = [Method("gp", most), Method("rnn", [0])] if find_spec("torch") else []
    return [
        ours,
        ours._replace(variant="lenient rater", rater="lenient"),
        # These two need a rating for every dialogue, so a budget ends their training.
        *(Method(reward, most) for reward in ("subjective", "agreed")),
        *networks,
        Method("gp", [100], "our outcomes", {"embedding": "outcomes"}),
        ours.shuffled(),
    ]


PUBLISHED = ("sparse", "shaping", "distance", "paradise", "preference")
PANELS = {
    "towninfo": Panel(
        "TownInfo, from logs", TOWN_INFO, "lspi", 81, (10, 25, 100, 400), _offline(*PUBLISHED)
    ),
    # `sparse` cannot judge the new dialogues that GP-SARSA practises on.
    "restaurants": Panel(
        "Restaurants, from logs",
        RESTAURANTS,
        "gp-sarsa",
        30,
        (10, 25, 100, 400),
        _offline(*PUBLISHED[1:]),
    ),
    "online": Panel(
        "Restaurants, on-line",
        RESTAURANTS,
        "gp-sarsa",
        30,
        (25, 100, 150),
        _online(),
        ONLINE_DIALOGUES,
    ),
}


@dataclass(frozen=True)
class Scores:
    """What a panel came to.

    Attributes:
        results: For each method's name and budget, every taste's result.
    """

    panel: Panel
    results: Mapping[tuple[str, int], list[Result]]

    def __call__(self, name: str, ratings: int = 0) -> Floats:
        """Each taste's score."""
        return column(self.results[name, ratings], "score")

    @property
    def control(self) -> str:
        return max(UNRATED, PRIORITY, key=lambda name: float(self(name).mean()))

    def among(self, wanted: Callable[[int], bool]) -> "Scores":
        """On these tastes alone."""
        cells = self.results.items()
        return Scores(self.panel, {k: [r for r in rs if wanted(r.run.seed)] for k, rs in cells})

    def gain(self, scores: Floats, baseline: Floats) -> Estimate:
        """A difference in score, as a difference in value. Too few tastes give no interval."""
        ratio = paired_ratio(scores - baseline, self(OWN) - self(self.control))
        return ratio if np.isfinite(ratio.low) else ratio._replace(low=np.nan, high=np.nan)

    def value(self, name: str, ratings: int) -> Estimate:
        return self.gain(self(name, ratings), self(self.control))

    def rows(self) -> list[Row]:
        return [
            {"reward": name, "ratings": ratings, "value": self.value(name, ratings)}
            | {key: float(column(results, key).mean()) for key in ("score", "success", "accuracy")}
            | {"asked": float(column(results, "ratings").mean())}
            for (name, ratings), results in self.results.items()
        ]


def measure(runner: Runner, panel: Panel, seeds: range) -> Scores:
    """Run every method of the panel, its controls and the true reward, on each seed's taste."""
    mean = mean_taste(make_env(panel.env, {}).get_wrapper_attr("world").task)
    runs = partial(
        panel.runs, order=best_order(runner, panel.env, **panel.env_settings, taste=mean)
    )
    return Scores(panel, run_cells(runner, map(runs, seeds[: panel.tastes]), _accuracy))


def _accuracy(trained: Trained) -> dict[str, float]:
    """The reward's correlation with the true score, on fresh dialogues of the trained policy."""
    run, history, model = trained.run, trained.history, trained.model
    seed = run.seed_for("test")
    if model is not None and model.env_reward == "replaced":
        corpus = collect(trained.make_env(_JUDGED), _JUDGED, seed, trained.agent)
        return _correlation(model.predict(corpus.visible().keep_ratings([])), corpus.ratings)
    plugin = reward_plugin(run.reward)
    if not isinstance(plugin, OnlineReward) or plugin.rates_every_dialogue or run.rated is None:
        return {"accuracy": np.nan}  # It makes no prediction.
    assert trained.paying is not None
    history.spend(run.rated - history.ratings_used)  # So that it is told no more ratings.
    paid = collect(trained.paying, _JUDGED, seed, trained.agent).ratings
    return _correlation(paid, history.scores[-_JUDGED:])


def _correlation(predicted: Array, scores: Array) -> dict[str, float]:
    varied = predicted.std() > 1e-9 and scores.std() > 1e-9
    return {"accuracy": float(np.corrcoef(predicted, scores)[0, 1]) if varied else 0.0}
