"""Whole conversations as people type them, with the policy that a new chat starts from."""

import numpy as np
import pytest

from dialgym.chat import ChatService
from dialgym.domain import Domain, Slot

CHEAP_INDIAN, DEAR_ITALIAN = "cheap Indian in the centre", "expensive Italian in the centre"


class Chat:
    """One conversation, which answers the policy's own questions with "any"."""

    def __init__(self, service):
        self.service, self.id = service, service.open().id
        self.venues = {venue["name"][0]: venue for venue in service.domain.venues}

    def say(self, text):
        self.last = self.service.say(self.id, text)
        return self.last.reply

    def find(self, text):
        """The venue that is offered for these words, or None."""
        self.say(text)
        while (kind := self.last.acts[0].kind) in ("request", "confirm"):
            self.say("any" if kind == "request" else "yes")
        if kind != "offer":
            return None
        name = self.last.acts[0].value
        assert name.lower() in self.last.reply.lower()
        return {slot: values[0] for slot, values in self.venues[name].items() if values}

    def each(self, text):
        """Every venue that is offered, until the chat says that there are no more."""
        found = [self.find(text)]
        while (venue := self.find("another")) and "no other" not in self.last.reply:
            assert venue not in found
            found.append(venue)
        return found


@pytest.fixture(scope="module")
def town():
    with ChatService() as service:
        yield service


@pytest.fixture(scope="module")
def hotels(public_data):
    with ChatService(domain=public_data / "venues" / "hotel_db.json") as service:
        yield service


@pytest.fixture
def chat(town):
    return Chat(town)


@pytest.fixture
def inn(hotels):
    return Chat(hotels)


def having(venues, slot):
    return {venue[slot] for venue in venues}


def test_a_refusal_among_wishes(chat):
    found = chat.each("no Indian please, somewhere cheap in the centre")
    assert {venue["name"] for venue in found} == {
        name
        for name, venue in chat.venues.items()
        if (*venue["area"], *venue["pricerange"]) == ("centre", "cheap")
        and venue["food"] != ("indian",)
    }


@pytest.mark.parametrize(
    ("text", "food"), [("I can't stand Indian food", "indian"), ("I'm allergic to fish", "seafood")]
)
def test_a_refusal_alone(chat, text, food):
    chat.find(text)
    assert f"that is not {food}" in chat.last.reply.lower()
    assert food not in having(chat.each("the north"), "food")


def test_nothing_too_expensive(chat):
    found = chat.each("I don't want anything too expensive, Italian in the centre")
    assert (having(found, "food"), having(found, "pricerange")) == ({"italian"}, {"moderate"})


@pytest.mark.parametrize("text", ["that's too expensive", "anything less expensive?"])
def test_a_cheaper_venue_or_that_there_is_none(chat, text):
    chat.find(DEAR_ITALIAN)
    assert chat.find(text)["pricerange"] == "moderate"
    assert chat.find(text) is None
    assert "cannot find a cheap Italian restaurant in the centre" in chat.last.reply
    assert chat.find("Indian then")["pricerange"] == "cheap"
    assert "no cheaper restaurant" in chat.say(text)


def test_a_language_is_no_wish(chat):
    assert "only know English" in chat.say("do you speak English?")
    assert not any(chat.service.belief(chat.id).values())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("cheap Ethiopian food in the centre", "no restaurant serving Ethiopian food"),
        ("Quiero comida etíope barata en el centro", "did not understand"),
        ("cheap Martian food in the centre", "do not know the food “Martian”"),
        (
            "Chinese in the north, not expensive",
            "cannot find a Chinese restaurant in the north that",
        ),
    ],
)
def test_it_says_what_it_does_not_have(chat, text, said):
    assert said in chat.say(text)
    assert "offer" not in {act.kind for act in chat.last.acts}


def test_it_says_what_it_could_not_use_and_what_it_looked_for(chat):
    reply = chat.say("somewhere romantic in the centre, Thai or Greek, any price")
    assert "could not use “romantic”" in reply
    assert "I looked for a Thai or Greek restaurant in the centre" in reply
    assert having(chat.each("Thai or Greek"), "food") == {"thai", "greek"}


def test_a_value_that_the_domain_lacks_stands_until_another_is_named(chat):
    assert chat.find("Ethiopian") is chat.find("in the north then") is None
    assert "You could choose" in chat.say("what else do you have?")
    assert chat.find("Chinese")["area"] == "north"


def test_a_suggestion_may_be_accepted(chat):
    assert "I do have a Chinese restaurant in the centre" in chat.say(
        "Chinese in the north, not expensive"
    )
    venue = chat.find("ok")
    assert venue["food"] == "chinese"
    assert venue["pricerange"] != "expensive"


def test_a_refusal_holds_until_it_is_taken_back(chat):
    chat.find("not expensive, no Indian")
    assert "indian" not in having(chat.each("any food, in the west"), "food")
    assert chat.find("Indian after all")["pricerange"] != "expensive"
    assert chat.find("expensive is fine")["pricerange"] == "expensive"


def test_a_correction(chat):
    venue = chat.find("expensive indian in the west, no wait, make that cheap")
    assert (venue["pricerange"], venue["food"], venue["area"]) == ("cheap", "indian", "west")


def test_yesterdays_meal(chat):
    assert chat.find("I had Chinese yesterday so I'd like Thai tonight")["food"] == "thai"


def test_it_asks_when_in_doubt(chat):
    assert "Thai food, or one serving Greek" in chat.say("I want Thai but my wife wants Greek")
    assert chat.find("the second")["food"] == "greek"
    assert "an Indian restaurant, is that right?" in chat.say("Indian makes me gag")
    assert "indian" not in having(chat.each("no, cheap and any food"), "food")


def test_one_question_settles_several_doubts(chat):
    assert "an Indian or Italian restaurant, is that" in chat.say("curry and pizza make me gag")
    assert having(chat.each("no, any food in the west"), "food").isdisjoint({"indian", "italian"})


def test_a_correction_without_its_comma_is_asked_about(chat):
    assert "in the east, or one in the west" in chat.say("Indian in the east, no west")


def test_it_does_not_repeat_itself(chat):
    assert "Try changing" not in chat.say("cheap Italian in the centre")
    assert chat.say("ok number please").startswith("Let us find a restaurant first. I do have")
    venue = chat.find("yes, and its number")
    assert venue["phone"] in chat.last.reply
    assert chat.say("in the centre please").startswith(f"{venue['name']} still fits.")
    assert chat.say("whatever") != chat.say("whatever")


def test_earlier_venues(chat):
    first, second = chat.find(CHEAP_INDIAN), chat.find("another")
    assert chat.find("go back to the first one") == first != second
    assert chat.find("the second one") == second
    assert first["phone"] in chat.say("the phone number of the first one")
    thai = chat.find("Thai")
    assert first["address"] in chat.say("where is the first?")
    assert thai["phone"] in chat.say("phone for the Thai one")
    assert "not suggested" in chat.say("the fifth one")


def test_venues_by_name(chat):
    current = chat.find(DEAR_ITALIAN)
    reply = chat.say("phone of The Golden Dragon")
    assert "no restaurant called Golden Dragon" in reply
    assert current["phone"] not in reply + chat.say("thanks")
    assert chat.venues["The Amber Heron"]["phone"][0] in chat.say("phone of Amber Herron")
    assert chat.venues["The Jolly Otter"]["phone"][0] in chat.say("and the Jolly Otter?")
    assert "whole name" in chat.say("the address of the Quince")
    assert chat.venues["The Ivory Quince"]["address"][0] in chat.say("Ivory Quince")


def test_turning_a_venue_down(chat):
    texts = DEAR_ITALIAN, "I don't like that one", "not that one", "no"
    *refused, kept = (chat.find(text)["name"] for text in texts)
    assert len({*refused, kept}) == 4
    assert having(chat.each("any price"), "name").isdisjoint(refused)


def test_an_answer_and_then_goodbye(chat):
    venue = chat.find(CHEAP_INDIAN)
    reply = chat.say("Thanks! What's the phone number? Bye")
    assert reply.index(venue["phone"]) < reply.index("goodbye")
    assert chat.last.done


def test_ciao_greets(chat):
    assert chat.find(f"Ciao! {CHEAP_INDIAN}")["food"] == "indian"


def test_a_question_is_no_search(chat):
    venue = chat.find(CHEAP_INDIAN)
    chat.say("thanks")
    assert chat.say("is it expensive?") == f"No. The price range of {venue['name']} is cheap."


def test_two_matches_and_no_more(chat):
    assert chat.find("Japanese") != chat.find("any other?")
    assert all("no other restaurant" in chat.say("any other?") for _ in range(2))


def test_help_yes_and_starting_over(chat):
    assert "area, food or price range" in chat.say("help")
    chat.find("cheap, in the centre, not Indian")
    assert "anything else?" in chat.say("thanks")
    assert chat.say("yes").startswith("What would you like?")
    assert "start again" in chat.say("start over")
    assert not any(chat.service.belief(chat.id).values())
    assert {"indian"} < having(chat.each("the west"), "food")


def test_turns_that_rules_take_are_no_steps(town):
    def steps(*texts):
        chat = Chat(town)
        for text in texts:
            chat.say(text)
        town.hang_up(chat.id)
        return town.store.lessons(after=0)[-1].steps()

    plain, helped = steps(CHEAP_INDIAN, "bye"), steps("help", CHEAP_INDIAN, "the first one", "bye")
    np.testing.assert_array_equal(plain[1], helped[1])
    assert len(helped[0]) == 3
    assert [len(part) for part in steps("help")] == [2, 1]


def test_stars(inn):
    assert inn.find("4* hotel with parking in the centre")["stars"] == "4"
    assert "no hotel with 5 stars" in inn.say("5 star hotel")
    assert having(inn.each("at least 3 stars, anywhere"), "stars") == {"3", "4"}


def test_a_guesthouse_is_a_hotel_too(inn):
    found = inn.each("I need a 4-star hotel with parking in the north")
    assert (len(found), having(found, "type")) == (7, {"guesthouse"})
    assert found[-1]["phone"] in inn.say("Can I have the hotel's phone number?")
    assert inn.say("is there parking?") == f"Yes, {found[-1]['name'].title()} has parking."
    assert "cannot find" in inn.say("I want a hotel")


def test_parking_that_is_not_needed(inn):
    assert having(inn.each("I don't need parking, in the east"), "parking") == {"yes", "no"}


def test_an_offer_reads_well(inn):
    assert inn.say("allenbell").endswith(
        "Allenbell. It is a cheap 4-star guesthouse in the east, with internet and parking."
    )
    assert inn.say("the rating of el shaddai?") == "El Shaddai has no star rating."


def test_after_a_time():
    times = {"T1": "05:50", "T2": "09:50", "T3": "17:15"}
    venues = tuple({"name": (name,), "leaves": (time,)} for name, time in times.items())
    trains = Domain("train", (Slot("leaves", (*times.values(),)),), (), venues)
    with ChatService(domain=trains) as service:
        for text, names in [
            ("leaving after 05:50", {"T2", "T3"}),
            ("before 9:51", {"T1", "T2"}),
            ("before 9am", {"T1"}),
            ("after 5pm", {"T3"}),
        ]:
            assert having(Chat(service).each(text), "name") == names
