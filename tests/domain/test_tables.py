import json
import sqlite3
import zipfile
from contextlib import closing

import openpyxl
import pandas as pd
import pytest

from dialgym import DialgymError
from dialgym.tables.reading import open_table

ROWS = [["Café Uno", "north", "4"], ["Wok, Inc", "south", "3"]]
CLEAN = 'name,area,stars\nCafé Uno,north,4\n"Wok, Inc",south,3\n'
FRAME = pd.DataFrame(ROWS, columns=["name", "area", "stars"]).astype({"stars": int})


def read(path, **options):
    with open_table(path, [["name"]], **options) as table:
        columns = [table.require([name]) for name in ("name", "area", "stars")]
        return [[cells[column] for column in columns] for _, cells in table.rows]


def write(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nName ;AREA;Stars;\nCafé Uno; north ;4;\n;;;\nWok, Inc;south;3;\n",
        "name\tarea\tstars\nCafé Uno\tnorth\t4\nWok, Inc\tsouth\t3",
        f"Our venues, by area,,\nExported,2024-01-02\n\n{CLEAN}\nTotal,,7\nSource: us,,\n",
        CLEAN.replace("stars\n", "stars\n,,(1-5)\n").replace("4\n", "4\nname,area,stars\n"),
        FRAME.to_csv(),
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    assert read(write(tmp_path, "venues.csv", text)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        *(FRAME.to_json(orient=orient) for orient in ("records", "columns", "index")),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"count": 2, "venues": FRAME.to_dict("records")}),
    ],
)
def test_shapes_of_json(tmp_path, text):
    assert read(write(tmp_path, "venues.JSON", text)) == ROWS


def test_json_lines(tmp_path):
    text = FRAME.to_json(orient="records", lines=True)
    assert read(write(tmp_path, "venues.jsonl", text)) == ROWS
    with pytest.raises(DialgymError, match="line 3: not valid JSON"):
        read(write(tmp_path, "venues.jsonl", text + "{\n"))


def test_the_sheet_with_the_expected_columns_is_chosen(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("Venues")
    for row in (["A title"], [], [None, *FRAME], *([None, a, b, float(c)] for a, b, c in ROWS)):
        sheet.append(row)
    book.save(path := tmp_path / "venues.xlsx")
    assert read(path) == ROWS
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(DialgymError, match="choose one of 'Venues', 'Venues Copy'"):
        read(path)
    assert read(path, sheet="venues") == ROWS


def test_sqlite_is_read_whatever_its_names_and_is_left_as_it_was(tmp_path):
    path = tmp_path / "my?venues#.db"
    with closing(sqlite3.connect(path)) as database:
        FRAME.to_sql('our "best"; venues', database, index=False)
        database.execute("CREATE VIEW names AS SELECT name FROM sqlite_master")
    before = path.read_bytes()
    assert read(path) == ROWS
    assert path.read_bytes() == before


def test_another_encoding_has_to_be_named(tmp_path):
    path = write(tmp_path, "venues.csv", CLEAN.encode("cp1252"))
    with pytest.raises(DialgymError, match=r"not UTF-8 text.*--encoding"):
        read(path)
    assert read(path, encoding="cp1252") == ROWS


REFUSALS = {
    "line 3: 4 cells under 3": ("a.csv", CLEAN.replace('"', "")),
    "line 4: .*quotes": ("a.csv", CLEAN + '"open,north,4\nnext,south,3\n'),
    "line 4: its separator": ("a.csv", CLEAN + "Third;north;4\n"),
    "2 columns are called 'area'": ("a.csv", "name,Area,area,stars\n"),
    "no column 'stars' among 'name', 'area'": ("a.csv", "name,area\n"),
    "is empty": ("a.csv", "\n"),
    "limit of 1,000,000 characters": ("a.csv", CLEAN + "x" * 1_000_001),
    "limit of 1,000 columns": ("a.csv", "name" + ",x" * 1000),
    "limit of 20 levels": ("a.json", '[{"name": ' + "[" * 30 + "]" * 30 + "}]"),
    "nested past": ("a.json", "[" * 100_000),
    "limit of 2,000,000 objects": ("a.json", "[" + "{}," * 2_000_000 + "{}]"),
    "list of objects": ("a.json", "[1, 2]"),
    "not an xlsx workbook": ("a.xlsx", CLEAN),
    "not a database": ("a.db", b"SQLite format 3\0" + b"x" * 200),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_cause(tmp_path, message):
    with pytest.raises(DialgymError, match=message):
        read(write(tmp_path, *REFUSALS[message]))


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(
        path := tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED, True, 1
    ) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(100_000_001))
    with pytest.raises(DialgymError, match="limit of 100,000,000 bytes"):
        read(path)
