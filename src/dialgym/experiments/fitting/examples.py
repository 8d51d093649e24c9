"""The worst and the best dialogues of a corpus by a reward, as conversations."""

from collections.abc import Iterator
from itertools import islice, zip_longest

import numpy as np

from dialgym.arrays import Bools, Floats, Ints
from dialgym.corpus import UNMAPPED, Corpus, Dialogue, Turn
from dialgym.experiments.fitting.reward_quality import sample_rated
from dialgym.experiments.reports.report import Exchange, Report, Transcript, shortened
from dialgym.rewards.features.dialogue import fixed_sample
from dialgym.rewards.model import RewardModel
from dialgym.rewards.offline.bayesian import Bayesian

_WORST, _OTHERS, _BEST, _LEAST_HALF = 3, 2, 3, 20
_SAMPLED, _LONGEST_LINE = 2500, 400
_MOST_TRIED = 200  # In the search for dialogues that differ.
# The tag `ending` of a chat that is under way, or whose caller or server went away.
_UNFINISHED = ("open", "vanished")


def add_examples(report: Report, model: RewardModel, corpus: Corpus) -> None:
    """The worst dialogues with the turn at which each went wrong, and the best ones folded away."""
    drawn = sample_of(corpus)
    unfinished = _unfinished(drawn)
    sample = drawn.take(~unfinished)
    predictions = model.score(sample).predicted if model.calibration else model.predict(sample)
    order = np.argsort(predictions)[: np.count_nonzero(~np.isnan(predictions))]
    chances = is_yes_or_no(corpus) and model.calibration is not None

    def add(positions: Ints, count: int, worst: bool = True) -> None:
        for position in islice(_different(sample, positions), count):
            transcript = _transcript(model, sample.take([position]), chances)
            report.transcript(
                transcript if worst else transcript._replace(marked=None),
                _caption(model, predictions[position], sample.ratings[position], chances),
                title=f"Dialogue {sample.ids[position]}",
                folded=not worst,
            )

    report.heading("The worst dialogues", printed=False)
    among = f", in a sample of {len(drawn):,} dialogues" if len(drawn) < len(corpus) else ""
    words = (
        f"The reward ranks these lowest{among}. Under each turn is what it adds to the prediction, "
        "and the turn that costs most is marked."
    )
    if count := unfinished.sum():
        words += f" Unrated chats that had not ended, or were abandoned, are left out ({count:,})."
    report.text(words, printed=False)
    add(order, _WORST)
    # The very worst are often all short, or all long, and so show one kind of trouble only.
    lengths = np.diff((sample.turns or sample.require_steps()).offsets)
    longer = lengths[order] > np.median(lengths)
    for name, half in ("longer", longer), ("shorter", ~longer):
        if half.sum() >= _LEAST_HALF and not half[:_WORST].any():
            report.text(f"The next are the worst among the {name} dialogues.", printed=False)
            add(order[half], _OTHERS)
    report.heading("The best dialogues", printed=False)
    report.text("The reward ranks these highest. Open one to read it.", printed=False)
    add(order[::-1], _BEST, worst=False)


def sample_of(corpus: Corpus) -> Corpus:
    """All of a corpus or, of a very large one, the dialogues that a fit has read already."""
    rated, _ = sample_rated(corpus, np.random.default_rng(0))
    return corpus.take(np.union1d(rated, fixed_sample(len(corpus), _SAMPLED)))


def is_yes_or_no(corpus: Corpus) -> bool:
    """Whether every rating is 1 or 0, so that a mean is a share and is shown as a percentage."""
    return bool(np.isin(corpus.votes.values, (0, 1)).all())


def _unfinished(corpus: Corpus) -> Bools:
    """Any reward takes these for failures, though nobody has said that they went badly."""
    return np.isin(corpus.tags.get("ending", ""), _UNFINISHED) & ~corpus.rated


def _different(corpus: Corpus, positions: Ints) -> Iterator[int]:
    """Those that do not read just as an earlier one does."""
    seen = set()
    for position in positions[:_MOST_TRIED].tolist():
        if (lines := tuple(corpus.transcript(position))) not in seen:
            seen.add(lines)
            yield position


def _caption(model: RewardModel, predicted: float, rating: float, chances: bool) -> str:
    if chances:
        words = f"The reward gives it a {predicted:.0%} chance of a yes."
    elif model.calibration:
        words = f"The reward predicts a rating of {predicted:z.2f}."
    else:
        words = f"The reward pays it {predicted:z.2f} in all."
    if np.isnan(rating):
        return f"{words} Nobody rated it."
    given = {0.0: "no", 1.0: "yes"}.get(rating, f"{rating:.0%} yes") if chances else f"{rating:.3g}"
    return f"{words} It was rated {given}."


def _transcript(model: RewardModel, one: Corpus, chances: bool) -> Transcript:
    if isinstance(model, Bayesian) and model.reader:
        return _with_shares(one.dialogue(0), model.shares(one)[0], chances)
    return _with_rewards(one.dialogue(0), model.rewards(one))


def _lines(turn: Turn) -> tuple[str, str]:
    system, user = turn.lines()
    return shortened(system, _LONGEST_LINE), shortened(user, _LONGEST_LINE)


def _with_shares(dialogue: Dialogue, shares: Floats, chances: bool) -> Transcript:
    turns: list[Exchange] = []
    for (system, user), share in zip(map(_lines, dialogue.turns), shares, strict=True):
        note = f"{100 * share:+z.1f} points" if chances else f"{share:+z.2f} to the rating"
        turns.append(Exchange(system or ("(no reply)" if turns else ""), user, note))
    return Transcript(turns, int(shares.argmin()))


def _with_rewards(dialogue: Dialogue, rewards: Floats) -> Transcript:
    assert dialogue.steps is not None
    names = dialogue.steps.layout.actions
    actions = ["(no action)" if a == UNMAPPED else names[a] for a in dialogue.steps.actions]
    lines = list(map(_lines, dialogue.turns))
    # An opening greeting is no action, and a goodbye that a log leaves out is one.
    greets = len(lines) > 1 and {act.kind for act in dialogue.turns[0].system} <= {"hello"}
    turns = [Exchange(*lines.pop(0))] if greets else []
    for action, reward, line in zip_longest(actions, rewards, lines[: len(actions)]):
        system, user = line or (action, "")
        turns.append(Exchange(system, user, f"reward {reward:+z.2f}"))
    return Transcript(turns, greets + int(rewards.argmin()))
