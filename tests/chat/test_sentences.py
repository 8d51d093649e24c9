"""Sentences of each kind that people type, and what they mean."""

import pytest

from dialgym.chat import Understanding
from dialgym.domain import Domain, Slot, as_domain, parse_acts
from dialgym.language.english import cells, data

TOWN = Understanding(as_domain(None))
HOTELS = Understanding(
    Domain(
        "hotel",
        (
            Slot("area", ("centre", "north")),
            Slot("stars", ("0", "2", "3", "4")),
            Slot("parking", ("no", "yes")),
            Slot("internet", ("no", "yes")),
            Slot("type", ("guesthouse", "hotel")),
        ),
        (Slot("phone"), Slot("address")),
        tuple({"name": (name,)} for name in ("acorn guest house", "gonville hotel", "avalon")),
    )
)
HELLO, MORE = "hello()", "reqmore()"
OFFER = "offer(name=The Amber Otter) inform(area=centre, food=indian, pricerange=expensive)"
INN = "offer(name=avalon) inform(area=north, stars=3, parking=no, internet=yes, type=guesthouse)"
MANNERS = ("hello", "thankyou", "negate", "affirm")

SENTENCES = {
    "refusals": [
        (HELLO, "anything but Chinese", "deny(food=chinese)"),
        (HELLO, "any cuisine but Chinese", "inform(food=dontcare) deny(food=chinese)"),
        (HELLO, "anywhere except the north", "inform(area=dontcare) deny(area=north)"),
        (HELLO, "I'm not really in the mood for Italian", "deny(food=italian)"),
        (HELLO, "my wife hates curry", "deny(food=indian)"),
        (HELLO, "we're sick of pizza", "deny(food=italian)"),
        (HELLO, "no Indian, Thai or Greek", "deny(food=indian, food=thai, food=greek)"),
        (HELLO, "neither French nor Greek", "deny(food=french, food=greek)"),
        (HELLO, "i dont want indian i want thai", "deny(food=indian) inform(food=thai)"),
        (HELLO, "Indian is out", "deny(food=indian)"),
        (HELLO, "Chinese food isn't my cup of tea", "deny(food=chinese)"),
        (HELLO, "Chinese? No thanks", "deny(food=chinese)"),
        (HELLO, "nothing fancy, in the west", "deny(pricerange=expensive) inform(area=west)"),
        (HELLO, "I don't want to spend a lot", "deny(pricerange=expensive)"),
        (HELLO, "I can't abide Turkish", "deny(food=turkish)"),
        (HELLO, "I have a shellfish allergy", "deny(food=seafood)"),
        (HELLO, "I don't want a place in the south", "deny(area=south)"),
        (HELLO, "I don't think I want Greek", "deny(food=greek)"),
        (HELLO, "not indain", "deny(food=indian)"),
        (HELLO, "no Indian and cheap", "deny(food=indian) inform(pricerange=cheap)"),
        (HELLO, "cheap, as long as it's not Thai", "inform(pricerange=cheap) deny(food=thai)"),
        (HELLO, "I love Indian but my husband doesn't", "deny(food=indian)"),
        (HELLO, "I'm done with Italian", "deny(food=italian)"),
        (OFFER, "not another Indian", "deny(food=indian) reqalts()"),
        (HELLO, "not too dear", "deny(pricerange=expensive)"),
        ("request(area)", "no Chinese either", "deny(food=chinese)"),
        (OFFER, "it can't be Indian", "deny(food=indian) reqalts()"),
        (OFFER, "the centre is too far", "deny(area=centre) reqalts()"),
        (HELLO, "I'd rather starve than eat Thai", "deny(food=thai)"),
        (HELLO, "I'd rather have Greek than Thai", "inform(food=greek) deny(food=thai)"),
        (HELLO, "I can't afford anywhere expensive", "deny(pricerange=expensive)"),
        (HELLO, "we don't want to spend loads", "deny(pricerange=expensive)"),
        (HELLO, "none of us want Thai", "deny(food=thai)"),
        (HELLO, "Thai again? No", "deny(food=thai)"),
        (HELLO, "we had Thai last night and Greek the night before", "deny(food=thai, food=greek)"),
        (OFFER, "I'd like a different cuisine", "reject(food) reqalts()"),
    ],
    "negations that refuse nothing": [
        (HELLO, "I wouldn't mind Thai", "inform(food=thai)"),
        (HELLO, "why not Greek", "inform(food=greek)"),
        (HELLO, "I don't eat anything but Italian", "inform(food=italian)"),
        (HELLO, "not far from the centre", "inform(area=centre)"),
        (HELLO, "I don't know, maybe French?", "inform(food=french, =dontcare)"),
        (HELLO, "it doesn't have to be cheap", "inform(pricerange=dontcare)"),
        (HELLO, "I don't care if it's expensive", "inform(pricerange=dontcare)"),
        (HELLO, "if there is no Thai, Greek will do", "inform(food=greek)"),
        (HELLO, "can't decide between Greek and Thai", "inform(food=greek, food=thai)"),
        (HELLO, "Thai, or if you haven't got that Greek", "inform(food=thai, food=greek)"),
        (OFFER, "forget the price", "inform(pricerange=dontcare)"),
        (OFFER, "that's not in the north", "inform(area=north)"),
        (OFFER, "don't you have Thai?", "inform(food=thai)"),
        (OFFER, "it has to be cheap", "inform(pricerange=cheap)"),
    ],
    "comparisons": [
        (OFFER, "something cheaper", "below(pricerange)"),
        (OFFER, "a bit pricey for me", "deny(pricerange=expensive) below(pricerange)"),
        (OFFER, "that's expensive!", "deny(pricerange=expensive) below(pricerange)"),
        (OFFER, "I can't afford that", "deny(pricerange=expensive) below(pricerange)"),
        (OFFER, "anything more affordable?", "below(pricerange)"),
        (OFFER, "I can't pay that much", "deny(pricerange=expensive) below(pricerange)"),
        (OFFER, "that's more expensive than I wanted", "below(pricerange)"),
        (OFFER, "can you go lower on price", "below(pricerange)"),
        (OFFER, "not as expensive", "below(pricerange)"),
        (OFFER, "somewhere fancier", "above(pricerange)"),
        (OFFER, "a lower price please", "below(pricerange)"),
        (HELLO, "moderate or cheaper", "at_most(pricerange=moderate)"),
        (HELLO, "no more than moderate", "at_most(pricerange=moderate)"),
    ],
    "corrections and choices": [
        (HELLO, "Thai, sorry, I mean Greek", "inform(food=greek)"),
        (HELLO, "north... actually south", "inform(area=south)"),
        (HELLO, "cheap, no, expensive", "inform(pricerange=expensive)"),
        (HELLO, "Thai. On second thoughts, not Thai", "deny(food=thai)"),
        (HELLO, "cheap, actually any price", "inform(pricerange=dontcare)"),
        (HELLO, "Greek instead of Thai", "inform(food=greek) deny(food=thai)"),
        (HELLO, "I'm in the north but want to eat in the centre", "inform(area=centre)"),
        (HELLO, "I wanted Thai but I'll go with Greek instead", "inform(food=greek)"),
        (HELLO, "I'd prefer Thai over Greek", "inform(food=thai)"),
        (HELLO, "Thai or Greek", "inform(food=thai, food=greek)"),
        (HELLO, "cheap/moderate", "inform(pricerange=cheap, pricerange=moderate)"),
        (HELLO, "Thai, failing that Greek", "inform(food=thai, food=greek)"),
    ],
    "values that are no wish": [
        (HELLO, "we ate Italian last night, something else", "deny(food=italian) reqalts()"),
        (HELLO, "had chinese yesterday thai please", "deny(food=chinese) inform(food=thai)"),
        (HELLO, "I had Thai yesterday and want it again", "inform(food=thai)"),
        (HELLO, "something different, we always get Thai", "reqalts() deny(food=thai)"),
        (HELLO, "I had Thai in mind", "inform(food=thai)"),
        (HELLO, "my French friend wants sushi", "aside(=French) inform(food=japanese)"),
        (HELLO, "I'm Italian", "aside(=Italian)"),
        (HELLO, "I'm veg", "inform(food=vegetarian)"),
        (HELLO, "I'm vegetarian", "inform(food=vegetarian)"),
        (HELLO, "Do you understand Spanish?", "language()"),
        (HELLO, "can you speak Spanish", "language()"),
    ],
    "wishes that cannot be used": [
        (HELLO, "Peruvian please", "inform(food=peruvian)"),
        (HELLO, "South American food", "inform(food=south american)"),
        (HELLO, "halal Indian", "unknown(=halal) inform(food=indian)"),
        (HELLO, "Klingon food", "unknown(food=Klingon)"),
        (HELLO, "a romantic Thai place", "unknown(=romantic) inform(food=thai)"),
        (HELLO, "Greek near the station", "inform(food=greek) unknown(=station)"),
        (HELLO, "cheap, with a river view", "inform(pricerange=cheap) unknown(=river view)"),
        (HELLO, "Je cherche un restaurant pas cher au centre", "foreign()"),
        (HELLO, "Thai near me", "inform(food=thai) unknown(=near me)"),
        (OFFER, "book a table for two", "book()"),
    ],
    "references": [
        (OFFER, "the second one", "refer(=2)"),
        (OFFER, "what was the previous one?", "refer(=previous)"),
        (OFFER, "go back", "refer(=previous)"),
        (OFFER, "address of the 1st", "request(address) refer(=1)"),
        (OFFER, "not the first one", "reject(=1)"),
        (OFFER, "the number of the ivory badgr", "request(phone) inform(name=The Ivory Badger)"),
        (OFFER, "first, the phone number", "request(phone)"),
        (OFFER, "wait a second", ""),
        (OFFER, "I'll take the Thai one", "inform(food=thai) refer()"),
        (OFFER, "coper ketle's address", "inform(name=The Copper Kettle) request(address)"),
        (OFFER, "where is the Jolly Otter?", "request(address) inform(name=The Jolly Otter)"),
        (OFFER, "anything but the Jolly Otter", "deny(name=The Jolly Otter) reqalts()"),
        (OFFER, "number for the blue moon", "request(phone) unknown(name=blue moon)"),
        (OFFER, "cheaper, same cuisine", "below(pricerange) keep(food)"),
        (OFFER, "Pizza Palace phone number", "unknown(name=Pizza Palace) request(phone)"),
        (
            OFFER,
            "is the Amber Dragon cheap?",
            "unknown(name=Amber Dragon) confirm(pricerange=cheap)",
        ),
    ],
    "questions": [
        (MORE, "is it in the north?", "confirm(area=north)"),
        (MORE, "one more thing, is it cheap?", "confirm(pricerange=cheap)"),
        (MORE, "do they serve Thai", "confirm(food=thai)"),
        (MORE, "it's cheap, right?", "confirm(pricerange=cheap)"),
        (MORE, "do you know if it is expensive", "confirm(pricerange=expensive)"),
        (MORE, "is the first one cheap", "refer(=1) confirm(pricerange=cheap)"),
        (MORE, "is there a cheap one?", "inform(pricerange=cheap)"),
        (MORE, "I need the price range and postcode", "request(pricerange, postcode)"),
        (MORE, "what cuisines do you have?", "options(food)"),
    ],
    "leaving": [
        (OFFER, "no, not there", "reject()"),
        (OFFER, "I've been there", "reject()"),
        (OFFER, "anything but that", "reject()"),
        (OFFER, "not keen", "reject()"),
        (OFFER, "bye. oh wait, what's the address?", "request(address)"),
        (OFFER, "don't say goodbye yet", ""),
        (OFFER, "that's all too expensive", "deny(pricerange=expensive) below(pricerange)"),
        (OFFER, "I'm good with that", ""),
        (OFFER, "thanks for your help, that's all", "bye()"),
        (OFFER, "is there really nothing else", "reqalts()"),
        (OFFER, "more?", "reqalts()"),
        (OFFER, "that's all?", "reqalts()"),
        (OFFER, "ta, see ya", "bye()"),
        (OFFER, "ciao", "bye()"),
        (MORE, "I'm not done", ""),
    ],
    "the chat itself": [
        (HELLO, "what can you do?", "help()"),
        (HELLO, "can you help me find Thai food", "inform(food=thai)"),
        (OFFER, "let's start again, Greek", "restart() inform(food=greek)"),
        (OFFER, "forget all that", "restart()"),
    ],
}
IN_HOTELS = [
    (HELLO, "at least three stars", "at_least(stars=3)"),
    (HELLO, "3+ stars", "at_least(stars=3)"),
    (HELLO, "3 or 4 stars", "inform(stars=3, stars=4)"),
    (HELLO, "more than 2 stars", "above(stars=2)"),
    (HELLO, "nothing under 3 stars", "at_least(stars=3)"),
    (HELLO, "a one-star place", "inform(stars=1)"),
    (HELLO, "4 stars for 2 people", "inform(stars=4) unknown(=2 people)"),
    (HELLO, "wifi isn't necessary", "inform(internet=dontcare)"),
    (HELLO, "no need for parking or wifi", "inform(parking=dontcare, internet=dontcare)"),
    (HELLO, "I need wifi but not parking", "inform(internet=yes, parking=dontcare)"),
    (HELLO, "I'm after a 3 star place", "inform(stars=3)"),
    ("request(internet)", "the north is fine", "inform(area=north)"),
    (HELLO, "I don't need a hotel with parking", "prefer(type=hotel) inform(parking=dontcare)"),
    (HELLO, "with no wifi, sorry, with wifi", "inform(internet=yes)"),
    (HELLO, "3 stars, sorry 4", "inform(stars=4)"),
    (HELLO, "no wifi needed", "inform(internet=dontcare)"),
    (HELLO, "I don't have a car", "inform(parking=dontcare)"),
    (HELLO, "a hotel, not a B&B", "prefer(type=hotel) deny(type=guesthouse)"),
    (HELLO, "I don't want a hotel in the north", "prefer(type=hotel) deny(area=north)"),
    ("request(type)", "hotel", "inform(type=hotel)"),
    (INN, "where is the hotel?", "request(address)"),
    (INN, "one with more stars", "above(stars)"),
    (INN, "can I park there?", "request(parking)"),
    (HELLO, "parking's not a priority", "inform(parking=dontcare)"),
    (HELLO, "4 stars or nothing", "inform(stars=4)"),
    (INN, "only 3 stars?", "confirm(stars=3)"),
    (INN, "is wifi included", "request(internet)"),
    (INN, "no parking?", "request(parking)"),
    (INN, "parking would be nice but not essential", "inform(parking=dontcare)"),
    (INN, "Hilton phone number", "unknown(name=Hilton) request(phone)"),
    (INN, "what about wifi", "request(internet)"),
    (INN, "is there one with parking?", "inform(parking=yes)"),
    (INN, "but it doesn't have parking", "inform(parking=yes)"),
    (INN, "does the Acorn have wifi", "inform(name=acorn guest house) request(internet)"),
    (INN, "phone for gonvile", "request(phone) inform(name=gonville hotel)"),
]


def meaning(understanding, system, text):
    best = understanding(text, parse_acts(system))[0]
    unused = understanding.unused(text, parse_acts(system))
    return {act for act in (*best.acts, *unused) if act.kind not in MANNERS}


@pytest.mark.parametrize(
    ("system", "text", "acts"), [r for rows in SENTENCES.values() for r in rows]
)
def test_in_the_town(system, text, acts):
    assert meaning(TOWN, system, text) == set(parse_acts(acts))


@pytest.mark.parametrize(("system", "text", "acts"), IN_HOTELS)
def test_among_hotels(system, text, acts):
    assert meaning(HOTELS, system, text) == set(parse_acts(acts))


@pytest.mark.parametrize(
    "negation", ["I don't want", "I'd like to avoid", "we can't do", "not", "I hate", "sick of"]
)
@pytest.mark.parametrize("between", ["", "anything", "any places", "somewhere that's"])
@pytest.mark.parametrize("system", [HELLO, MORE, "request(area)"])
def test_a_negation_reaches_over_small_words_and_no_further(negation, between, system):
    text = f"{negation} {between} Thai or in the north, cheap please"
    acts = "deny(food=thai, area=north) inform(pricerange=cheap)"
    assert meaning(TOWN, system, text) == set(parse_acts(acts))


IN_DOUBT = """Thai makes me gag; we abhor Thai; I'm so over Thai; I want Thai banned; screw Thai;
    goodbye to Thai food; my doctor forbids Thai; I have a problem with Thai; Thai is useless to me;
    Thai upsets my stomach; there's no way I'm eating Thai; Thai, never again; Thai food. I hate it;
    I like Thai but not today; I love Thai but we had it yesterday; Thai is my least favourite;
    I don't like spicy food like Thai; the thought of Thai revolts me;
    I'm trying to curb Thai; my kids refuse to eat Thai;
    I abhor Thai food somewhere cheap in the centre"""
PLAINLY = """Thai sounds good; Thai is my favourite; Thai is a must; Thai is what I want;
    Thai it is; could murder a Thai; I'd kill for some Thai; taking my wife out for Thai;
    authentic Thai; a snug Thai place; cheap Thai byob; Thai over in the north;
    Thai, I don't mind where; I've never been here before, I'd like Thai;
    we went shopping and now want Thai"""


def readings_of_thai(text):
    heard = TOWN(text.strip())
    return {(act.kind, h.confidence) for h in heard for act in h.acts if act.value == "thai"}


@pytest.mark.parametrize("text", IN_DOUBT.split(";"))
def test_what_may_be_a_refusal_is_in_doubt(text):
    assert readings_of_thai(text) == {("inform", 0.5), ("deny", 0.5)}


@pytest.mark.parametrize("text", PLAINLY.split(";"))
def test_a_plain_request_is_not(text):
    assert readings_of_thai(text) == {("inform", 1)}


def test_unused_words_are_no_part_of_the_meaning():
    assert TOWN("Thai with a garden") == TOWN("Thai")
    assert TOWN.unused("Thai with a garden") == parse_acts("unknown(=garden)")


def test_no_phrase_is_two_cues():
    phrases = [phrase for row in data("english")["cues"].values() for phrase in cells(row)]
    assert sorted(phrases) == sorted(set(phrases))
