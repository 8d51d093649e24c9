"""Columns of times and numbers, as people save them."""

import datetime as dt
import random
from dataclasses import replace

import gymnasium as gym
import openpyxl
import pytest

import dialgym
from dialgym import DialgymError
from dialgym.domain import as_domain, domain_from_table
from dialgym.domain.quantities import amount_of, span_of
from dialgym.domain.toml import format_domain, parse_domain


def read(tmp_path, name, cells, separator="\t", informable=True):
    rows = [("name", name, "area"), *((f"V{n}", c, "ns"[n % 2]) for n, c in enumerate(cells))]
    (path := tmp_path / "venues.csv").write_text("\n".join(map(separator.join, rows)), "utf-8")
    domain = domain_from_table(path, [name] if informable else None)
    slot = next((slot for slot in domain.informable if slot.name == name), None)
    return slot, ["+".join(venue.get(name, "?")) for venue in domain.venues]


@pytest.mark.parametrize(
    ("name", "cells", "tidied"),
    [
        ("at", "9:15|09:15:00|9.15 pm|9am|12 AM|noon", "09:15|09:15|21:15|09:00|00:00|12:00"),
        ("at", "24:10|9h05|00:10+1|n/a|5:30 p.m.", "24:10|09:05|24:10|?|17:30"),
        ("at", "14:00, 17:30|11:00;20:00", "14:00+17:30|11:00+20:00"),
        ("departs", "0915|1730|905", "09:15|17:30|09:05"),
        ("departs", "9.15|9.3|17", "09:15|09:30|17:00"),
        ("departs", "0.385416667|0.5|1.006944", "09:15|12:00|24:10"),
        ("price", "£1,200|£899.50|950|free|?", "£1200|£899.50|£950|£0|?"),
        ("price", "1.200,50 €|23,60 €|1 300 EUR", "€1200.50|€23.60|€1300"),
        ("price", "1,200|950|12,500", "1200|950|12500"),
        ("price", "1.200|950|12.500", "1200|950|12500"),
        ("price", "23.60 pounds|4.40 pounds|8 pounds", "23.60 pounds|4.40 pounds|8 pounds"),
        ("duration", "51 minutes|2 hours|1h 30m", "51 minutes|120 minutes|90 minutes"),
        ("duration", "0:51|2:00|1:30:00", "51 minutes|120 minutes|90 minutes"),
        ("storage", "512 GB|1 TB|256GB", "512 GB|1000 GB|256 GB"),
    ],
)
def test_amounts_as_people_write_them(tmp_path, name, cells, tidied):
    slot, found = read(tmp_path, name, cells.split("|"))
    assert found == tidied.split("|")
    assert slot.scale == ("time" if ":" in tidied else "number")


@pytest.mark.parametrize(
    "cells",
    ["007|7|12", "£5|$5|£6", "1st|2nd|3rd", "2027-01-04|2027-01-05", "1.2.3|1.2.4", "3|x", "0|1"],
)
def test_what_only_looks_like_a_number(tmp_path, cells):
    slot, found = read(tmp_path, "kind", cells.split("|"))
    assert (slot.scale, found) == ("", cells.split("|"))


def test_excel_times_and_arrivals_after_midnight(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Flight", "From", "To", "Departs", "Arrives"])
    book.active.append(["A1", "Ely", "York", dt.time(9, 15), dt.time(9, 5)])
    book.active.append(["A2", "York", "Ely", dt.time(23, 30), dt.time(0, 40)])
    book.active.append(["A3", "Ely", "York", dt.timedelta(hours=23), dt.timedelta(hours=24.5)])
    book.save(tmp_path / "table.xlsx")
    domain = as_domain(tmp_path / "table.xlsx")
    times = [venue["departs"] + venue["arrives"] for venue in domain.venues]
    assert times == [("09:15", "09:05"), ("23:30", "24:40"), ("23:00", "24:30")]
    assert domain.noun == "flight"
    assert [slot.name for slot in domain.informable if slot.essential] == ["from", "to"]


@pytest.mark.parametrize(
    ("name", "relation"),
    [("price", "at most"), ("rating", "at least"), ("leaves", "after"), ("arrives", "before")],
)
@pytest.mark.parametrize("seed", range(5))
def test_every_venue_meets_one_of_a_few_bounds(tmp_path, name, relation, seed):
    rng = random.Random(seed)
    if relation in ("after", "before"):
        cells = [f"{rng.randint(1, 23)}:{rng.choice([0, 17]):02}" for _ in range(60)]
    else:
        cells = [f"{rng.lognormvariate(3 * seed - 2, 1):.4f}" for _ in range(60)]
    slot, found = read(tmp_path, name, [*cells, "tbc"], informable=False)
    assert 4 <= len(slot.values) <= 24
    assert all(value.startswith(relation) for value in slot.values)
    spans = [span_of(slot.scale, value) for value in slot.values]
    for value in found[:-1]:
        assert any(low <= amount_of(slot.scale, value) <= high for low, high in spans)
    assert found[-1] == "?"


def test_numbers_that_nobody_bounds_are_not_searched_by(tmp_path):
    assert read(tmp_path, "latitude", [f"52.{n}1" for n in range(40)], informable=False)[0] is None


def test_a_few_numbers_stay_as_they_are(public_data):
    hotels = as_domain(public_data / "venues" / "hotel_db.json")
    scaled = [(slot.name, slot.scale, slot.values) for slot in hotels.informable if slot.scale]
    assert scaled == [("stars", "number", ("0", "2", "3", "4"))]
    plain = replace(hotels, informable=tuple(replace(s, scale="") for s in hotels.informable))
    envs = (gym.make("Restaurants-v1", domain=domain) for domain in (hotels, plain))
    now, before = (dialgym.collect(env, 100, 0) for env in envs)
    assert all(now.dialogue(n).turns == before.dialogue(n).turns for n in range(100))


def test_the_cambridge_trains_need_no_options(public_data):
    domain = as_domain(public_data / "venues" / "train_db.json")
    assert (domain.noun, domain.venues[0]["name"]) == ("train", ("TR7075",))
    for one in domain, as_domain("trains"):
        assert [(s.name, s.scale, s.essential) for s in one.informable] == [
            ("arriveby", "time", False),
            ("day", "", True),
            ("departure", "", True),
            ("destination", "", True),
            ("leaveat", "time", False),
        ]
        assert [slot.name for slot in one.requestable] == ["duration", "price"]
        assert all(venue["leaveat"] < venue["arriveby"] for venue in one.venues)


def test_only_a_file_that_needs_version_2_has_it():
    assert "version = 1" in format_domain(as_domain("restaurants"))
    assert "version = 2" in format_domain(as_domain("hotels"))


def test_a_scale_in_a_file_written_by_a_person():
    text = '[informable.leaves]\nscale = "time"\n[venues]\nA.leaves = "9:15"\nB.leaves = "10:00"'
    assert parse_domain(text).informable[0].values == ("after 09:00", "after 09:45")
    with pytest.raises(DialgymError, match=r"scale of 'leaves'.*'clock'"):
        parse_domain(text.replace('"time"', '"clock"'))
