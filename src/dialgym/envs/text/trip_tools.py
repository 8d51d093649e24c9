"""The tools of a trip: each topic's own, with one more argument, and `book`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dialgym.arrays import Ints
from dialgym.compiled import kernel
from dialgym.domain import Act, Domain
from dialgym.domain.spelling import is_dont_care
from dialgym.domain.trips import TripDomain
from dialgym.domain.vocabulary import FIRST_VALUE
from dialgym.envs.text.calls import FORM, Call, CallError
from dialgym.envs.text.listings import Listings
from dialgym.envs.text.tools import (
    INSTRUCTION,
    SEARCH,
    SKIP,
    TEXT,
    Tools,
    among,
    checked,
    parameters_of,
    schema_of,
)
from dialgym.errors import DialgymError, a_few
from dialgym.language.topics import BOOKING, with_topic
from dialgym.tracking.trip_catalogue import TripCatalogue, index_topics, is_full

TOPIC = "topic"


class TripTools:
    """Hands each call to its part's `Tools`. A booking's slots are asked for under its part."""

    def __init__(self, domain: TripDomain) -> None:
        self._domain, (self._catalogue, _) = domain, index_topics(domain)
        self._parts = {part: Tools(own, part) for part, own in domain.parts.items()}
        self._bookings = {part: Listings(domain.topics[part + BOOKING]) for part in domain.parts}
        self._booking_tools = {part: Tools(table.domain) for part, table in self._bookings.items()}
        for part, own in domain.parts.items():
            if TOPIC in Listings(own).facts:
                raise DialgymError(f"the tools have their own argument {TOPIC!r}: rename {part}'s")
        task = f"Find the caller each {' or '.join(domain.parts)} that they want, book it if asked"
        self.instruction = INSTRUCTION.format(task, FORM)
        self.schemas = [*self._schemas()]
        self._parameters = parameters_of(self.schemas)

    def begin(self) -> None:
        for tools in self._parts.values():
            tools.begin()

    def search(self, call: Call) -> str:
        part, call = self._own(call)
        return self._parts[part].search(call)

    def say(self, call: Call) -> tuple[Act, ...]:
        if call.name in ("ask_more", "bye"):
            return next(iter(self._parts.values())).say(call)
        part, own = self._own(call)
        if call.name == "book":
            return self._book(part, own)
        if call.name in ("request", "confirm") and self._is_of_booking(part, call):
            return with_topic(part + BOOKING, self._booking_tools[part].say(own))
        return with_topic(part, self._parts[part].say(own))

    def _own(self, call: Call) -> tuple[str, Call]:
        """The part that a call is about, and the call as that part's own tools take it."""
        arguments = checked(call, self._parameters)
        part = among(self._parts, str(arguments.pop(TOPIC)).removesuffix(BOOKING), TOPIC)
        if call.name in (SEARCH, "no_match"):  # "Any" may stand for the slots of other parts too.
            arguments = {slot: v for slot, v in arguments.items() if not is_dont_care(str(v))}
        return part, Call(call.name, arguments)

    def _is_of_booking(self, part: str, call: Call) -> bool:
        """A slot that a part and its booking both have is the booking's under "hotel booking"."""
        arguments = checked(call, self._parameters)
        searched, booked = self._domain.parts[part].informable_names, self._bookings[part].facts
        slot = among(dict.fromkeys(searched + booked), str(arguments["slot"]), "slot")
        named = str(arguments[TOPIC]).endswith(BOOKING)
        return slot in booked and (named or slot not in searched)

    def _book(self, part: str, call: Call) -> tuple[Act, ...]:
        """Book the venue on offer, or tell the caller that it is full."""
        if (venue := self._parts[part].offered) is None:
            raise CallError(f"no {part} is on offer yet")
        listings, details, numbers = self._bookings[part], [], []
        if not call.arguments.keys() >= set(listings.facts):  # A train's own day does no harm.
            raise CallError(f"a {part} is booked with {' and '.join(listings.facts)}")
        for slot in listings.domain.informable:
            value = listings.spelt(slot.name, str(call.arguments[slot.name]))
            if value not in slot.values:
                raise CallError(f"{slot.name} is one of {a_few(slot.values, 20)}")
            details.append((slot.name, value))
            numbers.append(FIRST_VALUE + slot.values.index(value))
        topic = part + BOOKING
        number = [*self._domain.topics].index(topic)
        if _is_full(self._catalogue, number, FIRST_VALUE + venue, np.array(numbers, np.int32)):
            return with_topic(topic, (Act("canthelp", *detail) for detail in details))
        name = Act("book", "name", self._domain.parts[part].venues[venue]["name"][0])
        return with_topic(topic, (name, *(Act("inform", *detail) for detail in details)))

    def _schemas(self) -> Iterator[dict[str, Any]]:
        """Each tool takes the arguments that it has for any part."""
        # A booking is a topic of its own only where a slot's name leaves doubt.
        doubtful = (
            part + BOOKING
            for part, own in self._domain.parts.items()
            if set(own.informable_names) & set(self._bookings[part].facts)
        )
        topic = {TOPIC: {"type": "string", "enum": [*self._parts, *doubtful]}}
        owns = [parameters_of(tools.schemas) for tools in self._parts.values()]
        for tool in Tools(next(iter(self._domain.parts.values())), "venue").schemas:
            name, description = tool["function"]["name"], tool["function"]["description"]
            if name in ("ask_more", "bye"):
                yield tool
                continue
            properties: dict[str, Any] = {}
            for own in owns:
                for key, schema in own[name]["properties"].items():
                    properties[key] = _either(properties.get(key, schema), schema)
            if "slot" in properties:
                properties["slot"] = {"type": "string", "enum": [*self._domain.subjects]}
            properties |= {SKIP: properties.pop(SKIP)} if SKIP in properties else {}
            required = owns[0][name].get("required", ())
            yield schema_of(name, description, topic | properties, TOPIC, *required)
        details = {slot: TEXT for listings in self._bookings.values() for slot in listings.facts}
        yield schema_of("book", "Book the venue on offer.", topic | details, TOPIC)


def tools_of(domain: Domain | TripDomain) -> Tools | TripTools:
    return Tools(domain) if isinstance(domain, Domain) else TripTools(domain)


def _either(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """The schema of an argument that two parts have."""
    if "enum" in one and "enum" in other:
        return one | {"enum": [*dict.fromkeys(one["enum"] + other["enum"])]}
    return one if one == other else TEXT


@kernel
def _is_full(catalogue: TripCatalogue, topic: int, venue: int, values: Ints) -> bool:
    return is_full(catalogue, topic, venue, values)
