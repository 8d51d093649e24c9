"""What goes with low ratings, in the words or the intents of the users and of the system."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dialgym.arrays import Bools, Floats, group_of_rows, offsets_of
from dialgym.corpus import Corpus
from dialgym.experiments.fitting.associations import evidence
from dialgym.experiments.fitting.examples import is_yes_or_no
from dialgym.experiments.fitting.folds import caller_numbers
from dialgym.experiments.fitting.patterns import (
    Pattern,
    habits,
    intents,
    like_messages,
    phrases,
    same_words,
)
from dialgym.experiments.reports.report import Report, shortened
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.statistics import ALPHA
from dialgym.rewards.features.acts import understood

#: Gives [messages, width], in which messages that mean alike lie together.
Vectors: TypeAlias = Callable[[list[str]], Floats]

_MOST_ROWS, _MOST_WITH_HINTS, _LONGEST_QUOTE = 6, 4, 80
_LEAST_RATED = 5
_LEAST_GAP, _LEAST_LEAN = 2.0, 1.0  # In standard errors: for a clear finding, and for a hint.
_ROUTINE = 0.7  # What is said in this share of the dialogues.
# A pattern says nothing new if this share of its turns hold one that is listed already.
_REDUNDANT = 0.5
# A pattern's share of the reward is shrunk as if it had so many average turns more.
_AVERAGE_TURNS = 20
_LEAST_COST = 0.25  # Of a hint, in standard deviations of the turns' shares.
_MEANINGS = {
    "clear": "“Clear” means that the gap is more than chance gives, even in so wide a search.",
    "a hint": "“A hint” is something that the reward counts against a dialogue: the ratings lean "
    "the same way, but do not prove it.",
}


class _Finding(NamedTuple):
    pattern: Pattern
    z: float
    clear: bool


def add_complaints(
    report: Report,
    corpus: Corpus,
    vectors: Vectors | None = None,
    shares: list[Floats] | None = None,
) -> None:
    """A table for each speaker. Ratings that are noise give it a clear row in 5% of corpora.

    Args:
        shares: Each turn's share of its dialogue's predicted rating, from a reward that has proved
            that it predicts ratings. What it counts against a dialogue is then listed as a hint.
    """
    turns = corpus.require_turns()
    system, user = turns.words()
    owners = group_of_rows(turns.offsets)
    follows = np.diff(owners, prepend=-1) == 0  # Whether a turn is not its dialogue's first.
    report.heading("What goes with low ratings", printed=False)
    report.fields["complaints"] = []
    for speaker, says, messages, acts, due in (
        ("user", "users say", user, understood(turns), np.roll(follows, -1)),
        ("system", "system says", system, turns.system, follows),
    ):
        if any(messages):
            idle = np.diff(acts.offsets) == 0  # To call a tool, or press a button, is to reply.
            families = [habits(messages, owners, due & idle), phrases(messages)]
            families += [like_messages(messages, vectors(messages))] if vectors else []
        elif len(acts.values):
            utterances = [turns.vocabulary.decode_all(acts[turn]) for turn in range(len(turns))]
            families = [intents(utterances, owners)]
        else:
            continue
        alpha = ALPHA / len(families)
        findings = [found for family in families for found in _weighed(corpus, [*family], alpha)]
        picked = _picked(findings, _hints(findings, shares) if shares else [], len(turns))
        rows = [_row(corpus, messages, finding) for finding in picked]
        report.fields["complaints"] += [{"speaker": speaker, **row} for row in rows]
        if rows:
            _add_table(report, f"complaints-{speaker}", says, rows, corpus)
        else:
            report.text(f"Nothing that the {says} goes with low ratings more than chance explains.")


def _add_table(report: Report, name: str, says: str, rows: list[Row], corpus: Corpus) -> None:
    mean, spec = ("share of yeses", ".0%") if is_yes_or_no(corpus) else ("mean rating", "z.2f")
    headings: dict[str, str | None] = {"example": "for example", "rating": mean, "rest": "the rest"}
    if corpus.rated.all():
        headings["rated"] = None
    if not any(row["example"] for row in rows):
        headings["example"] = None
    meanings = " ".join(dict.fromkeys(_MEANINGS[row["evidence"]] for row in rows))
    report.table(
        name,
        rows,
        f"How many of {len(corpus):,} dialogues have each, and their {mean} beside that of the "
        f"rest. {meanings}",
        dict.fromkeys(("rating", "rest"), spec),
        title=f"What the {says} in dialogues with low ratings",
        headings=headings,
    )


def _weighed(corpus: Corpus, patterns: list[Pattern], alpha: float) -> Iterator[_Finding]:
    """The patterns whose dialogues are rated lower than the rest, and how clearly so."""
    from scipy.sparse import csr_array

    if not patterns:
        return
    rated, offsets = np.flatnonzero(corpus.rated), corpus.require_turns().offsets
    sizes = np.array([len(pattern.turns) for pattern in patterns])
    owners = group_of_rows(offsets)
    places = group_of_rows(offsets_of(sizes)), owners[np.concatenate([p.turns for p in patterns])]
    counts = csr_array((np.ones(sizes.sum()), places), (len(patterns), len(corpus)))[:, rated]
    holders, ratings = np.diff(counts.indptr), corpus.ratings[rated]
    # Greetings and goodbyes come once however long a dialogue is, so they are not counted.
    said = np.maximum((holders < _ROUTINE * len(rated)) @ counts, 1)
    if patterns[0].kind == "habit":  # These are too few to measure how much is said.
        said = np.diff(offsets)[rated]
    tested = np.flatnonzero((holders >= _LEAST_RATED) & (holders < len(rated)))
    if not len(tested):
        return
    counts, holders = counts[tested], holders[tested]
    z, p = evidence(counts, said, ratings, caller_numbers(corpus.callers[rated]))
    # The gap that the table shows, between having it at all and not, in standard errors.
    errors = (ratings.std() + 1e-12) * np.sqrt(holders * (1 - holders / len(rated)))
    gaps = (counts > 0) @ (ratings.mean() - ratings) / errors
    clear = (p <= alpha) & (gaps > _LEAST_GAP)
    for k in np.flatnonzero((z > 0) & (gaps > _LEAST_LEAN)):
        yield _Finding(patterns[tested[k]], min(z[k], gaps[k]), bool(clear[k]))


def _hints(findings: list[_Finding], shares: list[Floats]) -> list[_Finding]:
    """What costs most by the reward. Single phrases are too many, and too alike, to list so."""
    # Held against its own dialogue's other turns, a turn is not blamed for the dialogue's length.
    credit = np.concatenate([own - own.mean() for own in shares])

    def cost(finding: _Finding) -> float:
        turns = finding.pattern.turns
        return float(-credit[turns].sum() / (len(turns) + _AVERAGE_TURNS))

    least = _LEAST_COST * credit.std()
    costly = [f for f in findings if f.pattern.kind != "phrase" and cost(f) > least]
    return sorted(costly, key=cost, reverse=True)


def _picked(findings: list[_Finding], hints: list[_Finding], turns: int) -> list[_Finding]:
    """The clearest, with the exact ones before groups, and then hints if there is room."""
    clear = [finding for finding in findings if finding.clear]
    clear.sort(key=lambda finding: (finding.pattern.kind == "group", -finding.z))
    picked: list[_Finding] = []
    covered = np.zeros(turns, np.bool_)
    for finding in chain(clear, hints):
        room = len(picked) < (_MOST_ROWS if finding.clear else _MOST_WITH_HINTS)
        if room and covered[finding.pattern.turns].mean() < _REDUNDANT:
            covered[finding.pattern.turns] = True
            picked.append(finding)
    return picked


def _row(corpus: Corpus, messages: list[str], finding: _Finding) -> Row:
    pattern, owners = finding.pattern, group_of_rows(corpus.require_turns().offsets)
    has = np.isin(np.arange(len(corpus)), owners[pattern.turns])
    low = corpus.ratings[owners[pattern.turns]] < np.nanmean(corpus.ratings)
    return _words(pattern, messages, low) | {
        "dialogues": int(has.sum()),
        "rated": int((has & corpus.rated).sum()),
        "rating": float(corpus.ratings[has & corpus.rated].mean()),
        "rest": float(corpus.ratings[~has & corpus.rated].mean()),
        "evidence": "clear" if finding.clear else "a hint",
    }


def _words(pattern: Pattern, messages: list[str], low: Bools) -> dict[str, Any]:
    """What is said, and a real message that adds to it: the commonest in the low-rated turns."""
    if pattern.kind in ("habit", "intent"):
        return {"says": pattern.words, "example": None}
    said = Counter(messages[turn] for turn in pattern.turns[low])
    whole = Counter({text: n for text, n in said.items() if same_words(text, pattern.words)})
    others = said - whole
    # A phrase that is mostly a message in itself is shown as it was typed.
    words = whole.most_common(1)[0][0] if whole.total() > others.total() else pattern.words
    alike = " and the like" if pattern.kind == "group" and others else ""
    example = _quoted(others.most_common(1)[0][0]) if others else None
    return {"says": _quoted(words) + alike, "example": example}


def _quoted(message: str) -> str:
    return f"“{shortened(' '.join(message.split()), _LONGEST_QUOTE)}”"
