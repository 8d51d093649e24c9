"""Times, numbers and routes, in single messages and in whole conversations."""

import operator
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialgym.chat import ChatService
from dialgym.domain import Act, Domain, Slot, as_domain, parse_acts
from dialgym.language.understanding import Understanding

TRAINS = Understanding(as_domain("trains"))
BOOKING = Understanding(
    Domain(
        "table",
        (Slot("time", ("12:30", "19:00")), Slot("people", ("2", "4")), Slot("day", ("friday",))),
        (),
        ({"name": ("T1",)},),
    )
)
ROUTE = "departure=Oxbury, destination=Kelderby"
OFFER = f"offer(name=TR1000) inform({ROUTE}, leaveat=09:21) search({ROUTE})"


def meant(understanding, text, system=""):
    acts = parse_acts(system)
    return {*understanding(text, acts)[0].acts, *understanding.unused(text, acts)}


@pytest.mark.parametrize(
    ("system", "text", "meaning"),
    [
        ("", "after 9:15", "above(leaveat=09:15)"),
        ("", "after nine", "above(leaveat=09:00)"),
        ("", "after 9.15 p.m.", "above(leaveat=21:15)"),
        ("", "after 5 in the morning", "above(leaveat=05:00)"),
        ("", "by 5pm", "at_most(arriveby=17:00)"),
        ("", "leave by quarter to ten", "at_most(leaveat=09:45)"),
        ("", "no later than noon", "at_most(arriveby=12:00)"),
        ("", "arrive by 1am", "at_most(arriveby=25:00)"),
        ("", "not before 10", "at_least(leaveat=10:00)"),
        ("", "between 9 and 11", "at_least(leaveat=09:00) at_most(leaveat=11:00)"),
        ("", "7-9pm", "at_least(leaveat=19:00) at_most(leaveat=21:00)"),
        ("", "at 09:50", "at_least(leaveat=09:50)"),
        ("", "around 3", "around(leaveat=15:00)"),
        ("", "half nine ish", "around(leaveat=09:30)"),
        ("", "before 9, sorry, 8", "below(leaveat=08:00)"),
        ("", "leave after 9 and arrive by 11", "above(leaveat=09:00) at_most(arriveby=11:00)"),
        ("", "leave after 4, arrive before 7", "above(leaveat=16:00) below(arriveby=19:00)"),
        ("", "I can't leave Oxbury before 9", "inform(departure=Oxbury) at_least(leaveat=09:00)"),
        ("", "friday evening", "inform(day=friday) at_least(leaveat=18:00) at_most(leaveat=24:00)"),
        ("", "the last train", "highest(leaveat)"),
        ("", "leaving at 9 for 2", "at_least(leaveat=09:00) unknown(=2)"),
        ("", "I'd rather not leave before 8", "at_least(leaveat=08:00)"),
        (
            "",
            "no, 4 and 6 in the morning",
            "negate() at_least(leaveat=04:00) at_most(leaveat=06:00)",
        ),
        ("", "before lunch", "unknown(=before lunch)"),
        (
            "",
            "the last train at night",
            "highest(leaveat) at_least(leaveat=18:00) at_most(leaveat=24:00)",
        ),
        (
            "request(destination)",
            "a meeting in Oxbury at 10",
            "inform(destination=Oxbury) at_most(arriveby=10:00)",
        ),
        (OFFER, "half an hour later", "at_least(leaveat=09:51)"),
        (OFFER, "anything before that?", "below(leaveat)"),
        (
            "search(leaveat=after 18:00)",
            "I meant arriving",
            "inform(leaveat=dontcare) above(arriveby=18:00)",
        ),
        ("", "oxbury -> kelderby", f"inform({ROUTE})"),
        ("", "I'd like to travel between Oxbury and Kelderby", f"inform({ROUTE})"),
        ("", "looking to travel Oxbury to Kelderby", f"inform({ROUTE})"),
        ("", "trains out of Oxbury", "inform(departure=Oxbury)"),
        ("", "to Paris tomorrow", "unknown(destination=Paris) unknown(day=tomorrow)"),
        ("", "we can't set off until 11", "at_least(leaveat=11:00)"),
        (
            "",
            "no earlier than 7, no later than 9",
            "at_least(leaveat=07:00) at_most(leaveat=09:00)",
        ),
        ("", "weds after 5 under 200", "inform(day=wednesday) above(leaveat=17:00) unknown(=200)"),
        (OFFER, "and the fare?", "request(price)"),
        ("", "for 2 people", "unknown(=2 people)"),
        ("", "under £20", "unknown(price=£20)"),
        ("request(leaveat)", "9", "at_least(leaveat=09:00)"),
        ("request(arriveby)", "nine thirty", "at_most(arriveby=09:30)"),
        ("request(leaveat)", "one please", "at_least(leaveat=13:00)"),
        ("request(leaveat)", "one moment", ""),
        ("request(leaveat)", "one that leaves after 16:00", "above(leaveat=16:00)"),
        ("", "leave at one", "at_least(leaveat=13:00)"),
        ("request(day)", "tomorrow", "unknown(day=tomorrow)"),
        (f"{OFFER} search(arriveby=before 11:00)", "make it 12", "below(arriveby=12:00)"),
        (OFFER, "an earlier train", "below(leaveat)"),
        (OFFER, "that's too early", "above(leaveat)"),
        (OFFER, "when does it get to Kelderby?", "request(arriveby)"),
        (OFFER, "what's the travel time?", "request(duration)"),
        (OFFER, "is it under £20?", "request(price)"),
        (OFFER, "not Oxbury, Ashcombe", "deny(departure=Oxbury) inform(departure=Ashcombe)"),
        (OFFER, "change the destination to Ashcombe", "inform(destination=Ashcombe)"),
        ("", "from Oxbury to Kelderby", f"inform({ROUTE})"),
        ("", "to Kelderby from Oxbury", f"inform({ROUTE})"),
        ("", "Oxbury to Kelderby", f"inform({ROUTE})"),
        ("", "oxbury-kelderby", f"inform({ROUTE})"),
        ("", "I'm in Oxbury and need to be in Kelderby", f"inform({ROUTE})"),
        ("", "what leaves Oxbury for Kelderby?", f"inform({ROUTE})"),
        ("", "to Oxbury, sorry, Kelderby", "inform(destination=Kelderby)"),
        ("", "from Paris to Oxbury", "unknown(departure=Paris) inform(destination=Oxbury)"),
        ("request(departure)", "Oxbury", "inform(departure=Oxbury)"),
        ("request(destination)", "Oxbury", "inform(destination=Oxbury)"),
        ("request(departure)", "to Oxbury", "inform(destination=Oxbury)"),
    ],
)
def test_a_message_about_trains(system, text, meaning):
    assert meant(TRAINS, text, system) == set(parse_acts(meaning))


@pytest.mark.parametrize("people", ["for 4 people", "for 4", "for four of us"])
def test_listed_times_and_numbers_are_meant_exactly(people):
    wishes = parse_acts("inform(day=friday, time=19:00, people=4)")
    assert meant(BOOKING, f"on friday at 7pm {people}") == set(wishes)


WORDS = (
    "from to Oxbury Kelderby leave arrive after by not no , - and or between 9 09:15 24:10 99 pm "
    "half past one hundred k £ 1,5 kg ish than more later first train morning when sorry ٣ 1e9"
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split())), st.sampled_from([" ", ""]))
def test_any_words_give_probabilities(words, joint):
    for understanding in TRAINS, BOOKING:
        heard = understanding(joint.join(words), parse_acts(OFFER))
        assert 0 < sum(hypothesis.confidence for hypothesis in heard) <= 1 + 1e-9


class Talk:
    """One conversation, which answers the policy's questions about other slots with "any"."""

    def __init__(self, service):
        self.service, self.id = service, service.open().id
        self.venues = {venue["name"][0]: venue for venue in service.domain.venues}
        self.essential = {slot.name for slot in service.domain.informable if slot.essential}

    def __call__(self, text):
        """The venue that is offered, or None."""
        answer = self.service.say(self.id, text)
        self.reply, (kind, slot, name) = answer.reply, answer.acts[0]
        if kind == "request" and slot not in self.essential:
            return self("any")
        return {s: v[0] for s, v in self.venues[name].items()} if kind == "offer" else None


@pytest.fixture(scope="module")
def railway(public_data):
    with ChatService(domain=public_data / "venues" / "train_db.json") as service:
        yield service


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rng, path = random.Random(0), tmp_path_factory.mktemp("shop") / "laptops.csv"
    rows = (
        f'Model {n},"£{rng.randint(30, 190) * 10 - 1:,}",{rng.choice([8, 16, 32])} GB,{n / 40 + 1}'
        for n in range(60)
    )
    path.write_text("\n".join(["Name,Price,RAM,Weight (kg)", *rows]), "utf-8")
    with ChatService(domain=path) as service:
        yield service


BOUNDS = {
    "leaving after": ("leaveat", operator.gt, min),
    "not leaving before": ("leaveat", operator.ge, min),
    "leaving before": ("leaveat", operator.lt, max),
    "arriving by": ("arriveby", operator.le, max),
    "arriving before": ("arriveby", operator.lt, max),
}


def test_the_train_nearest_any_bound_is_offered_or_none(railway):
    rng, trains = random.Random(0), railway.domain.venues
    for _ in range(60):
        like, words = rng.choice(trains), rng.choice([*BOUNDS])
        slot, holds, best = BOUNDS[words]
        time = min(rng.choice([like[slot][0], f"{rng.randint(4, 23):02}:15"]), "23:59")
        journey = {end: like[end] for end in ("departure", "destination", "day")}
        fitting = [t[slot][0] for t in trains if journey.items() <= t.items()]
        fitting = [own for own in fitting if holds(own, time)]
        talk = Talk(railway)
        offered = talk(
            "{} to {} on {}, {} {}".format(*(v for (v,) in journey.values()), words, time)
        )
        assert (offered and offered[slot]) == best(fitting, default=None)
        assert time in talk.reply


def test_later_and_earlier_trains(railway):
    talk = Talk(railway)
    talk("I need a train from Ely to Cambridge on Monday after 9:15")
    assert talk.reply == (
        "I looked for a train from Ely to Cambridge on Monday, leaving after 09:15. "
        "How about TR2987? It is a train from Ely to Cambridge on Monday, leaving at 09:35 and "
        "arriving at 09:52."
    )
    assert talk("a later train")["leaveat"] == "11:35"
    assert talk("anything earlier?")["leaveat"] == "09:35"
    assert talk("earlier") is None
    assert talk.reply.endswith("leaving at 07:35. Would that do?")
    assert talk("yes")["leaveat"] == "07:35"
    assert talk("how about after 7:30")["leaveat"] == "07:35"
    assert talk("too early, make it around noon")["leaveat"] == "11:35"
    assert talk("the last train")["leaveat"] == "23:35"
    assert talk("later") is None
    assert talk.reply.startswith("I know of no such train that leaves after 23:35.")
    assert talk("the other way round")["arriveby"] == "24:07"
    assert talk.reply.endswith("arriving at 00:07.")


def test_the_ends_of_a_journey_are_asked_for_and_corrected(railway):
    talk = Talk(railway)
    for text, reply in [
        ("Ely", "Would you like a train from Ely, or one to Ely?"),
        ("from", "All right, a train from Ely. Where are you going?"),
        ("no, to Ely", "All right, a train to Ely. Where are you leaving from?"),
        ("Cambridge", "All right, a train from Cambridge to Ely. Which day would you like?"),
    ]:
        assert (talk(text), talk.reply) == (None, reply)
    assert talk("sat at 6pm")["leaveat"] == "19:50"
    assert talk("no, by 5pm")["arriveby"] == "16:07"
    assert talk("I don't want to go to Ely") is None
    assert talk.reply.endswith("Where are you going?")
    assert talk("Liverpool Street")["destination"] == "london liverpool street"


def test_a_vague_time_is_asked_about(railway):
    reply = railway.say(railway.open().id, "Ely to Cambridge on Sunday, not too early").reply
    assert reply.endswith("on Sunday. When would you like to leave?")


def test_after_a_time_leaves_out_that_time(public_data):
    with ChatService(domain=public_data.parent / "inputs" / "trains.csv") as service:
        assert Talk(service)("to Oxbury, leaving after 05:50")["leaves"] == "09:50"


def price(laptop):
    return int(laptop["price"].removeprefix("£"))


@pytest.mark.parametrize(
    "text",
    [
        "under £800",
        "800 pounds or less",
        "I can't spend more than 800",
        "my budget is eight hundred",
    ],
)
def test_a_price_as_people_say_it(shop, text):
    prices = [int(venue["price"][0][1:]) for venue in shop.domain.venues]
    assert price(Talk(shop)(text)) == max(p for p in prices if p <= 800)


def test_cheaper_laptops(shop):
    talk = Talk(shop)
    found = [talk("at most 1,200 pounds, 16gb or more, lighter than 2000 g")]
    assert "at most £1200, with at least 16 GB of memory, weighing under 2 kg" in talk.reply
    while laptop := talk("cheaper"):
        assert price(laptop) < price(found[-1])
        found.append(laptop)
    assert len(found) > 5
    assert all(one["ram"] != "8 GB" and float(one["weight (kg)"]) < 2 for one in found)
    assert price(talk("the cheapest")) == price(found[-1])


def test_an_amount_in_doubt_is_asked_about_as_a_bound(shop):
    talk = Talk(shop)
    assert talk("we frobnicate 800 pounds") is None
    assert talk.reply.endswith("a laptop costing at most £800, is that right?")
    assert 700 < price(talk("yes")) <= 800


def test_bounds_outlive_a_restart(database):
    with ChatService(database, domain="trains") as service:
        talk = Talk(service)
        first = talk("Wendlebury to Oxbury on friday, arriving by 3")
    with ChatService(database) as talk.service:
        assert talk("another")["arriveby"] < first["arriveby"] <= "15:00"


def test_a_wish_that_is_given_as_a_bound_is_honoured():
    domain = as_domain("trains")
    plain = replace(domain, informable=domain.informable[-1:])
    wish = [((Act("inform", "leaveat", "after 09:16"),), 1.0)]
    with ChatService(domain=plain, understand=lambda readings, system: wish) as service:
        times = [venue["leaveat"][0] for venue in plain.venues]
        assert Talk(service)("…")["leaveat"] == min(time for time in times if time > "09:16")


def test_after_is_said_of_a_time_though_a_price_came_just_before():
    slots = Slot("price", ("£5", "£40"), scale="number"), Slot("time", ("19:00",), scale="time")
    shows = Domain("show", slots, (), ({"name": ("A",), "price": ("£5",), "time": ("19:00",)},))
    heard = meant(Understanding(shows), "under £30, after 6")
    assert heard == {*parse_acts("below(price=£30) above(time=18:00)")}


def test_a_step_beyond_a_bound_that_nothing_meets_replaces_it():
    with ChatService(domain="trains", from_scratch=True) as chat:
        conversation, _ = chat.open()
        chat.say(conversation, "Oxbury to Wendlebury on Friday, arriving before 04:00")
        assert "after 04:00 and before" not in chat.say(conversation, "A later one").reply
