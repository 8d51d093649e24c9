import hashlib
import json
from pathlib import Path

import gymnasium as gym
import pytest

from dialgym import DialgymError
from dialgym.chat.generation import Generation
from dialgym.domain import Act, as_domain
from dialgym.domain.sources import BUILT_IN_DOMAINS
from dialgym.domain.toml import format_domain, parse_domain
from dialgym.saved import load_run


@pytest.mark.parametrize(
    ("name", "slots", "venues", "digest"),
    [
        ("restaurants", 3, 110, "dbd8ab94e801"),
        ("hotels", 6, 120, "c188d00e305d"),
        ("trains", 5, 1260, "c8e4627e4b43"),
        ("laptops", 12, 200, "6c0f404c1db7"),
    ],
)
def test_shipped_domains_never_change(name, slots, venues, digest):
    """Published scores rest on these tables."""
    domain = as_domain(name)
    assert (len(domain.informable), len(domain.venues)) == (slots, venues)
    content = [[slot.values for slot in domain.informable], domain.venues]
    assert hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12] == digest


def test_hotels_lie_in_the_default_town():
    town, hotels = ({s.name: s.values for s in as_domain(n).informable} for n in (None, "hotels"))
    assert as_domain(None) is as_domain("restaurants")
    assert (hotels["area"], hotels["pricerange"]) == (town["area"], town["pricerange"])


@pytest.mark.parametrize("name", BUILT_IN_DOMAINS)
def test_a_shipped_domain_can_be_stored_and_spoken(name):
    domain = as_domain(name)
    assert parse_domain(format_domain(domain)) == domain
    for slot in domain.informable:
        assert Generation(domain)([Act("request", slot.name)]).endswith("?")


def test_a_name_is_never_taken_for_a_file_of_that_name(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("hotels").write_text("name,view\nRitz,sea\nHut,hill\nInn,sea\nTent,hill\n")
    assert len(gym.make("Restaurants-v1", domain="hotels").unwrapped.layout.slots) == 6
    assert as_domain(Path("hotels")).informable_names == ("view",)
    for given, slots in ("hotels", 6), ("./hotels", 1):
        options = "--agent", "random", "--test-dialogues", 5, "--out", slots
        cli("train", "Restaurants-v1", "--domain", given, *options)
        assert len(as_domain(load_run(str(slots)).env_settings["domain"]).informable) == slots


def test_a_mistyped_name_gets_the_choices():
    with pytest.raises(DialgymError, match="'hotel': choose from restaurants, hotels, laptops"):
        as_domain("hotel")
