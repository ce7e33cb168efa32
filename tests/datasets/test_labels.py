import unicodedata

import pytest

from hert.errors import HertError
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
        ("écrou,target", "Écrou,target", "row 4: 'Écrou' is 'écrou' in row 3"),
        ("écrou,target", "écrou, M8,target", "row 4: more cells"),
        ("round,écrou,query", 'round,"écrou,query', "row 3: a quote is not closed"),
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
