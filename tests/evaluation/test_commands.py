import re
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from hert.cli.assignments import method_settings
from hert.evaluation.names import METRICS
from hert.evaluation.scoring import score
from hert.storage.features import read_features, write_features
from hert.storage.sheets import write_sheet
from tests.evaluation.small import small_table

TABLE = small_table()
VIEWS = TABLE.features["views"]


def test_fit_writes_embeddings_that_evaluate_scores_the_same(hert, features, read_json):
    settings = ["hre.hidden=8", "hre.code=8", "hre.epochs=2", "set.width=5", "set.epochs=2"]
    fitted = hert(
        "fit", features, "--seed", 3, "--out", "run", "--device", "cpu", *(f"--set={s}" for s in settings)
    )
    assert fitted.exit_code == 0, fitted.output
    with h5py.File("run/embeddings.h5") as file:
        assert file["embedding"].shape == (48, 5)
        assert list(file["id"].asstr()) == list(TABLE.id)
    assert tuple(read_json("run/metrics.json")) == METRICS
    assert hert("evaluate", "run/embeddings.h5", features, "--out", "again.json").output == fitted.output
    assert read_json("again.json") == read_json("run/metrics.json")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--method", "hret"], "unknown method 'hret'"),
        (["--method", "no_such_module:fit"], "cannot be imported"),
        (["--set", "hre.epoch=1"], "did you mean 'epochs'"),
        (["--set", "k=0"], "k: "),
        (["--set", "k"], "KEY=VALUE"),
        (["--method", "cosine", "--set", "k=1"], "has no settings"),
    ],
)
def test_fit_names_a_mistake(hert, features, words, message):
    result = hert("fit", features, "--out", "run", *words)
    assert result.exit_code == 1 and message in result.output


def test_values_are_typed_for_a_method_of_ones_own():
    given = method_settings("a:b", ["rate=1e-3", "on=False", "net.sizes=[1, 2]", "net.name=a=b"])
    assert given == {"rate": 0.001, "on": False, "net": {"sizes": [1, 2], "name": "a=b"}}


def save_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def test_evaluate_takes_embeddings_and_labels_in_every_form(hert, features, read_json):
    np.save("all.npy", VIEWS)
    np.save("unseen.npy", VIEWS[TABLE.split != "train"].astype(float))
    save_hdf5("reversed.h5", embedding=VIEWS[::-1], id=TABLE.id[::-1].tolist())
    write_sheet(
        Path("labels.csv"), ("path", "fine", "split"), zip(TABLE.id, TABLE.fine, TABLE.split, strict=True)
    )
    for embeddings in ("all.npy", "unseen.npy", "reversed.h5"):
        for labels in (features, "labels.csv"):
            for protocol in ("standard", "leave_one_out"):
                assert (
                    hert("evaluate", embeddings, labels, "--protocol", protocol, "--out", "m.json").exit_code
                    == 0
                )
                assert read_json("m.json") == score(VIEWS, TABLE, protocol).means()


def test_evaluate_refuses_what_it_cannot_score(hert, features):
    a_target = np.flatnonzero(TABLE.split == "target")[0]
    others = np.arange(48) != a_target
    np.save("short.npy", VIEWS[:-1])
    np.save("zero.npy", VIEWS * others[:, None])
    np.save("pickle.npy", {"embedding": VIEWS})
    save_hdf5("lacking.h5", embedding=VIEWS[others], id=TABLE.id[others].tolist())
    save_hdf5("repeated.h5", embedding=VIEWS, id=["a"] * 48)
    messages = {
        "short.npy": "shape (47, 12) for 48 objects",
        "zero.npy": f"all zero for 1 of 24 objects, first '{TABLE.id[a_target]}'",
        "pickle.npy": "not a .npy or .npz file of numbers",
        "lacking.h5": f"no row for 1 objects, first '{TABLE.id[a_target]}'",
        "repeated.h5": "'a' occurs more than once",
        "features.h5": "no dataset `embedding`",
    }
    for name, message in messages.items():
        result = hert("evaluate", name, features, "--out", "m.json")
        assert result.exit_code == 1 and message in result.output
    assert not Path("m.json").exists()
    assert "would be overwritten" in hert("evaluate", "zero.npy", features, "--out", features).output


def test_a_query_with_no_relevant_target_is_stated(hert):
    Path("labels.csv").write_text("path,fine,split\na,nut,query\nb,bolt,query\nc,gear,target\nd,nut,target\n")
    np.save("e.npy", [[1, 0], [1, 0], [1, 0], [0, 1]])
    result = hert("evaluate", "e.npy", "labels.csv")
    assert "no relevant target, and are not scored: 1." in result.stderr
    assert re.search(r"^map +0.5000", result.stdout, re.MULTILINE)


def test_import_features_then_fit_on_the_authors_esb_features(hert, shared_data, read_json):
    hert("import-features", *(shared_data / "esb").glob("*resnet18.npy"), "--out", "esb.h5")
    hert("fit", "esb.h5", "--method", "coarse_first", "--out", "run")
    assert read_json("run/metrics.json")["paper_map"] == pytest.approx(0.574, abs=0.002)


@pytest.mark.parametrize("case", ["ties_binary", "ties_constant"])
def test_tied_scores_do_not_depend_on_the_order_of_rows(hert, read_json, case):
    scores = []
    for order in ("sorted", "reversed", "shuffled"):
        files = (Path(__file__).parent / "file-cases" / case / f"{order}.{kind}" for kind in ("npy", "csv"))
        assert hert("evaluate", *files, "--out", "m.json").exit_code == 0
        scores.append(read_json("m.json"))
    assert scores[1] == pytest.approx(scores[0]) and scores[2] == pytest.approx(scores[0])
    assert case == "ties_binary" or scores[0]["map"] == pytest.approx(0.2817, abs=0.03)


@pytest.mark.parametrize("spelling", ["a", "A"])
def test_a_closed_set_is_refused_unless_asked_for_and_then_marked(hert, read_json, spelling):
    write_features(Path("f.h5"), replace(TABLE, fine=np.where(TABLE.fine == "h", spelling, TABLE.fine)))
    np.save("e.npy", VIEWS)
    for words in (
        ["fit", "f.h5", "--method=cosine", "--out=."],
        ["evaluate", "e.npy", "f.h5", "--out=metrics.json"],
    ):
        refused = hert(*words)
        assert refused.exit_code == 1 and "--closed-set" in refused.output
        assert not Path("metrics.json").exists()
        assert "(closed set)" in hert(*words, "--closed-set").stdout
        assert read_json("metrics.json")["closed_set"] is True
        Path("metrics.json").unlink()
    with h5py.File("embeddings.h5") as file:
        assert file.attrs["closed_set"]


def test_scores_are_given_with_and_without_twins(hert):
    doubled = TABLE[np.append(np.arange(48), np.flatnonzero(TABLE.split == "target"))]
    write_features(Path("f.h5"), replace(doubled, id=np.array([f"{row:02}" for row in range(64)])))
    write_features(Path("plain.h5"), TABLE)
    with_twins, plain = (
        hert("fit", file, "--method=cosine", "--protocol=leave_one_out", "--out=run")
        for file in ("f.h5", "plain.h5")
    )
    assert "32 targets with a twin among the targets" in with_twins.stderr and "twin" not in plain.output
    raised, without = re.search(r"^nn +(\S+) .*; (\S+)$", with_twins.stdout, re.MULTILINE).groups()
    assert without == re.search(r"^nn +(\S+)", plain.stdout, re.MULTILINE)[1] < raised


def test_plain_arrays_are_imported_with_a_table_of_labels(hert):
    columns = (TABLE.id, TABLE.coarse, TABLE.fine, TABLE.split)
    write_sheet(Path("labels.csv"), ("id", "coarse", "fine", "split"), zip(*columns, strict=True))
    np.save("views.npy", np.asfortranarray(VIEWS, float))
    np.savez_compressed("more.npz", points=TABLE.features["points"][::-1], id=TABLE.id[::-1])
    assert (
        hert("import-features", "views.npy", "more.npz", "--labels=labels.csv", "--out=f.h5").exit_code == 0
    )
    np.testing.assert_equal(vars(read_features(Path("f.h5"))), vars(TABLE))
    for words, message in {
        ("views.npy",): "give --labels",
        ("more.npz",): "give --labels",
        ("views.npy", "views.npy", "--labels=labels.csv"): "rename one",
    }.items():
        assert message in hert("import-features", *words, "--out=g.h5").output
