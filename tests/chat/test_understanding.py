import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym.chat import Reading, Understanding
from dialgym.chat.scoring import score_understanding, spoken_domain
from dialgym.corpus.dstc2 import read_dstc2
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
    return set(understanding(text, parse_acts(system))[0].acts)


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


def test_dstc2_dev_transcripts(public_data):
    archive = public_data / "dstc2" / "dstc2_traindev.tar.xz"
    train, dev = read_dstc2(archive, "train"), read_dstc2(archive, "dev")
    scores = score_understanding(Understanding(spoken_domain(train)), dev)
    assert scores["transcript"] >= 0.93
