"""Features files as researchers write them, and the authors' pickles."""

import os

import h5py
import numpy as np
import pytest

from hert.errors import HertError
from hert.evaluation.authors import import_features
from hert.evaluation.cautions import cautions
from hert.storage.features import COLUMNS, read_features

CLEAN = {
    "features/net": np.arange(8, dtype=np.float32).reshape(4, 2),
    "id": ["0", "1", "2", "3"],
    "coarse": ["0", "0", "1", "1"],
    "fine": ["bolt", "écrou", "écrou", "gear"],
    "split": ["train", "query", "target", "target"],
}


def written(path, changes):
    with h5py.File(path, "w") as file:
        file.attrs["format_version"] = 1
        file.update({name: value for name, value in (CLEAN | changes).items() if value is not None})
    return read_features(path)


@pytest.mark.parametrize(
    "changes",
    [
        {"features/net": CLEAN["features/net"].astype(">f8")},
        {"features/net": CLEAN["features/net"].astype(np.float16)},
        {"features/net": CLEAN["features/net"].astype(np.uint8)},
        {"fine": np.char.encode(CLEAN["fine"], "utf-8")},
        {"fine": ["bolt ", " écrou", "écrou\r", "gear"]},
        {"split": ["Train", "QUERY", " target", "Target"]},
        {"id": np.arange(4), "coarse": [0, 0, 1, 1]},
        {"notes": "anything else is ignored"},
    ],
)
def test_other_spellings_give_the_same_table(tmp_path, changes):
    table = written(tmp_path / "f.h5", changes)
    assert table.features["net"].dtype == np.float32
    np.testing.assert_array_equal(table.features["net"], CLEAN["features/net"])
    assert [getattr(table, column).tolist() for column in COLUMNS] == [CLEAN[column] for column in COLUMNS]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"coarse": None}, "no dataset `coarse`"),
        ({"features/net": None}, "has no features"),
        ({"features/net": None, "features": np.ones((4, 2))}, "features/<backbone>"),
        ({"features/net": np.ones((2, 4))}, r"`features/net` must be 4 x d .* shape \(2, 4\)"),
        ({"features/net": np.ones((4, 12, 2))}, "must be 4 x d"),
        ({"features/net": np.ones((4, 0))}, "must be 4 x d"),
        ({"features/net": np.ones((4, 2), complex)}, "complex"),
        ({"features/net": [[1], [1], [np.nan], [1]]}, "NaN.* first '2'"),
        ({"features/net": [[1], [1e300], [1], [1]]}, "too large for float32 .* first '1'"),
        ({"fine": ["a", "b", "b"]}, r"`fine` has shape \(3,\), but there are 4 ids"),
        ({"fine": "bolt"}, "`fine` must be a list"),
        ({"fine": [0, 1, 1, -1]}, "`fine` must hold strings"),
        ({"fine": [0, 1, 1, np.nan]}, "`fine` must hold strings"),
        ({"fine": np.char.encode(CLEAN["fine"], "latin-1")}, "`fine` is not UTF-8"),
        ({"fine": ["", "a", "a", "b"]}, "training object '0' has no fine label"),
        ({"id": ["a", "b", "a", "c"]}, "id 'a' occurs more than once"),
        ({"split": ["train", "query", "gallery", "target"]}, "'2' has the split 'gallery'"),
        ({"split": ["train", "target", "target", "target"]}, "no object has the split 'query'"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, changes, message):
    with pytest.raises(HertError, match=message):
        written(tmp_path / "f.h5", changes)


@pytest.mark.parametrize(
    ("fine", "message"),
    [
        (["a", "a", "b", "b"], "closed-set scores"),
        (["a", "b", "b", "c"], "several coarse labels"),
        (["a", "nut", "Nut", "c"], "'Nut' and 'nut' are spelled differently"),
    ],
)
def test_doubtful_labels_are_pointed_out(tmp_path, fine, message):
    [caution] = cautions(written(tmp_path / "f.h5", {"fine": fine}), {"standard": 0})
    assert message in caution


def authors_file(path, order=(0, 1, 2), **changes):
    content = {
        "feature": np.array([[1.0], [2.0], [3.0]]),
        "name": ["z", "x", "y"],
        "label_name": ["flat___misc", "round___misc", "round___misc"],
        "train_idx": [1, 0, 0],
        "query_idx": [0, 1, 0],
        "target_idx": [0, 0, 1],
    }
    np.save(path, {key: [np.array(rows)[row] for row in order] for key, rows in (content | changes).items()})
    return path


def test_the_authors_files_are_matched_by_name(tmp_path):
    files = [
        authors_file(tmp_path / "s__t__mv.npy"),
        authors_file(tmp_path / "s__t__pt.npy", order=(2, 0, 1)),
    ]
    table = import_features(files)
    assert table.features["mv"].tolist() == table.features["pt"].tolist() == [[1], [2], [3]]
    assert table.coarse.tolist() == ["flat", "round", "round"]
    assert table.fine[0] != table.fine[1] == table.fine[2]
    assert table.split.tolist() == ["train", "query", "target"]


def test_a_prefix_that_only_some_labels_have_is_no_coarse_label(tmp_path):
    path = authors_file(tmp_path / "a.npy", label_name=["ball", "animal___dog", "animal___dog"])
    assert import_features([path]).coarse.tolist() == ["", "", ""]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": ["z", "x", "w"]}, "hold different objects: 2 .* 'w'"),
        ({"query_idx": [0, 0, 1], "target_idx": [0, 1, 0]}, "disagree on `split` of 'x'"),
        ({"query_idx": [1, 1, 0]}, "'z' is not in exactly one"),
        ({"query_idx": [0, 2, 0]}, "must hold a 0 or 1"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, changes, message):
    with pytest.raises(HertError, match=message):
        import_features([authors_file(tmp_path / "a.npy"), authors_file(tmp_path / "b.npy", **changes)])


def test_no_code_is_run_from_a_pickle(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.save(tmp_path / "a.npy", {"feature": MakesAFolder()})
    with pytest.raises(HertError, match=r"asks to run \w+\.mkdir"):
        import_features([tmp_path / "a.npy"])
    assert not (tmp_path / "ran").exists()


def test_other_and_damaged_files_are_refused(tmp_path):
    np.save(tmp_path / "plain.npy", np.ones((3, 2)))
    np.save(tmp_path / "other.npy", {"feature": np.ones((3, 2))})
    (tmp_path / "cut.npy").write_bytes(authors_file(tmp_path / "whole.npy").read_bytes()[:-40])
    for name, message in {
        "plain": "plain array",
        "other": "lacks name",
        "cut": "not one of the authors'",
    }.items():
        with pytest.raises(HertError, match=message):
            import_features([tmp_path / f"{name}.npy"])
