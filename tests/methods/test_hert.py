import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from hert.compute import Compute
from hert.errors import HertError
from hert.methods import hert, training
from hert.methods.settings import HertSettings, HreSettings, MethodSettings, SetSettings
from hert.methods.table import METHODS, describe, load
from hert.methods.task import Objects, Run
from tests.methods.synthetic import cosines, make_task, mean_ap, score, without

CPU = Compute.choose("cpu")
SMALL = HertSettings(6, HreSettings(64, 48, epochs=5), SetSettings(48, 8, epochs=5))
FAMILY = [name for name, info in METHODS.items() if info.family == "hert"]
OURS = [name for name, info in METHODS.items() if info.role != "compared"]


def fit(name, task, seed=0, compute=CPU, small=SMALL):
    section = METHODS[name].section
    return load(name)[0](task, Run(seed, section and getattr(MethodSettings(small), section), compute))


@pytest.mark.parametrize("levels", [(), (3,), (2, 4, 12)])
def test_hert_learns_and_beats_the_plain_features_with_any_number_of_levels(levels):
    task, fine = make_task(levels=levels, noise=(1.2, 1.2))
    wide = HertSettings(6, HreSettings(256, 256, epochs=5), SetSettings(epochs=5))
    fitted = fit("hert", task, small=wide)
    assert all(losses[-1] < losses[0] for losses in fitted.losses.values())
    assert score(fitted.embedding, fine) > score(fit("cosine", task).embedding, fine)


@pytest.mark.parametrize("name", OURS)
def test_new_queries_are_embedded_alone_and_as_well_as_fitted_ones(name):
    task, fine = make_task(noise=(0.6, 0.6))
    queries = np.arange(len(task.train), len(fine), 6)
    target_fine = np.delete(fine, queries)
    fitted, whole = fit(name, without(task, queries)), fit(name, task).embedding
    together = fitted.embed(task.objects[queries])
    alone = np.concatenate([fitted.embed(task.objects[row : row + 1]) for row in queries])
    np.testing.assert_allclose(together, alone, atol=1e-4)
    transductive = mean_ap(whole[queries], np.delete(whole, queries, axis=0), fine[queries], target_fine)
    assert mean_ap(alone, fitted.embedding, fine[queries], target_fine) > transductive - 0.05


@pytest.mark.parametrize("name", ["hert", "hert_plus"])
def test_one_result_for_any_number_of_threads(name, monkeypatch):
    monkeypatch.setitem(training.CHUNK_ROWS, "cpu", 20)
    task, _ = make_task()
    one, two = (fit(name, task, compute=Compute.choose("cpu", threads)) for threads in (1, 2))
    assert np.array_equal(one.embedding, two.embedding)


def test_the_seed_alone_decides_and_the_callers_random_state_is_kept():
    task, _ = make_task()
    state = torch.get_rng_state()
    first, other = fit("hert", task, 1), fit("hert", task, 2)
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert np.array_equal(first.embedding, fit("hert", task, 1).embedding)
    assert not np.allclose(first.embedding, other.embedding)


def test_variants_differ_and_sharing_trains_each_hre_once_with_the_same_results(monkeypatch):
    task, _ = make_task()
    alone = [fit(name, task).embedding for name in FAMILY]
    assert len({embedding.tobytes() for embedding in alone}) == len(FAMILY) == 7

    trained, train = [], hert._train_hre
    monkeypatch.setattr(hert, "_train_hre", lambda *args: trained.append(1) or train(*args))
    run = Run(0, SMALL, CPU)
    for name, expected in zip(FAMILY, alone, strict=True):
        assert np.array_equal(load(name)[0](task, run).embedding, expected)
    assert len(trained) == 4


def test_hre_trained_on_a_sample_still_embeds_everything():
    task, fine = make_task()
    whole = fit("hert", task)
    sampled = fit("hert", task, small=replace(SMALL, hre=replace(SMALL.hre, sample=40)))
    assert sampled.losses["HRE"] != whole.losses["HRE"]
    assert score(sampled.embedding, fine) == pytest.approx(score(whole.embedding, fine), abs=0.02)


@pytest.mark.parametrize(("name", "factor"), [("hert", 1024), ("hert_plus", 1 / 1024), ("cosine", 1 / 1024)])
def test_the_units_of_the_features_change_nothing(name, factor):
    task, _ = make_task()
    features = {"m0": task.objects.features["m0"] * 1024, "m1": task.objects.features["m1"] * factor}
    scaled = replace(task, objects=Objects(features, task.objects.coarse))
    np.testing.assert_allclose(fit(name, scaled).embedding, fit(name, task).embedding, atol=1e-4)


def test_coarse_first_ranks_by_shared_levels_then_by_cosine():
    task, _ = make_task(levels=(2, 4))
    task.objects.features["m0"][2] = -task.objects.features["m0"][0]
    plain, ranked = (fit(name, task).embedding for name in ("cosine", "coarse_first"))
    expected = np.mean([cosines(x, x) for x in task.objects.features.values()], axis=0)
    np.testing.assert_allclose(cosines(plain, plain), expected, atol=1e-5)
    shared = (task.objects.coarse == task.objects.coarse[0]).sum(axis=1)
    assert np.array_equal(np.argsort(cosines(ranked, ranked)[0]), np.lexsort((expected[0], shared)))


@pytest.mark.parametrize("name", ["hert", "hert_plus", "cosine", "coarse_first"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_bad_numbers_are_refused_in_fitting_and_in_queries(name, bad):
    task, _ = make_task()
    fitted = fit(name, task)
    task.objects.features["m1"][7, 3] = bad
    with pytest.raises(HertError, match=r"'m1' .* row 7"):
        fit(name, task)
    with pytest.raises(HertError, match=r"'m1' .* row 1"):
        fitted.embed(task.objects[6:8])


@pytest.mark.parametrize("rate", [1e3, 1e30])
@pytest.mark.parametrize("stage", ["hre", "set"])
def test_divergence_is_an_error(stage, rate):
    small = replace(SMALL, **{stage: replace(getattr(SMALL, stage), learning_rate=rate)})
    with pytest.raises(HertError, match=f"{stage.upper()} diverged"):
        fit("hert", make_task()[0], small=small)


def test_too_few_objects_and_no_training_objects_are_errors():
    with pytest.raises(HertError, match="k is 6, but there are only 4 objects"):
        fit("hert", make_task(sizes=(2, 2), seen=1)[0])
    with pytest.raises(HertError, match="needs training objects"):
        fit("hert", make_task(seen=0)[0])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("name", OURS)
def test_gpu_agrees_with_cpu(name):
    task, _ = make_task()
    cpu, gpu = fit(name, task), fit(name, task, compute=Compute.choose("cuda"))
    for a, b in (cpu.embedding, gpu.embedding), (cpu.embed(task.objects[:9]), gpu.embed(task.objects[:9])):
        assert np.abs(cosines(a, cpu.embedding) - cosines(b, gpu.embedding)).mean() < 0.01


def test_table_takes_a_users_method_and_names_what_it_cannot_find():
    assert load("math:sqrt")[0](4) == 2
    with pytest.raises(HertError, match=r"unknown method 'hert-plus': use hert_plus"):
        describe("hert-plus")
    with pytest.raises(HertError, match="cannot be imported"):
        load("math:no_such_function")


def test_table_and_settings_import_no_heavy_library():
    code = "import sys, hert.methods.table, hert.methods.settings; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
