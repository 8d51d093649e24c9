"""The tools of a text environment: their schemas, and what each call finds or says."""

from collections.abc import Iterable, Mapping
from typing import Any

from dialgym.domain import Act, Domain, Slot
from dialgym.domain.acts import DONT_CARE
from dialgym.envs.text.calls import FORM, Call, CallError, as_json
from dialgym.envs.text.listings import Listings
from dialgym.envs.text.spellings import is_true
from dialgym.errors import DialgymError, a_few
from dialgym.tables.cells import name_key
from dialgym.tracking.tracker import MAX_REQUESTS

SEARCH, SKIP = "search", "skip"
INSTRUCTION = (
    "{}, answer their questions, and say bye when they do. Take few turns, and state only what a "
    "search showed. Reply with one tool call, as {}."
)
FALSE_FACT, NO_SUCH_VENUE = "stated a false fact", "offered a venue that does not exist"

TEXT = {"type": "string"}
_MOST_LISTED, _LONGEST_QUOTE = 60, 40


class Tools:
    """Carries out the calls of one dialogue at a time. It knows nothing of the caller.

    Attributes:
        schemas: The tools, in OpenAI's format.
        offered: The number of the venue that is on offer, if any is.
    """

    def __init__(self, domain: Domain, noun: str | None = None) -> None:
        self._listings, self._noun = Listings(domain), noun or domain.noun
        self._slots = {slot.name: slot for slot in domain.informable}
        if SKIP in self._slots:
            raise DialgymError(f"a search has its own argument {SKIP!r}: rename that slot")
        self.instruction = INSTRUCTION.format(f"Find the caller the right {self._noun}", FORM)
        self.schemas = [*self._schemas()]
        self._parameters = parameters_of(self.schemas)
        self.begin()

    def begin(self) -> None:
        self.offered: int | None = None

    def search(self, call: Call) -> str:
        """How many venues match, and all about one of them."""
        arguments = checked(call, self._parameters)
        skip = str(arguments.pop(SKIP, 0))
        if not (skip.isascii() and skip.isdigit()):
            raise CallError(f"{SKIP} is a whole number, from 0")
        wishes = self._wishes(arguments)
        matching = self._listings.matching(wishes)
        result: dict[str, object] = {"matches": len(matching)}
        if len(matching):
            result["venue"] = self._listings.row(matching[int(skip) % len(matching)])
        for slot, wish in wishes.items():
            if not self._listings.can_be_wished(slot, wish):
                result["note"] = f"{slot} is such as {a_few(self._slots[slot].values, 8)}"
        return as_json(result)

    def say(self, call: Call) -> tuple[Act, ...]:
        """What any call but a search tells the caller."""
        arguments = checked(call, self._parameters)
        if call.name in ("request", "confirm"):
            slot = among(self._slots, str(arguments["slot"]), "slot")
            value = (
                self._listings.spelt(slot, str(arguments["value"])) if "value" in arguments else ""
            )
            return (Act(call.name, slot, value),)
        if call.name == "offer":
            return self._offer(str(arguments["name"]))
        if call.name == "answer":
            return self._answer(arguments)
        if call.name == "no_match":
            return self._no_match(self._wishes(arguments))
        return (Act("reqmore" if call.name == "ask_more" else "bye"),)

    def _wishes(self, arguments: Mapping[str, object]) -> dict[str, str]:
        if any(isinstance(value, list) for value in arguments.values()):
            raise CallError("give one value for each slot")
        spelt = {slot: self._listings.spelt(slot, str(value)) for slot, value in arguments.items()}
        return {
            slot: spelt[slot] for slot in self._slots if spelt.get(slot, DONT_CARE) != DONT_CARE
        }

    def _offer(self, name: str) -> tuple[Act, ...]:
        if (number := self._listings.named(name)) is None:
            raise CallError(f"no {self._noun} is called {_quoted(name)}", NO_SUCH_VENUE)
        self.offered = number
        return _stated(self._listings.domain.venues[number], self._slots)

    def _answer(self, facts: Mapping[str, object]) -> tuple[Act, ...]:
        if self.offered is None:
            raise CallError(f"no {self._noun} is on offer yet")
        venue = self._listings.domain.venues[self.offered]
        if not 0 < len(facts) <= MAX_REQUESTS:
            raise CallError(f"answer takes from 1 to {MAX_REQUESTS} facts")
        for slot, value in facts.items():
            claims = [*map(str, value if isinstance(value, list) else [value])]
            if not is_true(venue.get(slot, ()), claims):
                raise CallError(f"that is not the {slot} of {venue['name'][0]}", FALSE_FACT)
        return _stated(venue, facts)

    def _no_match(self, wishes: Mapping[str, str]) -> tuple[Act, ...]:
        if not wishes:
            raise CallError("no_match needs the wishes that cannot be met")
        if len(self._listings.matching(wishes)):
            raise CallError(f"some {self._noun} does match", FALSE_FACT)
        return tuple(Act("canthelp", slot, wish) for slot, wish in wishes.items())

    def _schemas(self) -> Iterable[dict[str, Any]]:
        noun, slots = self._noun, self._slots
        slot = {"type": "string", "enum": [*slots]}
        wishes = {name: _wish_schema(slot) for name, slot in slots.items()}
        yield schema_of(
            SEARCH,
            f"Show one {noun} that matches, after skipping some. The caller does not see it.",
            wishes | {SKIP: {"type": "integer"}},
        )
        yield schema_of("request", "Ask what they want for a slot.", {"slot": slot}, "slot")
        wish = {"slot": slot, "value": TEXT}
        yield schema_of("confirm", "Check a wish, which may be 'any'.", wish, *wish)
        yield schema_of("offer", f"Suggest and describe one {noun}.", {"name": TEXT}, "name")
        facts = dict.fromkeys(self._listings.facts, TEXT)
        yield schema_of("answer", f"Tell facts about the {noun} on offer.", facts)
        yield schema_of(
            "no_match", "Say that nothing meets these wishes.", dict.fromkeys(slots, TEXT)
        )
        yield schema_of("ask_more", "Ask if they need anything else.", {})
        yield schema_of("bye", "Say goodbye.", {})


def schema_of(
    name: str, description: str, properties: Mapping[str, object], *required: str
) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties}
    parameters |= {"required": [*required]} if required else {}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def parameters_of(schemas: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {tool["function"]["name"]: tool["function"]["parameters"] for tool in schemas}


def checked(call: Call, tools: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that have a value, under the names that these tools' parameters have."""
    if (parameters := tools.get(call.name)) is None:
        raise CallError(f"no tool is called {_quoted(call.name)}: use {_all(tools)}")
    arguments = {
        among(parameters["properties"], name, f"argument of {call.name}"): _plain(value)
        for name, value in call.arguments.items()
        if value not in (None, "", [])
    }
    for name in parameters.get("required", ()):
        if name not in arguments:
            raise CallError(f"{call.name} needs {' and '.join(parameters['required'])}")
    return arguments


def _plain(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _wish_schema(slot: Slot) -> dict[str, object]:
    if slot.scale or len(slot.values) > _MOST_LISTED:
        return {"type": "string", "description": f"Such as {_all(slot.values[:3])}"}
    return {"type": "string", "enum": [*slot.values]}


def _stated(venue: Mapping[str, tuple[str, ...]], slots: Iterable[str]) -> tuple[Act, ...]:
    facts = (Act("inform", slot, (venue.get(slot) or ("",))[0]) for slot in slots)
    return Act("offer", "name", venue["name"][0]), *facts


def among(names: Mapping[str, object], name: str, what: str) -> str:
    """The one of these names that is meant, however it is spelt."""
    if name in names:
        return name
    for known in names:
        if name_key(known) == name_key(name):
            return known
    raise CallError(f"{_quoted(name)} is no {what}: use {_all(names) or 'none'}")


def _quoted(text: str) -> str:
    return repr(text[:_LONGEST_QUOTE])


def _all(names: Iterable[str]) -> str:
    return ", ".join(names)
