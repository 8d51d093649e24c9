"""The built-in town: 110 invented restaurants, spread as those of Cambridge are."""

from functools import cache
from itertools import product

import numpy as np

from dialgym.domain.domain import Domain, Slot

# How many venues have each value. Callers also ask for foods that nobody serves.
_VENUES_WITH = {
    "area": {"centre": 69, "west": 14, "east": 9, "north": 9, "south": 9},
    "food": {
        **{"indian": 22, "chinese": 17, "italian": 15, "british": 11, "european": 6},
        **{"french": 5, "thai": 5, "gastropub": 4, "greek": 3, "turkish": 3, "spanish": 3},
        **dict.fromkeys(["japanese", "mexican", "portuguese", "seafood"], 2),
        **dict.fromkeys(["african", "american", "caribbean", "korean", "lebanese"], 1),
        **dict.fromkeys(["polish", "vegetarian", "vietnamese"], 1),
        **dict.fromkeys(["brazilian", "cuban", "german", "irish", "persian", "swedish"], 0),
    },
    "pricerange": {"expensive": 57, "moderate": 31, "cheap": 22},
}
_PROMPTS = {
    "area": "Which part of town would you like?",
    "food": "What kind of food would you like?",
    "pricerange": "Would you like somewhere cheap, moderate or expensive?",
}
_ADJECTIVES = "Amber Copper Crooked Drowsy Gilded Humble Ivory Jolly Marble Nimble Velvet"
_NOUNS = "Anchor Badger Compass Heron Kettle Ladle Lantern Otter Quince Thimble"
_STREETS = "Alder Bellows Cooper Dovecote Fuller Glover Osier Saddler Tanner Weir Wicket"


@cache
def built_in_town() -> Domain:
    """The default domain of both environments."""
    random = np.random.RandomState(0)  # Unlike Generator, its stream never changes.
    names = [f"The {a} {b}" for a, b in product(_ADJECTIVES.split(), _NOUNS.split())]
    count = len(names)
    columns = {"name": random.permutation(names).tolist()}
    for slot, counts in _VENUES_WITH.items():
        columns[slot] = random.permutation(np.repeat([*counts], [*counts.values()])).tolist()
    columns["address"] = [
        f"{random.randint(1, 120)} {random.choice(_STREETS.split())} Street" for _ in names
    ]
    # 01632 960xxx is kept free of real subscribers, for fiction.
    columns["phone"] = [f"01632 960{end:03}" for end in random.permutation(1000)[:count]]
    columns["postcode"] = [
        "ZT{} {}{}{}".format(*random.randint(1, 10, 2), *random.choice([*"ABDEHJLNPRSTW"], 2))
        for _ in names
    ]
    return Domain(
        noun="restaurant",
        informable=tuple(
            Slot(
                slot,
                tuple(sorted(counts)),
                label="price range" if slot == "pricerange" else "",
                prompt=_PROMPTS[slot],
            )
            for slot, counts in _VENUES_WITH.items()
        ),
        requestable=(Slot("address"), Slot("phone", label="phone number"), Slot("postcode")),
        venues=tuple({slot: (cells[i],) for slot, cells in columns.items()} for i in range(count)),
    )
