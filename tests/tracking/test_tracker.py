import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym.domain import Act, Domain, Hypothesis, Slot, as_domain, format_acts, parse_acts
from dialgym.errors import DialgymError
from dialgym.tracking import DialogueManager
from dialgym.tracking.catalogue import NO_VENUE, index_venues, next_match

FOODS = ["thai", "indian", "greek", "dontcare"]


def hear(manager, *n_best):
    pairs = [entry if isinstance(entry, tuple) else (entry, 1.0) for entry in n_best]
    manager.hear([Hypothesis(parse_acts(text), confidence) for text, confidence in pairs])


def act(manager, name):
    return format_acts(manager.act(manager.summary.actions.index(name)))


def allowed(manager):
    return {name for name, on in zip(manager.summary.actions, manager.mask, strict=True) if on}


@given(st.lists(st.dictionaries(st.sampled_from(FOODS), st.floats(0.01, 0.25)), max_size=8))
def test_beliefs_follow_the_focus_rule(turns):
    manager, expected = DialogueManager(), dict.fromkeys(FOODS, 0.0)
    for heard in turns:
        manager.say([Act("request", "food")])
        hear(manager, *[(f"inform(food={food})", share) for food, share in heard.items()])
        kept = 1 - sum(heard.values())
        expected = {food: kept * belief + heard.get(food, 0) for food, belief in expected.items()}
    assert dict.fromkeys(FOODS, 0) | manager.belief()["food"] == pytest.approx(expected, abs=1e-5)


def test_a_fifth_value_displaces_the_least_likely():
    manager = DialogueManager()
    shares = {"thai": 0.4, "indian": 0.05, "greek": 0.2, "french": 0.15, "polish": 0.1}
    hear(manager, *[(f"inform(food={food})", share) for food, share in shares.items()])
    assert list(manager.belief()["food"]) == ["thai", "greek", "french", "polish"]


@pytest.mark.parametrize(
    ("action", "reply", "counts"),
    [
        ("confirm", "affirm()", [2, 0, 1]),
        ("confirm", "inform(area=north)", [2, 0, 1]),
        ("confirm", "", [2, 1, 0]),
        ("confirm", "negate()", [3, 0, 0]),
        ("confirm", "negate() inform(area=east)", [2, 1, 0]),
        ("confirm and ask", "", [2, 0, 1]),
        ("confirm and ask", "inform(food=thai)", [1, 1, 1]),
        ("confirm and ask", "inform(area=east)", [2, 1, 0]),
        ("confirm and ask", "deny(area=north)", [3, 0, 0]),
    ],
)
def test_confirmation(action, reply, counts):
    manager = DialogueManager(task="TownInfo-v0")
    assert act(manager, "ask") == "request(area)"
    hear(manager, ("inform(area=north)", 0.9))
    assert "confirm(area=north)" in act(manager, action)
    hear(manager, (reply, 0.9))
    assert manager.observation.tolist() == counts


def test_town_info_confirms_the_least_believed_slot():
    manager = DialogueManager(task="TownInfo-v0")
    hear(manager, ("inform(area=north)", 0.9))
    hear(manager, ("inform(pricerange=cheap)", 0.5))
    assert act(manager, "confirm and ask") == "implicit_confirm(pricerange=cheap) request(food)"


def test_a_restaurant_dialogue():
    manager = DialogueManager()
    venues = [venue for venue in manager.domain.venues if venue["food"] == ("mexican",)]
    manager.greet()
    hear(manager, "inform(food=klingon)")
    assert not {"bye", "answer", "alternative"} & allowed(manager)
    assert act(manager, "offer") == "canthelp(food=klingon)"
    hear(manager, ("inform(food=mexican)", 0.7), ("inform(food=thai)", 0.3))
    assert act(manager, "select food") == "select(food=mexican) select(food=thai)"
    hear(manager, "inform(food=mexican)")
    assert act(manager, "offer").startswith(f"offer(name={venues[0]['name'][0]})")
    hear(manager, "reqalts()")
    assert act(manager, "alternative").startswith(f"offer(name={venues[1]['name'][0]})")
    hear(manager, "request(phone) request(menu)")
    assert act(manager, "answer").endswith(f"inform(phone={venues[1]['phone'][0]})")
    hear(manager, "bye()")
    assert act(manager, "bye") == "bye()"
    assert manager.done
    assert "klingon" not in index_venues(as_domain(None))[1].values(1)


def test_an_action_outside_the_space_is_refused():
    with pytest.raises(DialgymError, match="from 0 to 13"):
        DialogueManager().act(14)


@given(st.integers(0, 10_000), st.integers(1, 200))
def test_search_agrees_with_a_plain_scan(seed, count):
    random, values = np.random.default_rng(seed), ("a", "b", "c", "d")
    venues = [
        {"name": (f"v{n}",)}
        | {slot: tuple(random.choice(values, random.integers(3), False).tolist()) for slot in "xy"}
        for n in range(count)
    ]
    domain = Domain("thing", (Slot("x", values), Slot("y", values)), (), tuple(venues))
    catalogue, vocabulary = index_venues(domain)
    wanted, start = random.integers(6, size=2), int(random.integers(count + 1))
    wishes = {s: vocabulary.values(k)[wanted[k]] for k, s in enumerate("xy") if wanted[k] > 1}
    order = [*range(start, count), *range(start)]
    matches = [n for n in order if all(value in venues[n][s] for s, value in wishes.items())]
    assert next_match(catalogue, wanted, start) == (matches or [NO_VENUE])[0]
