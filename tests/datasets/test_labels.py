import unicodedata

import pytest

from hert.datasets.labels import read_labels_csv
from hert.errors import HertError
from hert.storage import user_tables
from hert.storage.entries import Entry
from tests.datasets.trees import touch

CLEAN = """\
path,coarse,fine,split
m/a.stl,round,bolt,train
m/b.stl,round,écrou,query
m/c.stl,round,écrou,target
m/é.stl,round,bolt,train
"""
ENTRIES = [Entry(*line.split(",")) for line in CLEAN.splitlines()[1:]]


@pytest.fixture
def read(tmp_path, build):
    touch(tmp_path, [entry.path for entry in ENTRIES])

    def read(text, name="labels.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding, newline="")
        return build(tmp_path)

    return read


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "case": CLEAN.replace("path,coarse", "Path,COARSE")
    .replace("train", "Train")
    .replace("m/a.stl", "M/A.STL"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "backslashes": CLEAN.replace("m/", ".\\m\\"),
    "another computer's paths": CLEAN.replace("m/", "D:\\Users\\me\\set\\m\\"),
    "a share's paths": CLEAN.replace("m/", "\\\\server\\cad\\m\\", 2).replace("m/", "/Users/me/m/"),
    "file addresses": CLEAN.replace("m/é", "m/%C3%A9").replace("m/", "file:///C:/my%20set/m/"),
    "pasted from Markdown": f"```csv\n{CLEAN}```\n",
    "title": 'Our 5" parts; March,,,\n\n' + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "more columns": CLEAN.replace("\n", ',"a\nb, c"\n').replace('split,"a\nb, c"', "split,note"),
    "columns reversed": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "padded with NUL": CLEAN.replace("bolt", "bolt\0", 1),
    "pasted twice": CLEAN + CLEAN,
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
}


@pytest.mark.parametrize("form", FORMS)
def test_labels_as_people_save_them(read, form):
    catalog = read(FORMS[form])
    assert (catalog.entries, catalog.split_given, catalog.labelling) == (ENTRIES, True, "labels.csv")


def test_a_class_in_several_spellings_is_one_and_the_user_is_told(read, capsys):
    slips = CLEAN.replace("round", "round.", 1).replace("écrou,target", "Écrou,target")
    assert read(slips).entries == ENTRIES
    assert "reading 'Écrou as écrou'" in capsys.readouterr().err


def test_full_paths_and_another_case_in_the_files_name(read, tmp_path):
    assert read(CLEAN.replace("m/", f"{tmp_path}/m/"), "Labels.CSV").entries == ENTRIES


def test_without_a_split_one_is_drawn(read, counts):
    catalog = read("".join(line.rpartition(",")[0] + "\n" for line in CLEAN.splitlines()))
    assert not catalog.split_given
    assert [e[:3] for e in catalog.entries] == [e[:3] for e in ENTRIES]
    assert counts(catalog.entries) == (2, 1, 1)


def test_an_unlisted_mesh_is_reported(read, tmp_path):
    touch(tmp_path, ["m/new.stl"])
    assert read(CLEAN).dropped == {"m/new.stl": "not in labels.csv"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("query", "test", "row 3: split is 'test'"),
        (",query", ",", "row 3: split is blank"),
        ("c.stl,round", "c.stl,", "row 4: coarse is blank"),
        ("écrou,query", ",query", "row 3: fine is blank"),
        ("m/c.stl", "m/z.stl", "row 4: 'm/z.stl' is not a mesh"),
        ("m/c.stl", "../m/c.stl", "row 4: '../m/c.stl' is not a mesh"),
        ("m/c.stl", "m/b.stl", "row 4: m/b.stl has other labels or another split in row 3"),
        ("écrou,target", "écrou, M8,target", "row 4: more cells"),
        ("round,écrou,query", 'round,"écrou,query', "row 3: a quote is not closed"),
        pytest.param("bolt", "x" * 100_000, "row 2: a cell is longer than the limit of 1,000", id="long"),
        pytest.param("bolt", "x" * 200_000, "row 2: a cell is longer than the limit of 1,000", id="longer"),
        ("fine", "kind", "no header row with the columns path and fine"),
        ("split", "fine", "row 1: two columns are called fine"),
        ("a.stl,round", "a.stl,round/long", "different numbers of levels"),
        ("écrou,target", "bolt,target", "not semi-open"),
    ],
)
def test_faults_name_the_row_and_the_cause(read, old, new, message):
    with pytest.raises(HertError, match=message):
        read(CLEAN.replace(old, new))


def test_another_encoding_is_refused_rather_than_guessed(read):
    with pytest.raises(HertError, match="row 3: not UTF-8"):
        read(CLEAN, encoding="cp1252")


@pytest.mark.parametrize("start", ["", "C:/set/"])
def test_a_row_whose_mesh_is_gone_costs_that_row_alone(tmp_path, start):
    (file := tmp_path / "labels.csv").write_text(CLEAN.replace("m/", f"{start}m/"), "utf-8")
    entries, absent = read_labels_csv(file, ["a.stl", *(entry.path for entry in ENTRIES[1:])])
    assert (entries, absent) == (ENTRIES[1:], {2: f"{start}m/a.stl"})


def test_files_that_differ_in_unicode_form_alone_keep_their_own_rows(tmp_path):
    paths = [unicodedata.normalize(form, "é.stl") for form in ("NFC", "NFD")]
    (file := tmp_path / "labels.csv").write_text(f"path,fine\n{paths[0]},a\n{paths[1]},b\n", "utf-8")
    assert [(e.path, e.fine) for e in read_labels_csv(file, paths).entries] == [
        (paths[0], "a"),
        (paths[1], "b"),
    ]


@pytest.mark.parametrize(
    ("limit", "message"), [(100, "bytes, over the limit"), (400, "rows times its longest")]
)
def test_a_table_has_a_size_limit(read, monkeypatch, limit, message):
    monkeypatch.setattr(user_tables, "LARGEST_TABLE", limit)
    with pytest.raises(HertError, match=message):
        read(CLEAN.replace("bolt", "x" * 200, 1))
