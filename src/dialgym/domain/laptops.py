"""The largest shipped domain: 200 invented laptops, with twelve slots."""

from dataclasses import replace
from functools import cache

from dialgym.domain.domain import Domain, Slot
from dialgym.domain.invention import Detail, Spread, invent, names_of

_SPREADS: list[Spread] = [
    (
        Slot(
            "pricerange",
            label="price range",
            prompt="Would you like a cheap, moderate or expensive one?",
        ),
        {"moderate": 90, "cheap": 60, "expensive": 50},
    ),
    (
        Slot("purpose", prompt="Is it for business, study, gaming or design?"),
        {"business": 70, "study": 60, "gaming": 40, "design": 30},
    ),
    (
        Slot("size", prompt="Would you like a small, medium or large one?"),
        {"medium": 90, "small": 60, "large": 50},
    ),
    (
        Slot("weight", prompt="Should it be light, or may it be heavy?"),
        {"light": 110, "heavy": 90},
    ),
    (Slot("colour", aliases=("color",)), {"black": 70, "silver": 60, "white": 40, "blue": 30}),
    (
        Slot("processor", prompt="Would you like a basic, fast or premium processor?"),
        {"fast": 90, "basic": 70, "premium": 40},
    ),
    (
        Slot("memory", prompt="Would you like 8 GB, 16 GB or 32 GB of memory?", aliases=("ram",)),
        {"16 GB": 90, "8 GB": 70, "32 GB": 40},
    ),
    (
        Slot("storage", prompt="Would you like 1 TB, 2 TB or 4 TB of storage?", aliases=("disk",)),
        {"1 TB": 100, "2 TB": 70, "4 TB": 30},
    ),
    (
        Slot("battery", prompt="Would you like a standard or a long-life battery?"),
        {"standard": 120, "long-life": 80},
    ),
    (
        Slot("graphics", prompt="Would you like integrated or dedicated graphics?"),
        {"integrated": 130, "dedicated": 70},
    ),
    (
        Slot("screen", prompt="Would you like a matte, glossy or touch screen?"),
        {"matte": 90, "glossy": 60, "touch": 50},
    ),
    (
        Slot("condition", prompt="Would you like a new or a refurbished one?"),
        {"new": 140, "refurbished": 60},
    ),
]
_DETAILS: list[Detail] = [
    (
        Slot("code", label="product code"),
        lambda random, count: [f"LT-{1000 + n}" for n in random.permutation(9000)[:count]],
    ),
    (
        Slot("warranty", aliases=("guarantee",)),
        lambda random, count: [f"{12 * n} months" for n in random.randint(1, 4, count)],
    ),
    (
        Slot("delivery", label="delivery time"),
        lambda random, count: [f"{n} days" for n in random.randint(2, 10, count)],
    ),
]
_TEMPLATES = {
    **{f"adjective.{slot}": "{value}" for slot in ("condition", "size", "weight")},
    **{f"with.{slot}": "that is {value}" for slot in ("condition", "size", "weight")},
    "with.colour": "in {value}",
    "adjective.size.medium": "medium-sized",
    "with.purpose": "for {value}",
    "with.processor": "with a {value} processor",
    "with.memory": "with {value} of memory",
    "with.storage": "with {value} of storage",
    "with.battery": "with a {value} battery",
    "with.graphics": "with {value} graphics",
    "with.screen": "with a {value} screen",
    "answer.graphics": "{name} has {value} graphics.",
    "answer.purpose": "{name} is made for {value}.",
}


@cache
def laptops() -> Domain:
    """No two slots share a value, so a caller never has to name the slot."""
    names = names_of(
        "Brindle Calder Dunlin Eskdale Fenwick Garrow Hallam Islay Jarrow Kelso "
        "Lomond Merrow Norland Orwell Pendle Quarrel Rydal Selkirk Tamar Ullock",
        "Folio Ledger Octavo Papyrus Parchment Quarto Quill Scroll Sonnet Vellum",
    )
    return replace(invent("laptop", names, _SPREADS, _DETAILS, seed=2), templates=_TEMPLATES)
