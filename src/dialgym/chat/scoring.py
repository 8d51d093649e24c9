"""How well text is understood, measured on a corpus that has words and true acts."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from dialgym.corpus import Corpus, Turn
from dialgym.domain import Domain, Hypothesis, Slot
from dialgym.domain.acts import DONT_CARE
from dialgym.language.understanding import Reading, Understand


def spoken_domain(corpus: Corpus) -> Domain:
    """The slots and values in a corpus's true acts, and the names of the venues offered."""
    turns = corpus.require_turns()
    said, offered = (
        turns.vocabulary.decode_all(np.unique(acts.values)) for acts in (turns.said, turns.system)
    )
    values: dict[str, list[str]] = defaultdict(list)
    for kind, slot, value in said:
        if kind == "inform" and slot not in ("", "name") and value != DONT_CARE:
            values[slot].append(value)
    asked_for = {act.slot for act in said if act.kind == "request"} - {*values, "name"}
    return Domain(
        "venue",
        tuple(Slot(name, tuple(sorted(found))) for name, found in values.items()),
        tuple(map(Slot, sorted(asked_for))),
        tuple({"name": (act.value,)} for act in offered if act.kind == "offer"),
    )


def score_understanding(understand: Understand, corpus: Corpus) -> dict[str, float]:
    """The best hypothesis's F1 over (act, slot, value), for each kind of input.

    "transcript" is the true words, "top" the recogniser's best guess and "n_best" its whole list,
    whose scores are log probabilities, as in DSTC2. "logged" is what the logged system understood.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for number in range(len(corpus)):
        for turn in corpus.dialogue(number).turns:
            if turn.said is not None:
                for name, n_best in _hypotheses(understand, turn).items():
                    found, true = set(n_best[0].acts if n_best else ()), set(turn.said)
                    counts[name].update(right=len(found & true), all=len(found) + len(true))
    return {name: 2 * count["right"] / max(count["all"], 1) for name, count in counts.items()}


def _hypotheses(understand: Understand, turn: Turn) -> dict[str, Sequence[Hypothesis]]:
    texts, scores = zip(*turn.recognised or [(turn.user_text, 0.0)], strict=True)
    inputs = {
        "transcript": [Reading(turn.transcript)],
        "top": [Reading(texts[0])],
        "n_best": list(map(Reading, texts, softmax(scores).tolist())),
    }
    understood = {name: understand(readings, turn.system) for name, readings in inputs.items()}
    return understood | {"logged": turn.heard}
