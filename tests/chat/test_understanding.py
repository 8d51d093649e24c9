import json
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym.chat import Reading, Understanding
from dialgym.chat.scoring import score_understanding, spoken_domain
from dialgym.domain import Act, Domain, Slot, as_domain, parse_acts

TOWN = Understanding(as_domain(None))
HOTELS = Understanding(
    Domain(
        "hotel",
        (
            Slot("stars", ("2", "3", "4")),
            Slot("rooms", ("1", "2", "12")),
            Slot("parking", ("no", "yes")),
            Slot("internet", ("False", "True")),
            Slot("cost", ("$", "$$", "$$$"), synonyms={"$": ("dirt cheap",)}),
            Slot("town", ("São Paulo", "St. John's", "Köln"), aliases=("city",)),
        ),
        (Slot("check_in", aliases=("arrival time",)),),
        ({"name": ("Köln Grand",)},),
    )
)
OFFER = "offer(name=The Amber Otter)"


def best(understanding, text, system=""):
    system = parse_acts(system)
    return {*understanding(text, system)[0].acts, *understanding.unused(text, system)}


@pytest.mark.parametrize(
    ("system", "text", "meaning"),
    [
        ("", "CHEAP Chinese!!", "inform(pricerange=cheap, food=chinese)"),
        ("", "chineese in the nroth", "inform(food=chinese, area=north)"),
        ("", "an expnsive itallian place", "inform(pricerange=expensive, food=italian)"),
        ("", "sea food downtown", "inform(food=seafood, area=centre)"),
        ("", "a moderately priced gastro-pub", "inform(pricerange=moderate, food=gastropub)"),
        ("", "Thai, anywhere", "inform(food=thai, area=dontcare)"),
        (
            "",
            "any area or price, but Greek",
            "inform(area=dontcare, pricerange=dontcare, food=greek)",
        ),
        ("", "we are a family who want the best this month", ""),
        ("request(area)", "I don’t mind", "inform(area=dontcare)"),
        ("request(area)", "the price doesn't matter", "inform(pricerange=dontcare)"),
        ("request(area)", "any, as long as it's cheap", "inform(area=dontcare, pricerange=cheap)"),
        ("request(area)", "any cheap place", "inform(pricerange=cheap)"),
        ("request(food)", "not sure", "inform(food=dontcare)"),
        ("canthelp(food=irish)", "whatever", "inform(food=dontcare)"),
        ("confirm(food=indian)", "no, Thai", "negate() inform(food=thai)"),
        ("confirm(food=indian)", "no thai", "negate() inform(food=thai)"),
        ("confirm(food=indian)", "Thai, not Indian", "inform(food=thai) deny(food=indian)"),
        ("confirm(food=indian)", "that's not right", "negate()"),
        ("confirm(food=indian)", "ok", "affirm()"),
        (OFFER, "ok", "affirm()"),
        (OFFER, "ok, what was its name?", "repeat()"),
        (OFFER, "I don't want Indian or Thai", "deny(food=indian, food=thai) reqalts()"),
        (OFFER, "phone, adress and post code pls", "request(phone, address, postcode)"),
        (OFFER, "where is it, and how much is it?", "request(address, pricerange)"),
        (OFFER, "what kind of food do they have", "request(food)"),
        (OFFER, "is it cheap?", "confirm(pricerange=cheap)"),
        (OFFER, "how about Martian food", "unknown(food=Martian)"),
        (OFFER, "how about Greek food", "reqalts() inform(food=greek)"),
        (OFFER, "is there nothing else?", "reqalts()"),
        (OFFER, "I see you have Thai", "inform(food=thai)"),
        (OFFER, "does one exist near a bus stop?", "unknown(=bus)"),
        (OFFER, "no thanks, that's all", "negate() thankyou() bye()"),
        (OFFER, "Thanks, good-bye!", "thankyou() bye()"),
        (OFFER, "thanks, see you!", "thankyou() bye()"),
        (OFFER, "quit", "bye()"),
    ],
)
def test_restaurant_talk(system, text, meaning):
    assert best(TOWN, text, system) == set(parse_acts(meaning))


@pytest.mark.parametrize(
    ("system", "text", "meaning"),
    [
        ("", "four-star, with free parking", "inform(stars=4, parking=yes)"),
        ("", "2 rooms 2 stars", "inform(rooms=2, stars=2)"),
        ("", "stars: 2, rooms: 12", "inform(stars=2, rooms=12)"),
        ("", "wifi but no parking", "inform(internet=True, parking=no)"),
        ("", "parking: no, internet: true", "inform(parking=no, internet=True)"),
        ("", "I don't care about parking", "inform(parking=dontcare)"),
        ("", "for 2 nights", "unknown(=2 nights)"),
        ("request(stars)", "2", "inform(stars=2)"),
        ("request(stars)", "2 rooms", "inform(rooms=2)"),
        ("request(rooms)", "two", "inform(rooms=2)"),
        ("request(parking)", "yes please", "inform(parking=yes)"),
        ("request(internet)", "nope", "inform(internet=False)"),
        ("confirm(parking=no)", "yes", "affirm()"),
        ("", "$$ in sao paulo", "inform(cost=$$, town=São Paulo)"),
        ("", "dirt cheap, st johns", "inform(cost=$, town=St. John's)"),
        ("", "any city", "inform(town=dontcare)"),
        ("", "the KOLN GRAND", "inform(name=Köln Grand)"),
        (OFFER, "does it have parking?", "request(parking)"),
        (OFFER, "how many stars?", "request(stars)"),
        (OFFER, "arrival time?", "request(check_in)"),
    ],
)
def test_another_domain(system, text, meaning):
    assert best(HOTELS, text, system) == set(parse_acts(meaning))


def test_a_value_of_two_slots_goes_by_context_or_is_shared():
    towns = ("Leeds", "York")
    slots = Slot("from", towns), Slot("to", towns)
    trains = Understanding(Domain("train", slots, (), ({"name": ("09:10",)},)))
    assert best(trains, "from Leeds to York") == set(parse_acts("inform(from=Leeds, to=York)"))
    assert best(trains, "York", "request(to)") == {Act("inform", "to", "York")}
    assert [hypothesis.confidence for hypothesis in trains("York")] == [0.5, 0.5]


def test_a_typo_is_trusted_less():
    assert TOWN("indian")[0].confidence == 1 > TOWN("indain")[0].confidence > 0.5


def test_readings_that_mean_the_same_add_up():
    n_best = [Reading("the best", 0.4), Reading("in the west", 0.3), Reading("west please", 0.2)]
    west, nothing = TOWN(n_best)
    assert west == ((Act("inform", "area", "west"),), pytest.approx(0.5))
    assert nothing == ((), pytest.approx(0.4))


WORDS = "no not any thai north cheap food area , ? is it how about bye stars 2 parking yes"


@given(st.text() | st.lists(st.sampled_from(WORDS.split())).map(" ".join))
def test_any_text_gives_probabilities(text):
    for understanding in (TOWN, HOTELS):
        confidences = [h.confidence for h in understanding(text, [Act("request", "parking")])]
        assert confidences == sorted(confidences, reverse=True)
        assert 0 < sum(confidences) <= 1 + 1e-9


def test_dstc2_dev_transcripts(dstc2):
    scores = score_understanding(Understanding(spoken_domain(dstc2["train"])), dstc2["dev"])
    assert scores["transcript"] >= 0.9796
    assert scores["n_best"] >= 0.8415


def test_camrest_typed_turns(public_data, dstc2, cambridge):
    """F1 over wishes and requests, the only acts that it labels. Nothing was tuned on it."""
    area, food, price = cambridge.informable
    asked_for = spoken_domain(dstc2["train"]).informable[1].values
    food = replace(food, values=tuple(sorted({*food.values, *asked_for})))
    understanding = Understanding(replace(cambridge, informable=(area, food, price)))
    with zipfile.ZipFile(public_data / "convlab" / "camrest.zip") as archive:
        dialogues = json.loads(archive.read("data/dialogues.json"))
    right = total = 0
    for dialogue in dialogues:
        system, offered = [Act("hello")], False
        for turn in dialogue["turns"]:
            labels = {
                Act(act["intent"], act["slot"].replace(" ", ""), act.get("value", "").lower())
                for group in turn["dialogue_acts"].values()
                for act in group
            }
            if turn["speaker"] == "user":
                acts = understanding(turn["utterance"], system)[0].acts
                found = {a for a in acts if a.kind in ("inform", "request") and a.slot != "name"}
                right, total = right + len(found & labels), total + len(found) + len(labels)
                continue
            kinds = {act.kind for act in labels}
            offered |= "inform" in kinds
            stance = (
                [Act("canthelp")] if "nooffer" in kinds else [Act("offer", "name", "x")] * offered
            )
            system = [*stance, *sorted(act for act in labels if act.kind == "request")]
    print(f"F1 on CamRest: {2 * right / total:.4f}")
    assert 2 * right / total >= 0.9
