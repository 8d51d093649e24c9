"""The built-in town: 110 invented restaurants and 120 hotels, spread as those of Cambridge are."""

from functools import cache

from dialgym.domain.domain import Domain, Slot
from dialgym.domain.invention import CONTACT_DETAILS, invent, names_of
from dialgym.domain.quantities import NUMBER

_AREA = Slot("area", prompt="Which part of town would you like?")
_PRICE_RANGE = Slot(
    "pricerange",
    label="price range",
    prompt="Would you like somewhere cheap, moderate or expensive?",
)


@cache
def restaurants() -> Domain:
    """Three slots. This is the default domain of every environment."""
    names = names_of(
        "The",
        "Amber Copper Crooked Drowsy Gilded Humble Ivory Jolly Marble Nimble Velvet",
        "Anchor Badger Compass Heron Kettle Ladle Lantern Otter Quince Thimble",
    )
    foods = {
        **{"indian": 22, "chinese": 17, "italian": 15, "british": 11, "european": 6},
        **{"french": 5, "thai": 5, "gastropub": 4, "greek": 3, "turkish": 3, "spanish": 3},
        **dict.fromkeys(["japanese", "mexican", "portuguese", "seafood"], 2),
        **dict.fromkeys(["african", "american", "caribbean", "korean", "lebanese"], 1),
        **dict.fromkeys(["polish", "vegetarian", "vietnamese"], 1),
        # Callers also ask for foods that nobody serves.
        **dict.fromkeys(["brazilian", "cuban", "german", "irish", "persian", "swedish"], 0),
    }
    spreads = [
        (_AREA, {"centre": 69, "west": 14, "east": 9, "north": 9, "south": 9}),
        (Slot("food", prompt="What kind of food would you like?"), foods),
        (_PRICE_RANGE, {"expensive": 57, "moderate": 31, "cheap": 22}),
    ]
    return invent("restaurant", names, spreads, CONTACT_DETAILS, seed=0)


@cache
def hotels() -> Domain:
    """Six slots, of which the area and the price range are the restaurants' own."""
    names = names_of(
        "Aspen Bramble Cedar Clover Foxglove Hazel Juniper Larch Linden Myrtle Rowan Sorrel",
        "Arms Court Croft Gables Grange Hall Lodge Manor Mews Priory",
    )
    spreads = [
        (_AREA, {"north": 40, "east": 26, "centre": 22, "south": 16, "west": 16}),
        (_PRICE_RANGE, {"moderate": 60, "cheap": 36, "expensive": 24}),
        (Slot("stars", scale=NUMBER), {"4": 56, "3": 32, "2": 20, "5": 12}),
        (
            Slot("type", prompt="Would you like a hotel or a guesthouse?"),
            {"guesthouse": 76, "hotel": 44},
        ),
        (Slot("parking"), {"yes": 84, "no": 36}),
        (Slot("internet"), {"yes": 96, "no": 24}),
    ]
    return invent("hotel", names, spreads, CONTACT_DETAILS, seed=1)
