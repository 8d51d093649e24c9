from dataclasses import replace

import pytest

from dialgym import DialgymError
from dialgym.chat import Generation
from dialgym.domain import Domain, Slot, as_domain, parse_acts

TOWN = as_domain(None)


def words(acts, domain=TOWN, **templates):
    keyed = {key.replace("__", "."): text for key, text in templates.items()}
    return Generation(replace(domain, templates=keyed))(parse_acts(acts))


@pytest.mark.parametrize(
    ("acts", "sentence"),
    [
        ("request(area)", "Which part of town would you like?"),
        (
            "confirm(food=thai)",
            "You are looking for a Thai restaurant, is that right?",
        ),
        ("confirm(food=dontcare)", "You do not mind about the food, is that right?"),
        (
            "select(area=centre, area=dontcare)",
            "Would you like a restaurant in the centre of town, or one with any area?",
        ),
        (
            "offer(name=X) inform(area=north, food=, pricerange=cheap)",
            "How about X? It is a cheap restaurant in the north.",
        ),
        (
            "offer(name=X) inform(phone=1 2, postcode=)",
            "The phone number of X is 1 2. Sorry, I do not know the postcode of X.",
        ),
        (
            "repeat() request(food)",
            "Sorry, I did not catch that. What kind of food would you like? "
            "For example: Indian, Chinese, Italian or British.",
        ),
    ],
)
def test_sentences(acts, sentence):
    assert words(acts) == sentence


def test_any_domain_has_sentences():
    slots = Slot("pets", ("no", "yes")), Slot("Bed_Size", ("{big}",), prompt="Which {bed}?")
    inns = Domain("inn", slots, (), ({"name": ("X",), "pets": ("no",), "Bed_Size": ("{big}",)},))
    assert words("request(pets)", inns) == "Would you like pets?"
    assert words("request(Bed_Size)", inns) == "Which {bed}?"
    assert words("canthelp(pets=no, Bed_Size={big})", inns) == (
        "I cannot find an inn with bed size {big}, without pets. Try changing the pets or bed size."
    )


def test_a_domain_overrides_templates():
    assert words("hello()", hello="Ahoy, {a_noun}?") == "Ahoy, a restaurant?"
    assert words("request(food)", request__Food="Hungry for?") == "Hungry for?"
    assert words("confirm(food=thai)", **{"with": "({value})"}).count("(Thai)") == 1
    assert words("offer(name=X) inform(phone=1)", answer__phone="Ring {value}.") == "Ring 1."


@pytest.mark.parametrize(
    ("templates", "cause"),
    [
        ({"helo": "Hi"}, "unknown template 'helo'"),
        ({"request__colour": "?"}, "unknown slot .* 'colour'"),
        ({"hello": "{name}"}, "unknown field .* 'name'"),
        ({"hello": "{noun.__class__}"}, "unknown field"),
        ({"hello": "{noun:>999999999}"}, "unknown field"),
        ({"hello": "{"}, "write a brace twice"),
    ],
)
def test_bad_templates_are_refused_at_once(templates, cause):
    with pytest.raises(DialgymError, match=cause):
        words("", **templates)
