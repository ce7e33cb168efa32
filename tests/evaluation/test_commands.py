import re
import shlex
from pathlib import Path

import h5py
import numpy as np
import pytest
from ruamel.yaml import YAML

from hert.cli.assignments import method_settings
from hert.compute import Compute
from hert.evaluation.fitting import fit_family
from hert.evaluation.names import METRICS
from hert.evaluation.results import evaluate
from hert.evaluation.scoring import score
from hert.evaluation.settings import BenchmarkSettings
from hert.running.validation import validate
from hert.storage.sheets import write_sheet
from tests.evaluation.small import small_table, tiny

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
        "pickle.npy": "neither HDF5 nor a .npy array",
        "lacking.h5": f"no row for 1 queries and targets, first '{TABLE.id[a_target]}'",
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
    assert read_json("run/metrics.json")["paper_map"] == pytest.approx(0.574, abs=0.001)


def test_the_new_method_in_the_docs_runs_as_written(hert, features, read_json, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "new-method.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    Path("my_method.py").write_text(blocks["python"])
    assert hert(*shlex.split(blocks["sh"])[1:]).exit_code == 0
    with h5py.File("tried/embeddings.h5") as file:
        assert file["embedding"].shape == (48, 8)

    benchmark = validate(BenchmarkSettings, YAML(typ="safe").load(blocks["yaml"])["benchmark"])
    files = [tmp_path / f"{family}.h5" for family in benchmark.families()]
    for methods, out in zip(benchmark.families().values(), files, strict=True):
        fit_family(features, methods, tiny(), benchmark, Compute.choose("cpu"), out, tmp_path / "kept")
    evaluate({"paper": (features, files)}, tmp_path)
    rows = read_json("metrics.json")["paper"]
    assert list(rows) == ["hert", "my_method:fit", "cosine", "coarse_first", "hert_untrained"]
    assert rows["my_method:fit"] == pytest.approx(read_json("tried/metrics.json"))
