from pathlib import Path

import numpy as np
import pytest

from hert.methods.task import Fitted
from hert.storage.features import FeatureTable, write_features
from tests.evaluation.small import small_table, with_unseen_labels_shuffled

OWN = "tests.evaluation.test_tuning:blur"
CALLS = []


def blur(task, run):
    """The more noise, the worse. It records what it was given."""
    noise = run.settings["noise"]
    if noise == run.settings.get("stop_at") and len(CALLS) < 7:
        CALLS.append(None)
        raise KeyboardInterrupt
    CALLS.append((noise, len(task.objects), len(task.train), len(set(task.train_fine))))
    values = task.objects.features["net"]
    return Fitted(values + noise * np.random.default_rng(run.seed).normal(size=values.shape), None)


@pytest.fixture
def many_classes(hert):
    """Twelve seen classes of five objects, and two unseen."""
    CALLS.clear()
    fine, random = np.repeat(np.arange(14), 5), np.random.default_rng(0)
    features = {"net": (random.normal(size=(14, 20))[fine] + random.normal(size=(70, 20))).astype("f4")}
    split = np.where(fine < 12, "train", np.resize(["query", "target"], 70))
    write_features(
        Path("f.h5"), FeatureTable(features, *(c.astype(str) for c in (np.arange(70), fine % 2, fine, split)))
    )


def test_the_best_setting_is_found_on_seen_classes_held_out_in_turn(hert, many_classes, read_json):
    result = hert("tune", "f.h5", "--method", OWN, "--grid", "noise=9,.0,3", "--out", "tuned")
    tuning = read_json("tuned/tuning.json")
    assert [set(entry) for entry in tuning["tried"]] == [{"noise", "paper_map"}] * 3
    assert [entry["noise"] for entry in sorted(tuning["tried"], key=lambda e: -e["paper_map"])] == [0, 3, 9]
    assert tuning["best"] == tuning["tried"][1]
    assert {call[1:] for call in CALLS} == {(60, 40, 8)} and len(CALLS) == 3 * 3 * 3
    assert "too few" not in result.output


@pytest.mark.parametrize(
    "method", [("hert_plus", "diffusion=0,0.88"), ("hert", "k=2,4", "--set=hre.epochs=1")]
)
def test_the_fine_labels_of_queries_and_targets_change_nothing(hert, method):
    table = small_table()
    shuffled = with_unseen_labels_shuffled(table)
    for name, each in {"plain": table, "shuffled": shuffled}.items():
        write_features(Path(f"{name}.h5"), each)
        result = hert(
            "tune", f"{name}.h5", "--seeds=1", "--out", name, "--method", method[0], "--grid", *method[1:]
        )
        assert "seen classes are too few to tell these settings apart" in result.output
    assert Path("plain/tuning.json").read_bytes() == Path("shuffled/tuning.json").read_bytes()


def test_it_resumes_and_a_wider_grid_fits_only_what_is_new(hert, many_classes):
    words = ["tune", "f.h5", "--method", OWN, "--seeds=2", "--set=stop_at=3", "--grid=noise=0,3"]
    assert hert(*words, "--out=killed").exit_code == 1
    assert not Path("killed/tuning.json").exists()
    hert(*words, "--out=killed")
    hert(*words, "--grid=noise=9", "--out=killed")
    assert [call[0] for call in CALLS if call] == [0] * 6 + [3] * 6 + [9] * 6
    hert(*words, "--grid=noise=9", "--out=unbroken")
    assert Path("killed/tuning.json").read_bytes() == Path("unbroken/tuning.json").read_bytes()


def test_a_setting_that_fails_is_reported_and_never_best(hert, features, read_json):
    result = hert(
        "tune", features, "--method=hert", "--grid=k=99,2", "--set=hre.epochs=0", "--seeds=1", "--out=t"
    )
    assert "k=99: failed: k is 99" in result.output
    assert read_json("t/tuning.json")["tried"][0] == {"k": 99, "paper_map": None}
    assert read_json("t/tuning.json")["best"]["k"] == 2


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("difusion=0,1", "did you mean 'diffusion'"),
        ("diffusion", "KEY=A,B,C"),
        ("width=4,8", "too few to tell"),
    ],
)
def test_mistakes_and_too_few_classes_are_named(hert, grid, message):
    table = small_table()
    write_features(Path("f.h5"), table[np.flatnonzero(table.fine != "a")])
    result = hert("tune", "f.h5", "--method=hert_plus", "--grid", grid, "--out=t")
    assert result.exit_code == 1 and message in result.output
