"""What every reward that is fitted to a rated corpus has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import entry_points
from numbers import Real
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from dialgym.arrays import Array, Floats
from dialgym.corpus import Corpus, Layout, Steps, Transitions
from dialgym.corpus.chats.building import Chat
from dialgym.envs.logs import track_in_layout
from dialgym.errors import DialgymError
from dialgym.rewards.calibration import Calibration, Scores
from dialgym.rewards.payment import Kernel, settle
from dialgym.stored import Fields, Format, Stored
from dialgym.threads import one_thread

#: The default discount of rewards and agents alike. It is also that of stable-baselines3.
GAMMA = 0.99

Dialogues: TypeAlias = Corpus | Iterable[Chat]

#: The rewards that carry over to other slots, for a message.
BY_ROLE = "the reward bayesian or frugal"

_LEAST_SPREAD = 1e-15
_CLASSES: dict[str, type["RewardModel"]] = {}


def check_gamma(gamma: float) -> float:
    """Refuse a discount outside (0, 1]."""
    if not (isinstance(gamma, Real) and 0 < gamma <= 1):
        raise DialgymError(f"gamma must be above 0 and at most 1, not {gamma!r}")
    return float(gamma)


def check_kind(given: object, kind: type) -> None:
    """Refuse an argument of another class, such as a path given in place of what it holds."""
    if not isinstance(given, kind):
        found = f"a {type(given).__name__}"
        if isinstance(given, type):
            found = f"the class {given.__name__}"
        raise DialgymError(f"a {kind.__name__} is needed, not {found}")


class RewardModel(Stored, ABC):
    """A reward for every turn, whose discounted sum predicts the dialogue's rating.

    A subclass sets `name`, and writes `learn` and `turn_rewards`. `RewardModel.load` reads a saved
    model of any installed class.

    Args:
        gamma: The discount of the agent that will learn from this reward.

    Attributes:
        name: Stored in the model's file, so that `load` finds the class. Use the plugin's name.
            By default it is the class's.
        version: Of the subclass's `state`. After raising it, write `migrate`.
        stationary: Whether `turn_rewards` reads no more of the time than whether it is 0.
        reads_observations: Whether `turn_rewards` reads them at all.
        env_reward: Whether the environment's reward is "replaced", "kept" beside the model's, or
            "deferred" to the last transition. In a corpus, ratings stand in for it.
        masked_cap: The most that a masked action earns. A corpus shows none, so a model whose
            rewards may be positive for a turn that changes nothing should lower it.
        layout: That of the corpus it was fitted to; None before `fit`.
        calibration: Puts predictions on the ratings' scale, for `score`. `fit_reward` sets it.
        ratings_used: How many dialogues of that corpus were rated.
    """

    file_format = Format(
        "reward model",
        version=2,
        fields={
            "model": str,
            "version": int,
            "layout": Layout | None,
            "calibration": Calibration | None,
            "state": dict,
            "arrays": dict,
        },
        migrations={1: lambda fields: fields | {"calibration": None}},
        arrays="arrays",
    )
    name: ClassVar[str]
    version: ClassVar[int] = 1
    stationary: bool = False
    reads_observations: bool = True
    env_reward: Literal["replaced", "kept", "deferred"] = "replaced"
    masked_cap: float = math.inf
    calibration: Calibration | None = None
    ratings_used: int = 0

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        _CLASSES[cls.name] = cls

    def __init__(self, gamma: float = GAMMA) -> None:
        self.gamma = check_gamma(gamma)
        self.layout: Layout | None = None

    @abstractmethod
    def learn(self, corpus: Corpus) -> None:
        """Set the model's parameters. `fit` has checked the corpus, and set `layout`."""

    @abstractmethod
    def turn_rewards(self, transitions: Transitions) -> Floats:
        """The reward [n] for each of a batch of transitions. Actions may be `UNMAPPED`."""

    def kernel(self) -> Kernel | None:
        """`turn_rewards` as compiled code, for speed. A model need not have one.

        Wrappers pass over it in a subclass that overrides `turn_rewards` alone.
        """
        return None

    def run_kernel(self, transitions: Transitions) -> Floats:
        """The `turn_rewards` of a model that has a kernel."""
        layout, count, compiled = self.fitted_layout, len(transitions.actions), self.kernel()
        assert compiled
        seen = (count,) if layout.discrete else (count, len(layout.features))
        if [column.shape for column in transitions] != [seen, (count,), seen, (count,), (count,)]:
            shape = transitions.observations.shape
            raise DialgymError(f"this {self.name} reward was made for {layout}, not shape {shape}")
        layout.check_states(transitions.observations)
        layout.check_states(transitions.next_observations)
        return compiled.run(transitions)

    def opening_reward(self, observations: Array) -> Floats | float:
        """The part of the first reward that is paid for starting in these states, whatever is done.

        An agent that cannot see the time would take it for a reward for coming back to them.
        """
        return 0.0

    @one_thread()
    def fit(self, corpus: Corpus) -> Self:
        """Learn from a corpus in which some dialogues are rated."""
        check_kind(corpus, Corpus)
        layout = corpus.require_steps().layout
        self.check_ratings(corpus)
        previous, self.layout = self.layout, layout
        try:
            self.learn(corpus)
        except BaseException:
            self.layout = previous
            raise
        self.ratings_used, self.calibration = int(corpus.rated.sum()), None
        return self

    def check_ratings(self, corpus: Corpus) -> None:
        """Refuse ratings that this model cannot learn from."""
        if not corpus.rated.any():
            raise DialgymError(f"none of the corpus's {len(corpus):,} dialogues is rated")
        if not np.isfinite(corpus.votes.values).all():
            raise DialgymError("a rating is infinite: ratings must be finite numbers")
        if np.ptp(corpus.votes.values) < _LEAST_SPREAD:
            raise DialgymError(
                f"the ratings are all alike ({corpus.votes.values[0]:g}): there is nothing to "
                "learn from until some dialogues are rated better than others"
            )

    def check_fits(self, layout: Layout) -> None:
        """Refuse to run before `fit`, or on other observations or actions than were fitted."""
        self.fitted_layout.check_fits(layout, f"this {self.name} reward", BY_ROLE)

    def for_layout(self, layout: Layout) -> Self:
        """The reward that pays in an env of this layout, or an error that says why there is none.

        By default it is this one, if it fits. One that is stated by role gives a copy.
        """
        self.check_fits(layout)
        return self

    def start_from(self, earlier: "RewardModel") -> Self:
        """Make `fit` start from what another reward has learnt, if it can."""
        raise DialgymError(
            f"the {self.name} reward cannot go on from an earlier one: use {BY_ROLE}"
        )

    @property
    def fitted_layout(self) -> Layout:
        """`layout`, or an error before `fit`."""
        if self.layout is None:
            raise DialgymError(f"this {self.name} reward is not fitted: call fit(corpus) first")
        return self.layout

    def rewards(self, corpus: Corpus) -> Floats:
        """The reward of each of the corpus's transitions, as a wrapper would have paid it.

        It is NaN throughout a dialogue that is not rated, if the model needs the rating.
        """
        steps = corpus.require_steps()
        transitions, deferred = steps.transitions(), self.env_reward != "replaced"
        rewards = np.array(self.for_layout(steps.layout).turn_rewards(transitions), np.float64)
        # In place of the environment's own reward there is the rating, which comes at the end.
        ratings = np.repeat(corpus.ratings, steps.lengths)
        rule = float(self.masked_cap), False, deferred, self.gamma
        settle(*rule, _masked(steps), ratings, ratings, transitions.times, steps.last, rewards)
        rewards[np.isnan(ratings) & deferred] = np.nan
        return rewards

    def relabel(self, corpus: Corpus) -> Corpus:
        """The corpus for an agent to learn from, with this reward in `steps.rewards`.

        It leaves out the dialogues that the model cannot judge, and each `opening_reward`.
        """
        steps, rewards = corpus.require_steps(), self.rewards(corpus)
        rewards[steps.offsets[:-1]] -= self.opening_reward(steps.states[steps.state_offsets[:-1]])
        relabelled = replace(corpus, steps=replace(steps, rewards=rewards))
        judged = self.env_reward == "replaced" or corpus.rated.all()
        return relabelled if judged else relabelled.take(corpus.rated)

    def predict(self, corpus: Corpus) -> Floats:
        """Each dialogue's predicted rating: its discounted return under this reward."""
        return corpus.require_steps().returns(self.rewards(corpus), self.gamma)

    def judge(self, corpus: Corpus) -> Floats:
        """The best prediction of each rating from all that a corpus has: by default, `predict`.

        Logs that have no steps are tracked over the slots that the model was fitted to.
        """
        if corpus.steps is None:
            corpus = track_in_layout(corpus, self.fitted_layout)
        return self.predict(corpus)

    def score(self, dialogues: Dialogues) -> Scores:
        """Each dialogue's predicted rating or chance of success, on the ratings' own scale.

        Args:
            dialogues: A corpus, or a list in which each dialogue is a list of messages.
        """
        if self.calibration is None:
            raise DialgymError(
                f"this {self.name} reward has not been measured on held-out ratings, so it has no "
                "scale to score on: fit it anew with dialgym fit-reward"
            )
        corpus = as_corpus(dialogues)
        return self.calibration(self.judge(corpus) if len(corpus) else np.zeros(0))

    def state(self) -> dict[str, Any]:
        """What `save` stores: arrays, numbers and JSON values. By default, every attribute."""
        return {
            key: value for key, value in vars(self).items() if key not in ("layout", "calibration")
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave, in place of `__init__`. Tuples return as lists."""
        vars(self).update(state)

    def migrate(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        """The state of an earlier `version` as that of the next. `layout` is set already."""
        raise DialgymError(
            f"this {self.name} reward has format version {version}, which is too old"
        )

    def to_fields(self) -> Fields:
        self._try_out()
        state = self.state()
        numeric = (np.ndarray, np.generic, float)
        arrays = {key: np.asarray(v) for key, v in state.items() if isinstance(v, numeric)}
        return {
            "model": self.name,
            "version": self.version,
            "layout": self.layout,
            "calibration": self.calibration,
            "state": {key: value for key, value in state.items() if key not in arrays},
            "arrays": arrays,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        found, version = _class_named(fields["model"]), fields["version"]
        if not issubclass(found, cls):
            raise DialgymError(f"this is a {found.__name__}, not a {cls.__name__}")
        if version > found.version:
            raise DialgymError(
                f"this {found.name} reward has format version {version}, but version "
                f"{found.version} is the latest that is installed: upgrade dialgym or its plugin"
            )
        model = found.__new__(found)
        model.layout, model.calibration = fields["layout"], fields["calibration"]
        numbers = {key: v if v.ndim else v.item() for key, v in fields["arrays"].items()}
        state = fields["state"] | numbers
        for earlier in range(version, found.version):
            state = model.migrate(earlier, state)
        model.restore(state)
        check_gamma(model.gamma)
        model._try_out()
        return model

    def _try_out(self) -> None:
        """Pay for one blank transition, which fails on a model that is unfitted or damaged."""
        layout = self.layout or Layout(("",), ("",))
        self.check_fits(layout)
        zero, blank = np.zeros(1, np.int64), layout.blank_observations()
        self.turn_rewards(Transitions(blank, zero, blank, zero, np.ones(1, np.bool_)))


def as_corpus(dialogues: Dialogues) -> Corpus:
    return dialogues if isinstance(dialogues, Corpus) else Corpus.from_messages(dialogues)


def take_transitions(transitions: Transitions, rows: Array) -> Transitions:
    """The chosen rows of a batch."""
    return Transitions._make(column[rows] for column in transitions)


def _masked(steps: Steps) -> Array:
    return (steps.actions >= 0) & ~steps.masks[steps.state_rows, steps.actions]


def _class_named(name: str) -> type[RewardModel]:
    if name not in _CLASSES:
        # Only an installed plugin is imported, and never a module that the file names.
        for plugin in entry_points(group="dialgym.rewards"):
            if name in (plugin.name, plugin.attr):
                plugin.load()
    if name not in _CLASSES:
        raise DialgymError(f"this is a {name!r} reward, whose plugin is not installed")
    return _CLASSES[name]
