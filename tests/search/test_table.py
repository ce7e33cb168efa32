import sqlite3
import unicodedata

import pytest

from hert.errors import HertError
from hert.search.user_table.conditions import Conditions
from hert.search.user_table.table import cells_of, column_names, table_file, update_table

PATHS = ["bolts/M4.stl", "bolts/M8.stl", "écrou.step", "plate.stl"]
M4, M8, NUT, PLATE = PATHS
TABLE = """\
path,Part number,material,Cost (EUR)
bolts/M4.stl,00123,Steel,0.5
bolts/M8.stl,123,steel.,"1,200.00"
écrou.step,N-1,brass,on request
"""


class Library:
    def __init__(self, folder):
        self.folder, self.file, self.database = folder, folder / "parts.csv", sqlite3.connect(":memory:")

    def update(self, table=None, paths=PATHS, added=()):
        return update_table(
            self.database, self.folder / "index", self.folder / "cad", table, lambda: paths, added
        )

    def give(self, text, paths=PATHS):
        self.file.write_bytes(text.encode())
        return self.update(self.file, paths)

    def where(self, *conditions):
        mask, lines = Conditions(lambda: self.database).lines(conditions), "SELECT * FROM user_parts"
        lines = dict(self.database.execute(lines))
        return [path for path in PATHS if mask[lines.get(path, 0)]]


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["material=STEEL"], [M4, M8]),
        (["material != steel"], [NUT]),
        (["material="], [PLATE]),
        (["material!="], [M4, M8, NUT]),
        (["material=steel", "material=brass"], [M4, M8, NUT]),
        (["material=steel", "cost<5"], [M4]),
        (["cost>=0,5", "cost<=1200"], [M4, M8]),
        (["Cost (EUR)=1200"], [M8]),
        (["cost=on request"], [NUT]),
        (["part_number=00123"], [M4]),
        (["part number=123"], [M8]),
    ],
)
def test_conditions(library, conditions, expected):
    library.give(TABLE)
    assert library.where(*conditions) == expected


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("steel", "is no condition"),
        ("colour=red", "no column 'colour'; columns: Part number, material, Cost"),
        ("material<5", "holds no numbers"),
        ("cost<cheap", "not a number"),
        ("cost<5 kg", "give the number alone"),
        ("cost<1,000", "with a decimal point"),
    ],
)
def test_a_condition_that_cannot_be_tested_says_why(library, condition, cause):
    library.give(TABLE)
    with pytest.raises(HertError, match=cause):
        library.where(condition)


def costs(delimiter, *cells):
    rows = [("path", "cost"), *zip(PATHS, cells, strict=False)]
    return "".join(f'{path}{delimiter}"{cell}"\n' for path, cell in rows)


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (";", ["4,50 €", "1.234", "1 234,5"], [4.5, 1234, 1234.5]),
        (";", ["4.50", "1.234", "1'234.5"], [4.5, 1.234, 1234.5]),
        (",", ["$1,234", "($3)", "-$2"], [1234, -3, -2]),
        (",", ["1.250 kg", "2kg", "1.5E-03 kg"], [1.25, 2, 0.0015]),
        ("\t", ["4,5", "3.5", "EUR .5"], [4.5, 3.5, 0.5]),
    ],
)
def test_numbers_as_people_write_them(library, delimiter, cells, values):
    library.give(costs(delimiter, *cells))
    for path, value in zip(PATHS, values, strict=False):
        assert library.where(f"cost>={value}", f"cost<={value}") == [path]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["1.234", "5"], "'1.234' may have a decimal mark"), (["5 g", "1 kg"], "different units")],
)
def test_numbers_in_doubt_are_only_text(library, cells, cause):
    library.give(costs(";", *cells))
    assert library.where(f"cost={cells[0]}") == [M4]
    with pytest.raises(HertError, match=cause):
        library.where("cost<3")


def test_paths_as_windows_and_macos_write_them(library):
    rows = [
        r'"""D:\CAD\Bolts\m4.STL""";a',
        r"D:\CAD\bolts\M8.stl;b",
        unicodedata.normalize("NFD", f"./{NUT};c"),
    ]
    notes = library.give(
        "\ufeffOur parts\r\n\r\nFile name;Grade\r\n" + "\r\n".join([*rows, "lost.stl;d", ";total"])
    )
    assert [cells_of(library.database, path).get("Grade") for path in PATHS] == ["a", "b", "c", None]
    assert "3 of 4 parts" in notes[0] and "'lost.stl'" in notes[1]


def test_paths_may_start_from_the_tables_folder(library):
    library.give(
        f"path,grade\ncad/{M4},a\n.\\CAD\\{PLATE},a\nold/{M8},a\ncad/{NUT},a\n", paths=[M4, M8, PLATE]
    )
    library.update(added=[NUT])
    assert library.where("grade=a") == [M4, NUT, PLATE]


def test_it_is_remembered_read_again_kept_and_removed(library):
    assert "meet no < or >: 'on request'" in library.give(TABLE)[-1]
    assert cells_of(library.database, M4) == {
        "Part number": "00123",
        "material": "Steel",
        "Cost (EUR)": "0.5",
    }
    assert table_file(library.database, library.folder / "index") == library.file

    before = library.database.total_changes
    assert library.update(paths=None) == library.update(library.file, paths=None) == []
    assert library.database.total_changes == before

    library.file.write_text(TABLE.replace("brass", "steel "), encoding="utf-8")
    library.update()
    library.file.write_text("no header")
    assert "no header row" in library.update()[0]
    library.file.unlink()
    assert "Kept the table" in library.update()[0]
    assert library.where("material=steel") == [M4, M8, NUT]

    library.update(False)
    assert (column_names(library.database), cells_of(library.database, M4), library.update()) == ([], {}, [])
    with pytest.raises(HertError, match="--table"):
        library.where("cost<5")


def test_a_part_that_comes_later_finds_its_row(library):
    library.give(TABLE.replace("M8", "m8"), paths=[M4])
    library.update(added=[M8, PLATE, M4.lower()])
    assert cells_of(library.database, M4.lower()) == {}
    assert library.where("material=steel") == [M4, M8]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,cost\na,1\n", "no header row with the column path or"),
        ("path\nplate.stl\n", "no column beside"),
        ("path,cost,COST\nplate.stl,1,2\n", "one name"),
        ("path,cost\n", "no rows"),
        ("path,cost\nplate.stl,1\nPlate.stl,2\n", "row 3: plate.stl has other values in row 2"),
        ("path,cost\nplate.stl,1,5\n", "row 2: more cells"),
    ],
)
def test_a_new_table_that_cannot_be_used_is_refused(library, text, cause):
    library.give(TABLE)
    with pytest.raises(HertError, match=cause):
        library.give(text)
    assert library.where("material=brass") == [NUT]
