"""A domain: the things that callers look for, and the slots they talk about."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dialgym.domain.vocabulary import Vocabulary


@dataclass(frozen=True)
class Slot:
    """A property of venues that callers search by, or ask for.

    Attributes:
        values: What callers may wish for, even if no venue has it. Empty for a requestable slot.
        label: What the system calls the slot, if not by its name.
        prompt: The system's question for it.
        aliases: Other names that callers give the slot.
        synonyms: For a value, other ways to say it.
    """

    name: str
    values: tuple[str, ...] = ()
    label: str = ""
    prompt: str = ""
    aliases: tuple[str, ...] = ()
    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Domain:
    """A table of venues with the slots to search by (informable) and to ask for (requestable).

    Attributes:
        noun: What one venue is called: "restaurant".
        venues: Each maps a slot's name to its values: none where unknown, and several for a
            venue that is, say, both Thai and Indian. `"name"` is always there, and unique.
        templates: Sentences that replace the chat's own.
    """

    noun: str
    informable: tuple[Slot, ...]
    requestable: tuple[Slot, ...]
    venues: tuple[Mapping[str, tuple[str, ...]], ...] = field(repr=False)
    templates: Mapping[str, str] = field(default_factory=dict)

    def vocabulary(self) -> Vocabulary:
        """Numbers for this domain's acts: the informable slots, "name", then the requestable."""
        vocabulary = Vocabulary(slot.name for slot in self.informable)
        for number, slot in enumerate(self.informable):
            for value in slot.values:
                vocabulary.value_number(number, value)
        for name in ("name", *(slot.name for slot in self.requestable)):
            vocabulary.slot_number(name)
        return vocabulary
