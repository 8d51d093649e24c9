"""The sentence for an act: a domain's own template, or else the language's."""

import re
from functools import lru_cache
from itertools import product
from string import Formatter

from dialgym.domain import Act, Domain, Slot
from dialgym.domain.acts import DONT_CARE
from dialgym.domain.measures import unit_of
from dialgym.domain.notation import DAY, write_figure, write_time
from dialgym.domain.quantities import TIME, amount_of, parts_of
from dialgym.errors import DialgymError, check_choice
from dialgym.language.english import cells, data
from dialgym.language.slots import concept, entry, plain_name, scale_of, truths, unit_in_name
from dialgym.tables.cells import fold, name_key

#: The language's templates, by key. The data file explains them.
TEMPLATES: dict[str, str] = data("replies")["templates"]
WORDS = data("replies")["words"]
#: What a journey's slots are, in the order in which they are said.
PLACES_AND_DAY = ("departure", "destination", "day")
JOURNEY = (*PLACES_AND_DAY, "leaves", "arrives")
_AMOUNTS = ("duration", "weight", "memory", "storage")


class Templates:
    """Finds and fills the templates of one domain."""

    def __init__(self, domain: Domain) -> None:
        check_templates(domain)
        slots = (*domain.informable, *domain.requestable)
        usual_labels = data("replies")["labels"]
        #: The name under which the language has each slot's templates.
        self.roles = {slot.name: _role(slot) for slot in slots[::-1]}
        self._scales = {s.name: (scale_of(s), unit_in_name(s)) for s in domain.informable}
        self.labels = {
            slot.name: slot.label
            or usual_labels.get(self.roles[slot.name], plain_name(slot).replace("_", " ").lower())
            for slot in slots
        }
        self._nouns = {"noun": domain.noun, "a_noun": with_article(domain.noun)}
        self._own = {_key("request", s.name): _literal(s.prompt) for s in slots if s.prompt}
        self._own |= {_key(*key.split(".", 2)): text for key, text in domain.templates.items()}
        self._usual = {_key(*key.split(".")): text for key, text in TEMPLATES.items()}
        self._spellings = {
            (slot.name, word.lower()): word
            for slot in domain.informable
            for value in entry("other_values", slot)
            for word in value.split()
        }
        #: "yes" or "no", for each value of a slot that is either so or not.
        self.truths = {(s.name, v): truth for s in slots for truth, v in truths(s).items()}
        for slot, _ in self.truths:
            switch = self._own.get(_key("request_switch"), TEMPLATES["request_switch"])
            self._usual[_key("request", self.roles[slot])] = switch
        self.find = lru_cache(maxsize=8192)(self._find)

    def fill(self, act: Act, **fields: str) -> str:
        known = {"label": self.labels.get(act.slot, act.slot), "value": self.spelt(act)}
        return self.find(*act).format(**self._nouns | known | fields)

    def spelt(self, act: Act) -> str:
        """An act's value as a person would write it: "Thai", where the table has "thai"."""
        if act.slot == "name" or self.roles.get(act.slot) in PLACES_AND_DAY:
            return _titled(act.value)
        scale, unit = self._scales.get(act.slot, ("", ""))
        if scale and act.value and act.kind != "unused":
            return _spelt_amounts(act, scale, unit)
        return " ".join(self._spellings.get((act.slot, w), w) for w in act.value.split(" "))

    def has_own(self, kind: str, slot: str) -> bool:
        return any(key[0] == kind and key[1] in ("", name_key(slot)) for key in self._own)

    def _find(self, kind: str, slot: str, value: str) -> str:
        """The template, or "" if there is none."""
        values = dict.fromkeys((value, self.truths.get((slot, value), value)))
        tries = [
            (templates, _key(kind, s, v))
            for templates, name in ((self._own, slot), (self._usual, self.roles.get(slot, slot)))
            for s, v in product((name, "*"), (*values, ""))
        ]
        if value == DONT_CARE:  # No template for real values would suit it.
            tries.sort(key=lambda attempt: attempt[1][2] != DONT_CARE)
        return next((templates[key] for templates, key in tries if key in templates), "")


def _role(slot: Slot) -> str:
    """What the slot is, if the language has sentences that suit its values; or else its name."""
    meant, scale, name = concept(slot), scale_of(slot), name_key(slot.name)
    if meant == "price range" and scale:
        return "cost"
    is_measured = meant in _AMOUNTS and scale and (unit_of(slot.values) or unit_in_name(slot))
    is_journey = meant in (JOURNEY if scale == TIME else PLACES_AND_DAY) and slot.values
    if is_measured or is_journey:
        return meant
    return f"other {name}" if name in (*JOURNEY, *_AMOUNTS, "cost") else name


def _spelt_amounts(act: Act, scale: str, unit: str) -> str:
    """An amount, or its bounds. A time that follows a verb has its "at"."""
    parts = []
    for relation, value in parts_of(act.value):
        if (amount := amount_of(scale, value)) is None:
            return act.value
        if scale == TIME:
            value = WORDS["midnight"] if amount == DAY else write_time(amount % DAY)
        elif value[0].isdigit() and value[-1].isdigit():
            value = write_figure(value, unit)
        parts.append((relation, value))
    parts.sort(key=lambda part: part[0] not in ("after", "over", "at least"))
    if [relation for relation, _ in parts] == ["at least", "at most"]:
        (_, low), (_, high) = parts
        return low if low == high else str(WORDS["between"].format(low, high))
    said = WORDS["of_time"] if scale == TIME and (act.kind == "with" or parts[0][0]) else {}
    return f" {WORDS['and']} ".join(f"{said.get(word, word)} {v}".strip() for word, v in parts)


def _titled(name: str) -> str:
    if not name.islower():
        return name
    first, *rest = name.split(" ")
    return " ".join(
        [first.capitalize(), *(w if w in WORDS["small"] else w.capitalize() for w in rest)]
    )


def with_article(phrase: str) -> str:
    return f"{WORDS['articles'][bool(re.match(WORDS['vowel_sound'], phrase.lower()))]} {phrase}"


def check_templates(domain: Domain) -> None:
    """Refuse a template with an unknown key, slot or field."""
    slots = [name_key(slot.name) for slot in (*domain.informable, *domain.requestable)]
    for key, text in domain.templates.items():
        _check_template(key, text, slots)


def _check_template(key: str, text: str, slots: list[str]) -> None:
    kind, *narrowing = key.split(".", 2)
    check_choice("template", kind, dict.fromkeys(key.split(".")[0] for key in TEMPLATES))
    if narrowing and narrowing[0] != "*":
        check_choice(f"slot in template {key!r}:", name_key(narrowing[0]), slots)
    try:
        parts = list(Formatter().parse(text))
    except ValueError as error:
        raise DialgymError(f"template {key!r}: {error}; write a brace twice to show it") from None
    allowed = ["noun", "a_noun", *filter(None, cells(data("replies")["fields"].get(kind, "")))]
    for _, field, style, conversion in parts:
        if field is not None:
            written = (
                field + (f"!{conversion}" if conversion else "") + (f":{style}" if style else "")
            )
            check_choice(f"field in template {key!r}:", written, allowed)


def _key(kind: str, slot: str = "*", value: str = "") -> tuple[str, str, str]:
    return kind, "" if slot == "*" else name_key(slot), fold(value)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
