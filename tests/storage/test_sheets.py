import csv

from hypothesis import example, given
from hypothesis import strategies as st

from hert.storage.sheets import read_sheet, write_sheet


@given(st.lists(st.text("=+-@'\t\r\n\", aé"), min_size=1))
@example(["=1+1", "'=1+1", "a\rb"])
def test_text_is_never_a_formula_and_reads_back_unchanged(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("sheet") / "sheet.csv"
    write_sheet(path, ["name", "count"], [(cell, 1) for cell in cells])
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(row[0].startswith(tuple("=+-@\t\r")) for row in csv.reader(file))
    assert [row["name"] for row in read_sheet(path)] == cells
