"""What simulated callers type."""

import re
from random import Random

import pytest

from dialgym.domain import Domain, Slot, as_domain, parse_acts
from dialgym.language.plain_wishes import PlainUnderstanding
from dialgym.language.typist import Typist


def typed(typist, acts, system="hello()", count=300):
    return [typist(parse_acts(acts), parse_acts(system), Random(seed)) for seed in range(count)]


@pytest.mark.parametrize(
    "acts", ["inform(food=thai, area=north)", "inform(area=dontcare)", "request(phone)", "bye()"]
)
def test_each_split_has_several_wordings_of_its_own(acts):
    train, test = (
        {text.lower() for text in typed(Typist(as_domain(None), split, 0, 0), acts)}
        for split in ("train", "test")
    )
    assert train.isdisjoint(test)
    assert len(train) > len(test) >= 3


def test_typos_come_at_the_rate_that_was_set():
    texts = typed(Typist(as_domain(None), typos=0.25), "inform(food=vietnamese)", count=1000)
    assert sum("vietnamese" not in text.lower() for text in texts) == pytest.approx(250, abs=45)


def test_a_correction_names_another_value_first():
    domain = as_domain(None)
    texts = typed(Typist(domain, typos=0, corrections=1), "inform(food=thai)", "request(food)")
    others = "|".join(set(domain.informable[1].values) - {"thai"})
    assert sum(bool(re.search(f"({others}).*thai", text.lower())) for text in texts) > 150
    assert not any(re.search(f"thai.*({others})", text.lower()) for text in texts)


def test_a_domains_own_words_are_typed():
    colour = Slot("c", ("red", "blue"), "colour", aliases=("shade",), synonyms={"red": ("ruby",)})
    domain = Domain("umbrella", (colour,), (), ({"name": ("A",), "c": ("red",)},))
    everything = " ".join(typed(Typist(domain, typos=0), "inform(c=red)")).lower()
    assert all(word in everything for word in ("an umbrella", "colour", "shade", "ruby", "red"))


@pytest.mark.parametrize("name", ["restaurants", "hotels", "trains"])
def test_the_parser_reads_back_what_was_meant(name):
    domain, random = as_domain(name), Random(0)
    typist, understand, right = Typist(domain, typos=0), PlainUnderstanding(domain), 0
    for _ in range(200):
        slots = random.sample(domain.informable, 2)
        acts = parse_acts(" ".join(f"inform({s.name}={random.choice(s.values)})" for s in slots))
        right += set(understand(typist(acts, (), random))[0].acts) == set(acts)
    assert right >= 170
