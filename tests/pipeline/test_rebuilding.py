"""Snakemake does all that a change calls for, and no more."""

import json
import os
import shutil

import numpy as np
import pytest

from hert.storage.entries import read_entries, write_entries
from hert.storage.features import read_features
from hert.storage.rows import Rows
from tests.pipeline.workspaces import counted, jobs_built, stages_built

FEATURES = "data/parts/features/paper.h5"


def test_a_build_ends_with_its_scores(built):
    scores = json.loads((built.path / "results/parts/metrics.json").read_text())["paper"]
    assert set(scores) == {"hert", "cosine", "coarse_first", "hert_untrained"}
    assert f"{scores['hert']['paper_map']:.4f}" in built.output.partition("(100%) done")[2]
    assert sum(counted("rendered", built.output)) == 18


def test_timestamps_alone_start_nothing(workspace):
    for age, file in enumerate(sorted(workspace.path.rglob("*"))):
        os.utime(file, (2e9 - 1e6 * age,) * 2)
    output = workspace.run("snakemake")
    assert "Nothing to be done" in output
    assert "paper_map" in output


def test_a_changed_parameter_reruns_its_own_and_later_stages(workspace):
    workspace.set({"backbones": {"shapenets": {"epochs": 2}}})
    jobs = jobs_built(workspace.run("snakemake"))
    assert {job for job in jobs if job.startswith(("train", "embed"))} == {
        "train_backbone parts shapenets",
        "embed parts shapenets",
    }
    later = {"assemble", "fit_methods", "score", "page", "tabulate"}
    assert {job.split()[0] for job in jobs} == {"train_backbone", "embed", *later}


def test_another_spelling_of_a_value_is_no_change(workspace):
    workspace.set({"methods": {"hert": {"set": {"learning_rate": "1e-3"}}}})
    assert "Nothing to be done" in workspace.run("snakemake")


def test_a_mesh_replaced_by_an_older_file_is_rebuilt(workspace, raw):
    first, *_, last = (raw / entry.path for entry in read_entries(raw / "labels.csv"))
    shutil.copyfile(last, first)
    os.utime(first, (1e9, 1e9))
    workspace.run("snakemake", "preprocess")
    with Rows((workspace.path / "data/parts/shapes").glob("*.h5")) as shapes:
        np.testing.assert_array_equal(*shapes.each("views", [str(f.relative_to(raw)) for f in (first, last)]))


def test_one_more_target_renders_and_embeds_one_mesh(workspace, raw):
    entries = read_entries(raw / "labels.csv")
    added = next(entry for entry in entries if entry.split == "target")._replace(path="a {new} $one.off")
    (raw / added.path).write_text(
        "OFF\n4 4 0\n0 0 0\n1 0 0\n0 2 0\n0 0 3\n3 0 1 2\n3 0 1 3\n3 0 2 3\n3 1 2 3\n"
    )
    write_entries(raw / "labels.csv", [*entries, added])
    before = read_features(workspace.path / FEATURES)

    output = workspace.run("snakemake", "features")

    assert sum(counted("rendered", output)) == 1
    assert counted("embedded", output) == [1, 1, 1]
    assert "train_backbone" not in stages_built(output)
    after = read_features(workspace.path / FEATURES)
    for name, values in after.features.items():
        np.testing.assert_array_equal(values[after.id != added.path], before.features[name])


def test_fine_labels_of_retrieval_objects_reach_no_feature_or_embedding(built, workspace, raw):
    entries = read_entries(raw / "labels.csv")
    for split in ("query", "target"):
        rows = [row for row, entry in enumerate(entries) if entry.split == split]
        for row, fine in zip(
            rows, np.random.default_rng(1).permutation([entries[r].fine for r in rows]), strict=True
        ):
            entries[row] = entries[row]._replace(fine=str(fine))
    write_entries(raw / "labels.csv", entries)
    for folder in ("models", "features", "embeddings"):
        shutil.rmtree(workspace.path / "data/parts" / folder)

    workspace.run("snakemake", "fit")

    before, after = (read_features(each.path / FEATURES) for each in (built, workspace))
    assert (before.fine != after.fine).any()
    np.testing.assert_equal(after.features, before.features)
    for fit in (built.path / "data/parts/embeddings").glob("*.h5"):
        assert (workspace.path / fit.relative_to(built.path)).read_bytes() == fit.read_bytes()


@pytest.mark.parametrize("forcing", [["--forceall"], ["--force"]])
def test_a_forced_run_renders_again(workspace, forcing):
    assert sum(counted("rendered", workspace.run("snakemake", "preprocess", *forcing))) == 18


@pytest.mark.parametrize(("count", "cores"), [(1, "1"), (3, "1"), (3, "3")])
def test_another_shard_count_renders_nothing_and_leaves_no_orphans(workspace, count, cores):
    workspace.set({"shards": {"count": count}})
    output = workspace.run("snakemake", "features", "--cores", cores)
    assert len(list((workspace.path / "data/parts/shapes").glob("*.h5"))) == count
    assert counted("rendered", output) == [0] * count
    assert not counted("embedded", output)


def test_a_renamed_class_folder_renders_nothing(workspace, raw):
    entries = read_entries(raw / "labels.csv")
    old = entries[0].path.partition("/")[0]
    (raw / old).rename(raw / "renamed")
    write_entries(
        raw / "labels.csv", [e._replace(path=e.path.replace(f"{old}/", "renamed/")) for e in entries]
    )
    assert counted("rendered", workspace.run("snakemake", "preprocess")) == [0, 0]


def test_moved_meshes_rebuild_nothing_and_a_mistyped_path_is_an_error(workspace, raw):
    raw.rename(workspace.path / "moved")
    workspace.set({"datasets": {"parts": {"path": "mvoed"}}})
    assert "mvoed does not exist" in workspace.run("snakemake", fails=True)
    workspace.set({"datasets": {"parts": {"path": "moved"}}})
    assert not jobs_built(workspace.run("snakemake"))
    assert "Nothing to be done" in workspace.run("snakemake")


def test_an_edit_to_a_users_own_method_fits_it_again(workspace):
    code = "from hert.methods.controls import cosine\n\ndef fit(task, run):\n    return cosine(task, run)\n"
    (workspace.path / "mine.py").write_text(code)
    workspace.set({"benchmark": {"methods": ["hert", "mine:fit"]}})
    assert jobs_built(workspace.run("snakemake", "fit")) == {"fit_methods parts paper-mine.fit"}

    (workspace.path / "mine.py").write_text(code.replace("cosine", "coarse_first"))
    workspace.run("snakemake", "evaluate")
    scores = json.loads((workspace.path / "results/parts/metrics.json").read_text())["paper"]
    assert scores["mine:fit"] == scores["coarse_first"]
