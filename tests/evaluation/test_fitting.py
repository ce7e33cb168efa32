from dataclasses import replace

import numpy as np
import pytest

from hert.compute import Compute
from hert.errors import HertError
from hert.evaluation import results
from hert.evaluation.fits import Fits
from hert.evaluation.fitting import fit_family, fit_once
from hert.evaluation.settings import BenchmarkSettings
from hert.evaluation.tasks import make_task, number_coarse
from hert.methods.table import METHODS, load
from hert.methods.task import Fitted, Run, declare
from hert.storage.features import write_features
from tests.evaluation.small import small_table, tiny, with_unseen_labels_shuffled
from tests.methods.synthetic import cosines
from tests.precision import bfloat16

CPU = Compute.choose("cpu")
OWN = "tests.evaluation.test_fitting:own_method"
FAMILIES = BenchmarkSettings().families()


def fit(folder, table, methods, compute=CPU, **benchmark):
    write_features(folder / "features.h5", table)
    settings = BenchmarkSettings(methods=methods, **{"seeds": 3} | benchmark)
    fit_family(folder / "features.h5", methods, tiny(), settings, compute, folder / "out.h5", folder / "kept")
    return folder / "out.h5"


def tiny_run(name):
    section = METHODS[name].section
    return Run(0, getattr(tiny(), section) if section else {}, CPU)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_fine_labels_of_queries_and_targets_change_no_embedding(tmp_path, family):
    table = small_table()
    shuffled = with_unseen_labels_shuffled(table)
    first = fit(tmp_path / "first", table, FAMILIES[family], seeds=1)
    second = fit(tmp_path / "second", shuffled, FAMILIES[family], seeds=1)
    assert set(Fits([first]).methods) == set(FAMILIES[family])
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("name", [name for name, info in METHODS.items() if not info.transductive])
def test_a_method_marked_as_not_seeing_the_retrieval_set_is_the_same_without_the_queries(name):
    table = small_table()
    without = load(name)[0](make_task(table, table.split != "query"), tiny_run(name)).embedding
    embedding, _ = fit_once(table, name, tiny_run(name), "held_out")
    np.testing.assert_allclose(embedding[table.split != "query"], without, atol=1e-4)


@pytest.mark.parametrize("name", [name for name, info in METHODS.items() if not info.uses_coarse])
def test_a_method_marked_as_not_using_coarse_labels_is_the_same_with_others(name):
    table = small_table()
    tables = (table, replace(table, coarse=table.coarse[::-1]))
    np.testing.assert_array_equal(*(fit_once(each, name, tiny_run(name))[0] for each in tables))


@pytest.mark.parametrize("name", [name for name, info in METHODS.items() if not info.seeded])
def test_a_method_marked_as_unseeded_is_the_same_with_another_seed(name):
    runs = (replace(tiny_run(name), seed=seed) for seed in (0, 1))
    np.testing.assert_array_equal(*(fit_once(small_table(), name, run)[0] for run in runs))


@pytest.mark.parametrize("family", FAMILIES)
def test_seeds_fitted_side_by_side_give_the_same_bytes(tmp_path, family):
    one, many = (
        fit(tmp_path / str(threads), small_table(), FAMILIES[family], replace(CPU, threads=threads), seeds=2)
        for threads in (1, 4)
    )
    assert one.read_bytes() == many.read_bytes()


@pytest.mark.parametrize("name", ["hert", "hgm2r", "sdml", "cmcl", "trangcn", "c2ae"])
def test_training_in_bfloat16_changes_similarities_by_rounding_alone(name):
    exact, rounded = (bfloat16(on)(fit_once)(small_table(), name, tiny_run(name))[0] for on in (False, True))
    assert not np.array_equal(exact, rounded)
    np.testing.assert_allclose(cosines(rounded, rounded), cosines(exact, exact), atol=0.02)


def own_method(task, run):
    """Embeds each object as what the method was told, and then spoils what it was given."""
    if run.seed == run.settings.pop("stop_at", None):
        raise KeyboardInterrupt

    def embed(objects):
        told = [len(task.objects), len(objects), run.seed, run.settings.get("mark", 0)]
        return np.column_stack([np.tile(told, (len(objects), 1)), objects.features["views"][:, 0]])

    fitted = Fitted(embed(task.objects), embed, {"a/b": [2.0, 1.0]})
    task.objects.features["views"][task.train] = 0
    return fitted


def test_held_out_queries_are_kept_from_fitting_and_embedded_one_at_a_time(tmp_path):
    table = small_table()
    fits = Fits([fit(tmp_path, table, (OWN,), seeds=2, own_settings={OWN: {"mark": 7}})])
    is_query, first_feature = table.split == "query", table.features["views"][:, 0]
    both = zip(fits.embeddings(OWN), fits.embeddings(OWN, "held_out"), strict=True)
    for seed, (standard, held_out) in zip(range(2), both, strict=True):
        assert (standard[:, :4] == [48, 48, seed, 7]).all()
        assert (held_out[is_query, :4] == [40, 1, seed, 7]).all()
        assert (held_out[~is_query, :4] == [40, 40, seed, 7]).all()
        assert (standard[:, 4] == first_feature).all() and (held_out[:, 4] == first_feature).all()
    assert fits.losses(OWN) == [{"a/b": [2.0, 1.0]}] * 2


@declare("Mine & yours", coarse_labels=False, retrieval_set=False, seeded=False)
def modest_method(task, run):
    def embed(objects):
        levels = task.objects.coarse.shape[1] + len(task.coarse_classes) + objects.coarse.shape[1]
        told = [len(task.objects), len(objects), levels, run.settings["mark"]]
        return np.column_stack([np.tile(told, (len(objects), 1)), objects.features["views"][:, 0]])

    return Fitted(embed(task.objects), embed)


def test_a_method_is_given_only_what_it_declares_and_is_marked_so(tmp_path):
    table, name = small_table(), "tests.evaluation.test_fitting:modest_method"
    settings = {"tests_evaluation_test_fitting_modest_method": {"mark": 7}}
    fits = Fits([fit(tmp_path, table, (name,), own_settings=settings)])
    [embedding], seen, info = fits.embeddings(name), table.split == "train", fits.methods[name]
    assert (embedding[seen, :4] == [24, 24, 0, 7]).all() and (embedding[~seen, :4] == [24, 1, 0, 7]).all()
    assert (embedding[:, 4] == table.features["views"][:, 0]).all()
    assert (info.label, info.uses_coarse, info.transductive) == ("Mine & yours", False, False)


def test_an_interrupted_job_keeps_its_finished_fits(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path, small_table(), (OWN,), own_settings={OWN: {"stop_at": 1}})
    assert not (tmp_path / "out.h5").exists()
    resumed = fit(tmp_path, small_table(), (OWN,), own_settings={OWN: {"stop_at": 0}})  # seed 0 is not redone
    assert resumed.read_bytes() == fit(tmp_path / "unbroken", small_table(), (OWN,)).read_bytes()


def test_work_shared_within_a_family_changes_no_result(tmp_path):
    fits = Fits(
        [fit(tmp_path, small_table(), FAMILIES["hert"], seeds=1, held_out=False, leave_one_out=False)]
    )
    assert fits.protocols == ["standard"]
    for name in FAMILIES["hert"]:
        np.testing.assert_array_equal(
            next(fits.embeddings(name)), fit_once(small_table(), name, tiny_run(name))[0]
        )


def as_told(task, run):
    return run.settings


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (np.ones((48, 2)), "must return hert.methods.task.Fitted"),
        (Fitted(np.ones((39, 2)), None), "must be 40 x d"),
        (Fitted(np.zeros((40, 2)), None), "all zero for 40 of 40 objects"),
        (Fitted(np.full((40, 2), np.nan), None), "NaN or infinite"),
        (Fitted(np.ones((40, 2)), None, {"fit": [1, np.inf]}), "diverged"),
        (Fitted(np.ones((40, 2)), lambda _: np.zeros((1, 2))), "held-out embedding .* all zero"),
        (Fitted(np.ones((40, 2)), lambda _: np.ones((1, 1))), "embeds a query in 1 numbers, not 2"),
    ],
)
def test_a_faulty_result_is_refused(result, message):
    with pytest.raises(HertError, match=message):
        fit_once(small_table(), "tests.evaluation.test_fitting:as_told", Run(0, result, CPU), "held_out")


def test_controls_are_always_added_and_mistakes_are_named():
    families = BenchmarkSettings(methods=("hert", "hert", OWN)).families()
    assert list(families.values()) == [("hert", "hert_untrained"), (OWN,), ("cosine", "coarse_first")]
    with pytest.raises(HertError, match="unknown method 'hret'"):
        BenchmarkSettings(methods=("hret",))
    with pytest.raises(HertError, match="own_settings has 'a:b'"):
        BenchmarkSettings(own_settings={"a:b": {}})


def test_coarse_levels_are_numbered_by_their_whole_path():
    assert number_coarse(np.array(["b/x", "a/x", "", "a"])).tolist() == [[1, 1], [0, 0], [-1, -1], [0, -1]]
    assert make_task(replace(small_table(), coarse=np.full(48, ""))).coarse_classes == ()


def test_scoring_resumes_to_the_same_files(tmp_path, monkeypatch):
    fit(tmp_path, small_table(), ("hert", "cosine"), seeds=2)
    runs = {"paper": [results.SplitFiles(tmp_path / "features.h5", [tmp_path / "out.h5"])]}
    results.evaluate(runs, tmp_path / "unbroken", checkpoints=tmp_path / "scores")
    monkeypatch.delattr(results, "score")
    results.evaluate(runs, tmp_path / "resumed", checkpoints=tmp_path / "scores")
    for name in ("metrics.json", "pr.csv", "scores.h5"):
        assert (tmp_path / "resumed" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()
