"""From what a caller typed, or a speech recogniser heard, to an N-best list of dialogue acts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice, product
from math import prod
from typing import NamedTuple, TypeAlias

from dialgym.domain import Act, Domain, Hypothesis
from dialgym.language.clauses import Clause
from dialgym.language.context import Context
from dialgym.language.cue_acts import cue_act
from dialgym.language.lexicon import Lexicon
from dialgym.language.mentions import BOUNDS, TARGETS
from dialgym.language.message import Message
from dialgym.language.target_acts import UNKNOWN, target_acts, unknown_act, value_readings


class Reading(NamedTuple):
    """One entry of a speech recogniser's N-best list. Typed text is a list of one."""

    text: str
    confidence: float = 1.0


#: What may replace `Understanding`: it gets the readings and the system's last acts.
Understand: TypeAlias = Callable[[Sequence[Reading], Sequence[Act]], Sequence[Hypothesis]]

# What one mention may stand for: several acts at once, or none, with the probability of each.
_Choice: TypeAlias = list[tuple[tuple[Act, ...], float]]

_MOST_HYPOTHESES = 5
_MOST_COMBINATIONS = 32


class Understanding:
    """Rule-based understanding for any domain, from its values, synonyms and slot names.

    Args:
        domain: Supplies the values and slots. Common English synonyms are built in.
    """

    def __init__(self, domain: Domain) -> None:
        self._lexicon = Lexicon(domain)
        self._read = lru_cache(maxsize=1)(self._take_apart)  # `unused` asks for the same again.

    def __call__(
        self, readings: str | Sequence[Reading], system: Sequence[Act] = ()
    ) -> tuple[Hypothesis, ...]:
        """The likeliest meanings, best first. One with no acts means "nothing understood".

        Args:
            readings: A text, or a recogniser's N-best list of (text, confidence).
            system: What the system has just said, which tells what "any" or "4" is about.
        """
        readings = _as_list(readings)
        total = max(1.0, sum(confidence for _, confidence in readings))
        weights: dict[frozenset[Act], float] = defaultdict(float)
        spoken: dict[frozenset[Act], tuple[Act, ...]] = {}
        for text, confidence in readings:
            choices, _ = self._read(text, tuple(system), len(readings) > 1)
            for picks in islice(product(*choices), _MOST_COMBINATIONS):
                acts = tuple(dict.fromkeys(act for some, _ in picks for act in some))
                spoken.setdefault(frozenset(acts), acts)
                weights[frozenset(acts)] += confidence / total * prod(p for _, p in picks)
        best = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_HYPOTHESES]
        return tuple(Hypothesis(spoken[acts], min(weights[acts], 1.0)) for acts in best)

    def unused(
        self, readings: str | Sequence[Reading], system: Sequence[Act] = ()
    ) -> tuple[Act, ...]:
        """The typed words that mean nothing to it, for the reply to quote.

        They come as `unknown(=garden)` or `unknown(food=Martian)`. They are kept out of the
        hypotheses, which are stored and learnt from, and hold only what was understood.
        """
        readings = _as_list(readings)
        if len(readings) != 1:  # A recogniser's stray words are often its own.
            return ()
        return self._read(readings[0][0], tuple(system), False)[1]

    def _take_apart(
        self, text: str, system: tuple[Act, ...], spoken: bool
    ) -> tuple[list[_Choice], tuple[Act, ...]]:
        """What a text may mean, and the quotes of its unused words."""
        choices = _choices(Message(text, Context(self._lexicon, system, spoken)))
        leads = [choice[0][0][0] for choice in choices]
        meant = [one for one, act in zip(choices, leads, strict=True) if act.kind != "unknown"]
        return meant, tuple(dict.fromkeys(act for act in leads if act.kind == "unknown"))


def _as_list(readings: str | Sequence[Reading]) -> Sequence[Reading]:
    return [Reading(readings)] if isinstance(readings, str) else readings


def _choices(message: Message) -> list[_Choice]:
    if message.is_foreign:
        return [[((Act("foreign"),), 1.0)]]
    choices: list[_Choice] = []
    doubted: tuple[Act, ...] = ()
    for clause in message.clauses:
        for place, mention in enumerate(clause.mentions):
            silent = mention.kind == "idle" or mention.stance == "dropped"
            if silent or not (options := _options(message, clause, place)):
                continue
            if mention.stance == "doubt":
                doubted += options[0][0]
            else:
                rest = 1 - sum(probability for _, probability in options)
                choices.append([*options, ((), rest)] if rest > 1e-9 else options)
    if doubted:  # One question settles them all.
        choices.append([(doubted, 0.5), (tuple(act._replace(kind="deny") for act in doubted), 0.5)])
    if message.context.offered and _rejects_the_venue(message.context, choices):
        choices.append([((Act("reqalts"),), 1.0)])
    return choices


def _rejects_the_venue(context: Context, choices: list[_Choice]) -> bool:
    """Whoever refuses what a venue has, or may have, and names nothing else, wants another."""
    acts = [act for choice in choices for act in choice[0][0]]
    if any(act.kind == "inform" or act.kind in BOUNDS for act in acts):
        return False
    refusals = (act for act in acts if act.kind == "deny")
    return any(v in (context.values(slot, "inform") or [v]) for _, slot, v in refusals)


def _options(message: Message, clause: Clause, place: int) -> _Choice:
    mention = clause.mentions[place]
    if mention in message.rivals.values():
        return []
    if mention.kind == "value":
        rivals = filter(None, (mention, message.rivals.get(mention)))
        readings = [reading for rival in rivals for reading in value_readings(message, rival)]
        return [(acts, trust / len(readings)) for acts, trust in readings]
    if mention.kind in TARGETS:
        acts = tuple(target_acts(message, clause, place))
    else:
        read = unknown_act if mention.kind in UNKNOWN else cue_act
        acts = tuple(filter(None, [read(message, clause, place)]))
    return [(acts, mention.confidence)] if acts else []
