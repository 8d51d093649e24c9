"""From the system's dialogue acts to sentences, through templates that a domain may replace."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from dialgym.chat.descriptions import Descriptions, by_slot, listed
from dialgym.chat.templates import Templates
from dialgym.domain import Act, Domain

#: What may replace `Generation`: it turns one system turn's acts into text.
Generate: TypeAlias = Callable[[Sequence[Act]], str]

_Turn: TypeAlias = dict[str, list[Act]]  # Its acts, by kind.

_PARTS_OF_OTHERS = ("inform", "avoid", "chosen", "still")
_EXAMPLES, _MOST_QUOTES = 4, 3


class Generation:
    """Template-based sentences for any domain.

    Beside the policy's own acts come the chat's remarks, such as `search(food=thai)` and
    `unused(=romantic)`. Each kind of act has the template of the same name.

    Args:
        domain: Its `templates`, and its slots' prompts and labels, come before the built-in ones.
    """

    def __init__(self, domain: Domain) -> None:
        self._templates = templates = Templates(domain)
        self._describe = Descriptions(domain, templates)
        self._stocked = {slot: _commonest(domain, slot) for slot in domain.informable_names}
        self._searchable = [templates.labels[slot] for slot in domain.informable_names]
        self._details = [templates.labels[slot.name] for slot in domain.requestable]
        self._text = lru_cache(maxsize=4096)(self._write)

    def __call__(self, acts: Sequence[Act]) -> str:
        """The system's turn in words."""
        return self._text(tuple(acts))

    def _write(self, acts: tuple[Act, ...]) -> str:
        turn: _Turn = {}
        for act in acts:
            turn.setdefault(act.kind, []).append(act)
        kinds = (kind for kind in turn if kind not in _PARTS_OF_OTHERS)
        sentences = (sentence for kind in kinds for sentence in self._sentences(kind, turn))
        return " ".join(filter(None, sentences)).replace(" .", ".")

    def _sentences(self, kind: str, turn: _Turn) -> Iterator[str]:
        group, fill, describe = turn[kind], self._templates.fill, self._describe
        first, values = group[0], [self._templates.spelt(act) for act in group]
        if kind == "offer":
            yield from self._offer(values[0], turn)
        elif kind == "canthelp":
            yield from self._failure(turn)
        elif kind == "unused":
            yield from self._unused(group)
        elif kind == "select":
            yield fill(first, first=describe.phrases([first]), second=describe.phrases(group[-1:]))
        elif kind in ("help", "menu"):
            labels = listed(self._details or self._searchable, "or")
            yield fill(first, labels=labels, searchable=listed(self._searchable, "or"))
        elif kind in ("which", "options"):
            yield fill(first if first.value else Act("which_of_many"), values=listed(values, "or"))
        elif kind == "request":
            yield (question := fill(first))
            lost = not turn.keys().isdisjoint(("repeat", "unused", "foreign"))
            if any(act.slot in self._stocked for act in turn.get("unused", ())) or (
                lost and len(turn.keys() - {"avoid"}) == 2
            ):
                yield self._examples(first.slot, turn, question)
        else:
            avoided = () if kind == "confirm" else turn.get("avoid", ())
            whole = describe.whole(group, avoided)
            yield fill(first, name=values[0], phrases=describe.phrases(group), description=whole)

    def _offer(self, name: str, turn: _Turn) -> Iterator[str]:
        """An offer describes the venue; an answer, which may be a lone fact, states it."""
        facts, fill, describe = turn.get("inform", []), self._templates.fill, self._describe
        described = [act for act in facts if act.slot in self._stocked]
        if len({act.slot for act in described}) < len(self._stocked):
            described = []
        if described or not facts:
            words = {
                "phrases": describe.phrases(described),
                "description": describe.whole(described),
            }
            kind = next(kind for kind in ("chosen", "still", "offer") if kind in turn)
            yield fill(Act(kind), name=name, **words)
        for slot in dict.fromkeys(act.slot for act in facts if act not in described):
            known = [act._replace(kind="answer") for act in facts if act.slot == slot and act.value]
            value = listed([self._templates.spelt(act) for act in known], "and")
            act = known[0] if known else Act("unknown", slot)
            words = {"phrases": describe.phrases(known), "description": describe.whole(known)}
            yield fill(act, name=name, value=value, **words)

    def _failure(self, turn: _Turn) -> Iterator[str]:
        wished, avoided = turn["canthelp"], turn.get("avoid", [])
        fill, describe = self._templates.fill, self._describe
        lacking = [
            slot
            for slot, values in by_slot(wished).items()
            if set(values).isdisjoint(self._stocked.get(slot, values))
            and not describe.is_bound(slot, values[0])
        ]
        slots = lacking or by_slot([*wished, *avoided])
        labels = listed([self._templates.labels.get(slot, slot) for slot in slots], "or")
        words = {
            "phrases": describe.phrases(wished),
            "description": describe.whole(wished, avoided),
        }
        key, is_own = "canthelp", self._templates.has_own("canthelp", "")
        if lacking and len(wished) > 1 and not is_own:
            key = "lacking"
            words["phrases"] = describe.phrases(act for act in wished if act.slot == lacking[0])
        yield fill(Act(key), labels=labels, **words)
        if not (is_own or "suggest" in turn or "bye" in turn):
            yield fill(Act("advice"), labels=labels)
        if len(lacking) == 1:
            yield self._examples(lacking[0], turn)

    def _unused(self, acts: list[Act]) -> Iterator[str]:
        fill = self._templates.fill
        for slot in dict.fromkeys(act.slot for act in acts):
            quotes = [fill(Act("quoted"), value=act.value) for act in acts if act.slot == slot]
            kind = (
                "unused_value" if slot in self._stocked else "unused_detail" if slot else "unused"
            )
            yield fill(
                Act(kind, slot),
                values=listed(quotes[:_MOST_QUOTES], "or"),
                searchable=listed(self._searchable, "and"),
            )

    def _examples(self, slot: str, turn: _Turn, question: str = "") -> str:
        refused = by_slot(turn.get("avoid", ())).get(slot, ())
        values = [value for value in self._stocked[slot] if value not in refused][:_EXAMPLES]
        if all(value in question or (slot, value) in self._templates.truths for value in values):
            return ""
        spelt = [self._templates.spelt(Act("", slot, value)) for value in values]
        return self._templates.fill(Act("examples", slot), values=listed(spelt, "or"))


def _commonest(domain: Domain, slot: str) -> list[str]:
    counts = Counter(value for venue in domain.venues for value in venue.get(slot, ()))
    return [value for value, _ in counts.most_common()]
