"""The default reward, and its control: the same reward before it has read any rating."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from dialgym.arrays import Floats
from dialgym.corpus import Corpus, Layout
from dialgym.errors import DialgymError, check_choice
from dialgym.files import PathLike
from dialgym.rewards.calibration import Calibration
from dialgym.rewards.features.transcripts import TranscriptFeatures
from dialgym.rewards.inference.ratings import Belief, Scale, learn_ratings, number_raters
from dialgym.rewards.inference.regression import Posterior
from dialgym.rewards.model import GAMMA, Dialogues, RewardModel, as_corpus, check_kind
from dialgym.rewards.offline.design import Design
from dialgym.rewards.offline.reader import Reader
from dialgym.rewards.offline.roles import RoleReward
from dialgym.rewards.text.choice import AUTO, full_name
from dialgym.threads import one_thread


class Bayesian(RoleReward):
    """Learns from a few ratings how much the rater minds each of a dialogue's outcomes.

    A rating is modelled as level + bias + s·Σ_k w_k·o_k + Σ_j u_j·g_j + noise. The outcomes o,
    such as success and wrong offers, are known without ratings. Their weights w have known signs,
    and s is the rater's unit. The generic terms g catch whatever else matters, and their weights u
    are heavily shrunk until the ratings insist. Each named rater has a bias.

    Logs of any bot have no steps, and so no outcomes. There the same regression weighs what the
    acts and the text show. Such a reward can `score` dialogues, but cannot pay in an environment.

    Args:
        gamma: The agent's discount.
        scale: "numeric"; "ordinal", which trusts only the order of the ratings and covers yes/no
            too; or "auto", which is ordinal for whole numbers within 10 of each other, and for any
            two values.
        outcomes: False leaves only the generic terms, as a corpus of another kind has anyway.
        encoder: For text: "english", "multilingual", or a model's name on the Hugging Face Hub or
            its folder. "auto" picks by the language, and None reads no text.
    """

    name = "bayesian"
    version = 3
    _start: RoleReward | None = None

    def __init__(
        self,
        gamma: float = GAMMA,
        scale: Scale = "auto",
        *,
        outcomes: bool = True,
        encoder: PathLike | None = AUTO,
    ) -> None:
        super().__init__(gamma, outcomes)
        check_choice("scale", scale, ("auto", "numeric", "ordinal"))
        self.scale, self.encoder = scale, None if encoder is None else str(encoder)
        self.reader: Reader | None = None

    def start_from(self, earlier: RewardModel) -> Self:
        """Take what a fitted `bayesian` reward has learnt, on any slots, as the prior of `fit`.

        The new ratings may be on another scale. They should not include the earlier ones.
        """
        self._start = RoleReward.as_start(earlier)
        return self

    def fit(self, corpus: Corpus) -> Self:
        """Learn from the corpus's steps or, if it has none, from its acts and text."""
        check_kind(corpus, Corpus)
        if corpus.steps is not None or self._start:
            super().fit(corpus).reader = None
        else:
            self.read(corpus).layout = None
        return self

    @one_thread()
    def read(self, corpus: Corpus, features: TranscriptFeatures | None = None) -> Self:
        """Learn to `score` from acts and text, and leave what is paid for steps as it is."""
        self.check_ratings(corpus)
        features = features or TranscriptFeatures.of(corpus, self.encoder)
        self.reader, _, held_out = Reader.learn(features, corpus, self.scale)
        votes, places = corpus.votes, np.cumsum(corpus.rated) - 1
        self.calibration = Calibration.of(held_out[places[votes.dialogues]], votes.values)
        self.ratings_used = int(corpus.rated.sum())
        return self

    def move_encoder(self, encoder: PathLike) -> None:
        """Load the encoder that it was fitted with from another folder, or by another name."""
        if self.reader and (text := self.reader.features.text):
            features = replace(
                self.reader.features, text=replace(text, encoder=full_name(str(encoder)))
            )
            self.reader = replace(self.reader, features=features)

    @property
    def fitted_layout(self) -> Layout:
        if self.layout is None and self.reader:
            raise DialgymError(
                "this reward was fitted to logs that have no slots to track, so it can score "
                "dialogues (dialgym score), but cannot pay for an environment's steps"
            )
        return super().fitted_layout

    def predict(self, corpus: Corpus) -> Floats:
        """Each dialogue's predicted rating: from its steps, if the model was fitted to any."""
        if self.layout is None and self.reader:
            return self.score(corpus).predicted
        return super().predict(corpus)

    def judge(self, corpus: Corpus) -> Floats:
        return self.reader.predict(corpus) if self.reader else super().judge(corpus)

    def shares(self, dialogues: Dialogues) -> list[Floats]:
        """For each dialogue, what each turn adds to its predicted rating.

        They sum to the prediction less `typical`. In a turn the system speaks, then the user.
        """
        reader, calibration = self._reading()
        if not len(corpus := as_corpus(dialogues)):
            return []
        offsets, shares = corpus.require_turns().offsets, reader.shares(corpus)
        gaps = np.add.reduceat(shares, offsets[:-1])
        gaps[gaps == 0] = 1e-9
        stretches = (calibration(reader.level + gaps).predicted - self.typical) / gaps
        return np.split(shares * np.repeat(stretches, np.diff(offsets)), offsets[1:-1])

    @property
    def typical(self) -> float:
        """What `score` predicts for a typical dialogue."""
        reader, calibration = self._reading()
        return float(calibration(np.array(reader.level)).predicted)

    def state(self) -> dict[str, Any]:
        state = super().state() | {"reader": self.reader and self.reader.state()}
        state.pop("_start", None)
        return state

    def migrate(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        """Version 2 read no transcripts."""
        if version == 2:
            return state | {"encoder": AUTO, "reader": None}
        return super().migrate(version, state)

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state | {"reader": state["reader"] and Reader.restored(state["reader"])})

    def _try_out(self) -> None:
        if self.layout is not None or self.reader is None:
            super()._try_out()

    def _reading(self) -> tuple[Reader, Calibration]:
        if self.reader is None or self.calibration is None:
            raise DialgymError(
                "this reward has read no transcripts: for what it pays each step, call rewards"
            )
        return self.reader, self.calibration

    def design(self, corpus: Corpus) -> Design:
        design = Design.of(corpus, self.forms, self.known_outcomes(corpus.require_steps().layout))
        return self._start.inform(design) if self._start else design

    def infer(self, corpus: Corpus, design: Design) -> Belief:
        votes = corpus.votes
        rows, raters = design.rows(corpus, votes.dialogues), number_raters(votes.raters)
        doubts = design.doubts(rows)
        return learn_ratings(rows, votes.values, raters, design.prior, self.scale, doubts)


class Unrated(RoleReward):
    """The control that reads no rating: `Bayesian`'s outcomes, at their usual weights.

    Those were tuned to train the best policy for all tuning tastes at once. On a corpus that has
    no outcomes, it only charges for each turn.
    """

    name = "unrated"
    forms = ()

    def __init__(self, gamma: float = GAMMA) -> None:
        super().__init__(gamma, outcomes=True)

    def fit(self, corpus: Corpus) -> Self:
        super().fit(corpus).ratings_used = 0
        return self

    def check_ratings(self, corpus: Corpus) -> None:
        """It needs none."""

    def infer(self, corpus: Corpus, design: Design) -> Belief:
        usual, (centres, scales) = design.features.usual, design.scaling
        root = 1e-6 * np.eye(len(usual))
        return Belief(
            Posterior(usual * scales, root, 1.0, np.zeros(0)), 1.0, float(usual @ centres)
        )
