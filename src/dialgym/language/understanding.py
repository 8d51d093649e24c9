"""From what a caller typed, or a speech recogniser heard, to an N-best list of dialogue acts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice, product
from math import prod
from typing import NamedTuple, TypeAlias

from dialgym.domain import Act, Domain, Hypothesis
from dialgym.language.context import Context
from dialgym.language.lexicon import Lexicon
from dialgym.language.utterance import Utterance


class Reading(NamedTuple):
    """One entry of a speech recogniser's N-best list. Typed text is a list of one."""

    text: str
    confidence: float = 1.0


#: What may replace `Understanding`: it gets the readings and the system's last acts.
Understand: TypeAlias = Callable[[Sequence[Reading], Sequence[Act]], Sequence[Hypothesis]]

_MOST_HYPOTHESES = 5
_MOST_COMBINATIONS = 32


class Understanding:
    """Rule-based understanding for any domain, from its values, synonyms and slot names.

    Args:
        domain: Supplies the values and slots. Common English synonyms are built in.
    """

    def __init__(self, domain: Domain) -> None:
        self._lexicon = Lexicon(domain)

    def __call__(
        self, readings: str | Sequence[Reading], system: Sequence[Act] = ()
    ) -> tuple[Hypothesis, ...]:
        """The likeliest meanings, best first. One with no acts means "nothing understood".

        Args:
            readings: A text, or a recogniser's N-best list of (text, confidence).
            system: What the system has just said, which tells what "any" or "4" is about.
        """
        if isinstance(readings, str):
            readings = [Reading(readings)]
        context = Context(system, self._lexicon.informable, spoken=len(readings) > 1)
        total = max(1.0, sum(confidence for _, confidence in readings))
        weights: dict[frozenset[Act], float] = defaultdict(float)
        spoken: dict[frozenset[Act], tuple[Act, ...]] = {}
        for text, confidence in readings:
            choices = Utterance(text, self._lexicon, context).choices()
            for picks in islice(product(*choices), _MOST_COMBINATIONS):
                acts = tuple(dict.fromkeys(act for some, _ in picks for act in some))
                spoken.setdefault(frozenset(acts), acts)
                weights[frozenset(acts)] += confidence / total * prod(p for _, p in picks)
        best = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_HYPOTHESES]
        return tuple(Hypothesis(spoken[acts], min(weights[acts], 1.0)) for acts in best)
