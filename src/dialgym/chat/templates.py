"""The sentence for an act: a domain's own template, or else the language's."""

import re
from functools import lru_cache
from itertools import product
from string import Formatter

from dialgym.domain import Act, Domain
from dialgym.domain.acts import DONT_CARE
from dialgym.errors import DialgymError, check_choice
from dialgym.language.english import cells, data
from dialgym.language.slots import entry, truths
from dialgym.tables.cells import fold, name_key

#: The language's templates, by key. The data file explains them.
TEMPLATES: dict[str, str] = data("replies")["templates"]
WORDS = data("replies")["words"]


class Templates:
    """Finds and fills the templates of one domain."""

    def __init__(self, domain: Domain) -> None:
        check_templates(domain)
        slots = (*domain.informable, *domain.requestable)
        usual_labels = data("replies")["labels"]
        self.labels = {
            slot.name: slot.label
            or usual_labels.get(name_key(slot.name), slot.name.replace("_", " ").lower())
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
            self._usual[_key("request", slot)] = switch
        self.find = lru_cache(maxsize=8192)(self._find)

    def fill(self, act: Act, **fields: str) -> str:
        known = {"label": self.labels.get(act.slot, act.slot), "value": self.spelt(act)}
        return self.find(*act).format(**self._nouns | known | fields)

    def spelt(self, act: Act) -> str:
        """An act's value as a person would write it: "Thai", where the table has "thai"."""
        if act.slot == "name":
            return _titled(act.value)
        return " ".join(self._spellings.get((act.slot, w), w) for w in act.value.split(" "))

    def has_own(self, kind: str, slot: str) -> bool:
        return any(key[0] == kind and key[1] in ("", name_key(slot)) for key in self._own)

    def _find(self, kind: str, slot: str, value: str) -> str:
        """The template, or "" if there is none."""
        values = dict.fromkeys((value, self.truths.get((slot, value), value)))
        keys = [_key(kind, s, v) for s in (slot, "*") for v in (*values, "")]
        tries = list(product((self._own, self._usual), keys))
        if value == DONT_CARE:  # No template for real values would suit it.
            tries.sort(key=lambda attempt: attempt[1][2] != DONT_CARE)
        return next((templates[key] for templates, key in tries if key in templates), "")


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
