"""The worst and the best dialogues of a corpus by a reward, as conversations."""

from itertools import zip_longest

import numpy as np

from dialgym.arrays import Bools, Floats
from dialgym.corpus import UNMAPPED, Corpus, Turn
from dialgym.experiments.fitting.reward_quality import sample_rated
from dialgym.experiments.reports.report import Exchange, Report, Transcript
from dialgym.rewards.model import RewardModel

_EXAMPLES, _LONGEST_LINE = 3, 300
# The tag `ending` of a chat that is under way, or whose caller or server went away.
_UNFINISHED = ("open", "vanished")


def add_examples(report: Report, model: RewardModel, corpus: Corpus) -> None:
    """The worst dialogues with the turn that cost most, and the best ones folded away."""
    unfinished = _unfinished(corpus)
    sample = sample_of(corpus.take(~unfinished))
    predictions, rewards = model.predict(sample), model.rewards(sample)
    order = np.argsort(predictions)[: np.count_nonzero(~np.isnan(predictions))]
    offsets = sample.require_steps().offsets

    def add(position: int, worst: bool) -> None:
        turns = _exchanges(
            sample, position, rewards[slice(*offsets[position : position + 2])], worst
        )
        rating = sample.ratings[position]
        rated = f"it was rated {rating:.3g}" if sample.rated[position] else "nobody rated it"
        caption = f"The reward predicts a rating of {predictions[position]:z.2f}, and {rated}."
        title = f"Dialogue {sample.ids[position]}"
        report.transcript(turns, caption, title=title, folded=not worst)

    report.heading("The worst dialogues", printed=False)
    words = "The reward ranks these lowest. In each, the turn that cost most is marked."
    if count := unfinished.sum():
        words += f" Unrated chats that had not ended, or were abandoned, are left out ({count:,})."
    report.text(words, printed=False)
    for position in order[:_EXAMPLES]:
        add(position, worst=True)
    report.heading("The best dialogues", printed=False)
    report.text("The reward ranks these highest. Open one to read it.", printed=False)
    for position in order[::-1][:_EXAMPLES]:
        add(position, worst=False)


def sample_of(corpus: Corpus) -> Corpus:
    """All of a corpus, unless it is very large."""
    return corpus.take(np.concatenate(sample_rated(corpus, np.random.default_rng(0))))


def _unfinished(corpus: Corpus) -> Bools:
    """Any reward takes these for failures, though nobody has said that they went badly."""
    return np.isin(corpus.tags.get("ending", ""), _UNFINISHED) & ~corpus.rated


def _exchanges(corpus: Corpus, position: int, rewards: Floats, mark: bool) -> Transcript:
    dialogue = corpus.dialogue(position)
    assert dialogue.steps is not None
    names = dialogue.steps.layout.actions
    actions = ["(no action)" if a == UNMAPPED else names[a] for a in dialogue.steps.actions]
    lines = [(s[:_LONGEST_LINE], u[:_LONGEST_LINE]) for s, u in map(Turn.lines, dialogue.turns)]
    # An opening greeting is no action, and a goodbye that a log leaves out is one.
    greets = len(lines) > 1 and {act.kind for act in dialogue.turns[0].system} <= {"hello"}
    turns = [Exchange(*lines.pop(0))] if greets else []
    for action, reward, line in zip_longest(actions, rewards, lines[: len(actions)]):
        system, user = line or (action, "")
        turns.append(Exchange(system, user, f"reward {reward:+z.2f}"))
    return Transcript(turns, greets + int(rewards.argmin()) if mark else None)
