import json
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym import DialgymError
from dialgym.domain import Domain, Slot, as_domain, domain_from_table, save_domain
from dialgym.domain.spelling import is_dont_care
from dialgym.domain.toml import format_domain, parse_domain
from dialgym.tables.cells import fold

EDITED = """
Noun = "hotel"
[informable."price range"]
prompt = "How much?"
values = ["cheap", "dear"]
synonyms.Cheap = "inexpensive"
[informable.stars]
[requestable.phone]
[venues]
Ritz = { Price_Range = "Dear", stars = 5, phone = "01" }
Hut = { stars = [2, 10] }
"""


def from_text(tmp_path, text, *slots, name="venues.csv", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return domain_from_table(tmp_path / name, *slots, **options)


def column(domain, slot):
    return [venue.get(slot, ()) for venue in domain.venues]


@pytest.mark.parametrize(
    ("file", "address"), [("restaurant_db.json", "address"), ("CamRestaurants-dbase.db", "addr")]
)
def test_the_cambridge_restaurants_need_no_options(public_data, file, address):
    domain = as_domain(public_data / "venues" / file)
    sizes = {slot.name: len(slot.values) for slot in domain.informable}
    assert sizes == {"area": 5, "food": 23, "pricerange": 3}
    assert [slot.name for slot in domain.requestable] == [address, "phone", "postcode"]
    assert (domain.noun, len(domain.venues)) == ("restaurant", 110)
    phones = column(domain, "phone")
    assert phones.count(()) == 3
    assert all(phone[0].startswith("0") for phone in phones if phone)


def test_the_command_writes_the_hotels(public_data, tmp_path, cli, refused):
    words = ["domain", public_data / "venues" / "hotel_db.json", "--out", tmp_path / "hotels.toml"]
    words += ["--informable", "Stars,area,name", "--requestable", "price,price.single,area"]
    printed = cli(*words)
    assert (printed["venues"], printed["slots"]) == (33, 2)
    first = as_domain(tmp_path / "hotels.toml").venues[0]
    assert first["price"] == ("double: 70, family: 90, single: 50",)
    assert first["price.single"] == ("50",)
    assert "already exists" in refused(*words)


def test_values_as_people_type_them(tmp_path):
    domain = from_text(
        tmp_path,
        "Name;Food Type;Stars;Region;Code\n"
        "A;Thai;4;NA;007\nB;thai.;4,0;EU;7\nA;Thai, Café;10;?;\n"
        ";CAFE\u0301;n/a;any;\nC;Café;3,5;;\n",
        ["food_type", "stars", "region", "code"],
    )
    assert column(domain, "name") == [("A",), ("B",), ("A (2)",), ("venue 4",), ("C",)]
    assert {slot.name: slot.values for slot in domain.informable} == {
        "code": ("007", "7"),
        "food type": ("Café", "Thai"),
        "region": ("EU", "NA"),
        "stars": ("3.5", "4", "10"),
    }
    assert column(domain, "food type")[1:4] == [("Thai",), ("Thai", "Café"), ("Café",)]
    assert column(domain, "region") == [("NA",), ("EU",), (), ("EU", "NA"), ()]


def test_several_values_in_a_cell(tmp_path):
    domain = from_text(tmp_path, 'name,use\nA,town|road\nB,hill; town\nC,"Ely, UK"\n', ["use"])
    assert column(domain, "use") == [("town", "road"), ("hill", "town"), ("Ely, UK",)]


def test_nested_values(tmp_path):
    records = [
        {"hotel": "A", "tags": ["spa", 'the "pool"'], "room": {"wifi": True}},
        {"hotel": "B", "tags": [], "room": {"wifi": False}},
        {"hotel": "C", "tags": "['spa', 'gym']", "room": None},
    ]
    domain = from_text(tmp_path, json.dumps(records), ["tags", "room.wifi"], name="v.json")
    assert column(domain, "name") == [("A",), ("B",), ("C",)]
    assert column(domain, "tags") == [("spa", 'the "pool"'), (), ("spa", "gym")]
    assert column(domain, "room.wifi") == [("yes",), ("no",), ()]


@pytest.mark.parametrize(
    ("text", "slots", "message"),
    [
        ("name,area\n", None, "no venues"),
        ("name,area\nA,north\n", ["food"], "no column 'food' among 'name', 'area'"),
        ("name,area,x\nA,?,1\n", ["area"], "'area' has no values"),
        ("name,phone\nA,1\nB,2\n", None, "--informable"),
    ],
)
def test_unusable_tables(tmp_path, text, slots, message):
    with pytest.raises(DialgymError, match=f"venues.csv: .*{message}"):
        from_text(tmp_path, text, slots)


words = st.text(min_size=1).filter(lambda text: fold(text) and not is_dont_care(text))


@given(st.lists(words, min_size=3, max_size=6, unique_by=fold), st.text())
def test_any_domain_reads_back(values, text):
    slot = Slot("a b.c", tuple(values), text, text, (values[0],), {values[1]: (values[2],)})
    venues = tuple(
        {"name": (name,), "a b.c": tuple(values[: n + 1])} for n, name in enumerate(values)
    )
    domain = Domain(text, (slot,), (Slot("phone"),), venues, {"hello": text})
    assert parse_domain(format_domain(domain)) == domain


def test_a_file_written_by_a_person():
    assert parse_domain(EDITED) == Domain(
        "hotel",
        (
            Slot("stars", ("2", "5", "10")),
            Slot(
                "price range", ("cheap", "dear"), "", "How much?", (), {"cheap": ("inexpensive",)}
            ),
        ),
        (Slot("phone"),),
        (
            {"name": ("Ritz",), "price range": ("dear",), "stars": ("5",), "phone": ("01",)},
            {"name": ("Hut",), "stars": ("2", "10")},
        ),
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prompt", "promt", "slot 'price range'.*unknown field `promt`"),
        ('"Dear"', '"deer"', "'Ritz' has the price range 'deer'"),
        ("synonyms.Cheap", "synonyms.free", "'free' has synonyms"),
        ("Hut", "RITZ", "two venues are called 'RITZ'"),
        ('"dear"]', '"dear", "any"]', "'any' cannot be a value"),
        ("[venues]", "[venues", "not valid TOML.*line 9"),
        ("Noun", "a." * 1001 + "a", "line 2: over the limit of 1,000 dots"),
        ("Noun", "version = 3\nnoun", "format version 3"),
    ],
)
def test_slips_in_editing(old, new, message):
    with pytest.raises(DialgymError, match=message):
        parse_domain(EDITED.replace(old, new))


def test_many_venues_go_beside_the_file_and_are_missed_loudly(tmp_path):
    town = as_domain(None)
    venues = tuple({**town.venues[n % 110], "name": (f"v{n}",)} for n in range(10_000))
    save_domain(city := replace(town, venues=venues), tmp_path / "a" / "city.toml")
    moved = (tmp_path / "a").rename(tmp_path / "b") / "city.toml"
    assert moved.stat().st_size < 3000
    assert as_domain(moved) == city
    with pytest.raises(DialgymError, match=r"city\.venues\.json, which is missing"):
        as_domain(moved.rename(tmp_path / "city.toml"))


def test_domains_load_without_pandas(tmp_path):
    save_domain(as_domain(None), tmp_path / "town.toml")
    code = (
        "import sys; from dialgym.domain import as_domain;"
        "assert as_domain(sys.argv[1]) == as_domain(None) and 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "town.toml"], check=True)
