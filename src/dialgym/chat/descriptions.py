"""Noun phrases for a venue or a search: "a cheap 4-star guesthouse in the north, with parking"."""

from collections.abc import Iterable, Sequence

from dialgym.chat.templates import (
    JOURNEY,
    PLACES_AND_DAY,
    TEMPLATES,
    WORDS,
    Templates,
    with_article,
)
from dialgym.domain import Act, Domain
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.quantities import parts_of
from dialgym.language.slots import ranks, scale_of
from dialgym.tables.cells import fold, name_key

_ADJECTIVES = [key.split(".")[1] for key in TEMPLATES if key.startswith("adjective.")]
_LONGEST_LIST = 4


class Descriptions:
    """Several values of one slot are choices, joined by "or"."""

    def __init__(self, domain: Domain, templates: Templates) -> None:
        self._templates, self._noun = templates, domain.noun
        self._ordered = {slot.name for slot in domain.informable if ranks(slot)}
        self._scaled = {slot.name for slot in domain.informable if scale_of(slot)}
        # A slot such as type, one of whose values is the domain's noun, supplies the noun.
        self._kinds = {
            s.name for s in domain.informable if fold(domain.noun) in map(fold, s.values)
        }
        own = [s for s in domain.informable_names if templates.has_own("adjective", s)]
        usual = [
            slot.name
            for key in _ADJECTIVES
            for slot in domain.informable
            if name_key(slot.name) == key and not templates.has_own("with", slot.name)
        ]
        self._adjectives = [
            slot for slot in dict.fromkeys(usual + own) if templates.find("adjective", slot, "")
        ]

    def whole(self, acts: Iterable[Act], avoided: Iterable[Act] = ()) -> str:
        values = by_slot(acts)
        before = [
            self._choices("adjective", slot, values.pop(slot))
            for slot in self._adjectives
            if DONT_CARE not in values.get(slot, [DONT_CARE])
            and not self.is_bound(slot, values[slot][0])
        ]
        kinds = [
            values.pop(slot) for slot in self._kinds if values.get(slot, [DONT_CARE]) != [DONT_CARE]
        ]
        noun = listed(kinds[0], "or") if kinds else self._noun
        rest = [Act("", slot, value) for slot in values for value in values[slot]]
        wished = {act.slot for act in acts}
        refused = [self._alone(act) for act in avoided if act.slot not in wished]
        refused.sort(key=lambda phrase: " " in phrase)
        phrases = self.phrases(rest)
        parts = [
            with_article(" ".join([*before, noun])),
            phrases + "," * bool(refused and "," in phrases),
        ]
        if refused:
            key = "avoid_several" if len(refused) > 1 else "avoid"
            parts.append(self._templates.fill(Act(key), values=f" {WORDS['nor']} ".join(refused)))
        return " ".join(filter(None, parts))

    def phrases(self, acts: Iterable[Act]) -> str:
        """What follows the noun. Things that a venue has, or lacks, share one phrase."""
        templates, phrases, journey = self._templates, [], {}
        switches: dict[str, list[Act]] = {"yes": [], "no": []}
        for slot, values in by_slot(acts).items():
            truth = templates.truths.get((slot, values[0]))
            if truth and not templates.has_own("with", slot):
                switches[truth].append(Act("with", slot, values[0]))
            elif (role := templates.roles.get(slot, "")) in JOURNEY and role not in journey:
                journey[role] = self._choices("with", slot, values)
            else:
                phrases.append(self._choices("with", slot, values))
        shared = [
            templates.fill(group[0], label=listed([templates.labels[a.slot] for a in group], joint))
            for group, joint in zip(switches.values(), ("and", "or"), strict=True)
            if group
        ]
        route = " ".join(journey.pop(role) for role in PLACES_AND_DAY if role in journey)
        times = f" {WORDS['and']} ".join(journey[role] for role in JOURNEY if role in journey)
        return ", ".join(filter(None, [route, times, *phrases, f" {WORDS['but']} ".join(shared)]))

    def is_bound(self, slot: str, value: str) -> bool:
        return slot in self._scaled and bool(parts_of(value)[0][0])

    def _choices(self, kind: str, slot: str, values: Sequence[str]) -> str:
        if slot in self._ordered and len(values) > _LONGEST_LIST:
            values = [WORDS["range"].format(values[0], values[-1])]
        acts = [Act(kind, slot, value) for value in values]
        if kind == "with" and len({self._templates.find(*act) for act in acts}) == 1:
            spelt = listed([self._templates.spelt(act) for act in acts], "or")
            return self._templates.fill(acts[0], value=spelt)
        return listed([self._templates.fill(act) for act in acts], "or")

    def _alone(self, act: Act) -> str:
        """One value, to follow "is not"."""
        if act.slot in self._kinds:
            return with_article(act.value)
        kind = "adjective" if act.slot in self._adjectives else "with"
        return self._templates.fill(act._replace(kind=kind))


def by_slot(acts: Iterable[Act]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for _, slot, value in acts:
        if slot and value:
            values.setdefault(slot, []).append(value)
    return values


def listed(items: Sequence[str], conjunction: str) -> str:
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {WORDS[conjunction]} {items[-1]}"
