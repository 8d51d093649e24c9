"""From the system's dialogue acts to sentences, through templates that a domain may replace."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import product
from string import Formatter
from typing import TypeAlias

from dialgym.domain import Act, Domain
from dialgym.domain.acts import DONT_CARE
from dialgym.errors import DialgymError, check_choice
from dialgym.tables.cells import fold, name_key

#: What may replace `Generation`: it turns one system turn's acts into text.
Generate: TypeAlias = Callable[[Sequence[Act]], str]

#: A key may be narrowed to a slot, a value or both: "with.area.centre", then "with.area", then
#: "with.*.centre", then "with" is tried. "with" is the phrase that follows the noun.
TEMPLATES = {
    "hello": "Hello! I can help you find {a_noun}. What are you looking for?",
    "repeat": "Sorry, I did not catch that.",
    "request": "Which {label} would you like?",
    "examples": "For example: {values}.",
    "confirm": "You are looking for {a_noun} {phrases}, is that right?",
    f"confirm.*.{DONT_CARE}": "You do not mind about the {label}, is that right?",
    "implicit_confirm": "All right, {a_noun} {phrases}.",
    "select": "Would you like {a_noun} {first}, or one {second}?",
    "offer": "How about {name}? It is {a_noun} {phrases}.",
    "answer": "The {label} of {name} is {value}.",
    "answer.*.yes": "Yes, {name} has {label}.",
    "answer.*.no": "No, {name} has no {label}.",
    "answer.stars": "The rating of {name} is {value} stars.",
    "answer.food": "The food at {name} is {value}.",
    "unknown": "Sorry, I do not know the {label} of {name}.",
    "canthelp": "I cannot find {a_noun} {phrases}. Try changing the {labels}.",
    "exhausted": "I know of no other {noun} like that.",
    "reqmore": "Can I help you with anything else?",
    "turn_limit": "Sorry, this chat has reached its limit of messages. Please start a new one.",
    "bye": "Thank you, and goodbye!",
    "with": "with {label} {value}",
    f"with.*.{DONT_CARE}": "with any {label}",
    "with.*.yes": "with {label}",
    "with.*.no": "without {label}",
    "with.food": "serving {value} food",
    "with.food.seafood": "serving seafood",
    "with.pricerange": "in the {value} price range",
    "with.stars": "with {value} stars",
    "with.type": "of the {value} type",
    "with.area.centre": "in the centre of town",
    **{
        f"with.area.{side}": "in the {value} part of town"
        for side in ("north", "south", "east", "west")
    },
    "request.area": "Which part of town would you like?",
    "request.food": "What kind of food would you like?",
    "request.stars": "How many stars would you like?",
}
_ANYWHERE = ("noun", "a_noun")
_FIELDS = {
    "request": ("label",),
    "examples": ("label", "values"),
    "confirm": ("label", "value", "phrases"),
    "implicit_confirm": ("label", "value", "phrases"),
    "select": ("label", "first", "second"),
    "offer": ("name", "phrases"),
    "answer": ("name", "label", "value"),
    "unknown": ("name", "label"),
    "canthelp": ("phrases", "labels"),
    "with": ("label", "value"),
}
_USUAL_LABELS = {"pricerange": "price range", "phone": "phone number", "addr": "address"}
_EXAMPLES = 4


class Generation:
    """Template-based sentences for any domain.

    Two acts may come before the policy's own: `repeat()` if nothing was understood, and
    `canthelp(name=X)` if the caller asked for another venue and X is offered again.

    Args:
        domain: Its `templates`, and its slots' prompts and labels, come before `TEMPLATES`.
    """

    def __init__(self, domain: Domain) -> None:
        slots = (*domain.informable, *domain.requestable)
        self._labels = {
            slot.name: slot.label
            or _USUAL_LABELS.get(name_key(slot.name), slot.name.replace("_", " ").lower())
            for slot in slots
        }
        self._examples = {slot.name: _commonest(domain, slot.name) for slot in domain.informable}
        article = "an" if domain.noun[:1].lower() in "aeiou" else "a"
        self._nouns = {"noun": domain.noun, "a_noun": f"{article} {domain.noun}"}
        self._own = {_key("request", s.name): _literal(s.prompt) for s in slots if s.prompt}
        check_templates(domain)
        self._own |= {_key(*key.split(".", 2)): text for key, text in domain.templates.items()}
        self._usual = {_key(*key.split(".")): text for key, text in TEMPLATES.items()}
        for slot in domain.informable:
            if {fold(value) for value in slot.values} <= {"yes", "no"}:
                self._usual[_key("request", slot.name)] = "Would you like {label}?"
        self._template = lru_cache(maxsize=8192)(self._find_template)

    def __call__(self, acts: Sequence[Act]) -> str:
        """The system's turn in words."""
        by_kind: dict[str, list[Act]] = {}
        for act in acts:
            by_kind.setdefault(act.kind, []).append(act)
        sentences = []
        for kind, group in by_kind.items():
            first = group[0]
            if kind == "offer":
                sentences += self._offer(first.value, by_kind.get("inform", []))
            elif kind == "canthelp":
                key = "exhausted" if first.slot == "name" else "canthelp"
                labels = _listed([self._labels.get(act.slot, "") for act in group], "or")
                sentences.append(self._fill(Act(key), phrases=self._phrases(group), labels=labels))
            elif kind == "select":
                one, other = (self._phrases([act]) for act in (first, group[-1]))
                sentences.append(self._fill(first, first=one, second=other))
            elif kind != "inform":
                sentences.append(self._fill(first, phrases=self._phrases(group)))
            if kind == "request" and "repeat" in by_kind:
                sentences.append(self._hint(first.slot, question=sentences[-1]))
        return " ".join(sentence for sentence in sentences if sentence).replace(" .", ".")

    def _hint(self, slot: str, question: str) -> str:
        examples = self._examples[slot]
        if all(value in question for value in examples):
            return ""
        return self._fill(Act("examples", slot), values=_listed(examples, "or"))

    def _offer(self, name: str, facts: list[Act]) -> list[str]:
        """An offer describes the venue; an answer, which may be a lone fact, states it."""
        described = [act for act in facts if act.slot in self._examples]
        if len(described) < len(self._examples):
            described = []
        sentences = []
        if described or not facts:
            sentences.append(self._fill(Act("offer"), name=name, phrases=self._phrases(described)))
        for act in _merged(act for act in facts if act not in described):
            sentences.append(
                self._fill(act._replace(kind="answer" if act.value else "unknown"), name=name)
            )
        return sentences

    def _phrases(self, acts: Iterable[Act]) -> str:
        known = _merged(act for act in acts if act.slot and act.value)
        return ", ".join(self._fill(act._replace(kind="with")) for act in known)

    def _fill(self, act: Act, **fields: str) -> str:
        label = self._labels.get(act.slot, act.slot)
        return self._template(*act).format(label=label, value=act.value, **self._nouns, **fields)

    def _find_template(self, kind: str, slot: str, value: str) -> str:
        keys = [_key(kind, slot, value), _key(kind, slot), _key(kind, "*", value), _key(kind)]
        tries = list(product((self._own, self._usual), keys))
        if value == DONT_CARE:  # No template for real values would suit it.
            tries.sort(key=lambda attempt: attempt[1][2] != DONT_CARE)
        return next(templates[key] for templates, key in tries if key in templates)


def _key(kind: str, slot: str = "*", value: str = "") -> tuple[str, str, str]:
    return kind, "" if slot == "*" else name_key(slot), fold(value)


def check_templates(domain: Domain) -> None:
    """Refuse a template with an unknown key, slot or field."""
    slots = [slot.name for slot in (*domain.informable, *domain.requestable)]
    for key, text in domain.templates.items():
        _check_template(key, text, slots)


def _check_template(key: str, text: str, slots: Iterable[str]) -> None:
    kind, *narrowing = key.split(".", 2)
    check_choice("template", kind, dict.fromkeys(key.split(".")[0] for key in TEMPLATES))
    if narrowing and narrowing[0] != "*":
        check_choice(f"slot in template {key!r}:", name_key(narrowing[0]), map(name_key, slots))
    try:
        parts = list(Formatter().parse(text))
    except ValueError as error:
        raise DialgymError(f"template {key!r}: {error}; write a brace twice to show it") from None
    for _, field, style, conversion in parts:
        if field is not None:
            written = (
                field + (f"!{conversion}" if conversion else "") + (f":{style}" if style else "")
            )
            allowed = (*_ANYWHERE, *_FIELDS.get(kind, ()))
            check_choice(f"field in template {key!r}:", written, allowed)


def _commonest(domain: Domain, slot: str) -> list[str]:
    counts = Counter(value for venue in domain.venues for value in venue.get(slot, ()))
    return [value for value, _ in counts.most_common(_EXAMPLES)]


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _merged(acts: Iterable[Act]) -> list[Act]:
    """One act for each slot, for a venue that is both Thai and Indian."""
    values: dict[tuple[str, str], list[str]] = {}
    for kind, slot, value in acts:
        values.setdefault((kind, slot), []).append(value)
    return [Act(*key, _listed(found, "and")) for key, found in values.items()]


def _listed(items: Sequence[str], conjunction: str) -> str:
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"
