"""DVC and Snakemake agree on what has been built."""

import json
import os
import shutil

from tests.pipeline.workspaces import AWKWARD, Workspace, counted, jobs_built, new_workspace, stages_built


def test_dvc_does_no_work_after_snakemake(versioned):
    assert not jobs_built(versioned.output)
    assert json.loads(versioned.run("dvc", "status", "--json")) == {}
    assert versioned.run("git", "status", "--porcelain") == ""


def test_dvc_on_one_core_builds_the_same_bytes_and_leaves_snakemake_nothing(unbuilt, built, tmp_path):
    workspace = unbuilt.copy(tmp_path / "workspace")
    profile = workspace.path / "profiles/default/config.yaml"
    profile.write_text(profile.read_text().replace("cores: all", "cores: 1"))

    output = workspace.run("dvc", "repro")

    assert jobs_built(output) == jobs_built(built.output)
    assert output.count("paper_map") == 1
    assert workspace.built_files() == built.built_files()
    assert "Nothing to be done" in workspace.run("snakemake", "--cores", "2")


def test_in_a_fresh_clone_a_changed_parameter_reruns_its_own_and_later_stages(versioned, tmp_path):
    versioned.run("git", "clone", ".", str(tmp_path / "clone"))
    clone = Workspace(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert "Nothing to be done" in clone.run("snakemake")

    clone.set({"methods": {"hert": {"k": 9}}})
    assert jobs_built(clone.run("dvc", "repro")) == {
        "fit_methods parts paper-hert",
        "score parts",
        "page parts",
        "tabulate",
    }

    clone.run("git", "checkout", "dvc.lock")
    clone.run("dvc", "checkout", "--force")  # older results, with newer timestamps
    assert "fit_methods parts paper-hert" in jobs_built(clone.run("snakemake", "fit"))


def test_experiments_metrics_and_plots(versioned, tmp_path):
    workspace = versioned.copy(tmp_path / "workspace")
    output = workspace.run("dvc", "exp", "run", "-S", "methods.hert.k=9")
    assert stages_built(output) == {"fit_methods", "score", "page", "tabulate"}

    changed = json.loads(workspace.run("dvc", "metrics", "diff", "--json"))["results/parts/metrics.json"]
    assert changed and all(name.startswith("paper.hert") for name in changed)
    assert "results/parts/pr.csv" in workspace.run("dvc", "plots", "show", "--json")


def test_a_forced_stage_renders_again(versioned, tmp_path):
    output = versioned.copy(tmp_path / "workspace").run("dvc", "repro", "-sf", "preprocess")
    assert sum(counted("rendered", output)) == 18


def test_force_downstream_forces_the_stages_after_the_one_that_changed(versioned, tmp_path):
    workspace = versioned.copy(tmp_path / "workspace")
    (workspace.path / "results/parts/pr.csv").unlink()
    output = workspace.run("dvc", "repro", "--force-downstream")
    assert stages_built(output) == {"score", "card", "page", "tabulate"}


def test_dvc_sees_a_mesh_of_the_same_size_and_mtime_and_into_linked_folders(versioned, tmp_path):
    workspace = versioned.copy(tmp_path / "workspace")
    mesh = next((workspace.path / AWKWARD).rglob("*.stl"))
    linked = mesh.parent.rename(workspace.path / "elsewhere")
    mesh.parent.symlink_to(linked)
    assert json.loads(workspace.run("dvc", "status", "--json")) == {}

    before = mesh.stat()
    with mesh.open("r+b") as file:
        file.write(b"another header")
    os.utime(mesh, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sum(counted("rendered", workspace.run("dvc", "repro", "preprocess"))) == 1


def test_a_colleague_without_the_meshes_loses_nothing_and_fits_another_method(versioned, tmp_path):
    workspace = versioned.copy(tmp_path / "workspace")
    shutil.rmtree(workspace.path / AWKWARD)
    assert "Running stage" not in workspace.run("dvc", "repro")

    for changes in ({"preprocess": {"size": 64}}, {"catalog": {"seed": 1}}):
        workspace.set(changes)
        assert "does not exist, and this run needs its files" in workspace.run("snakemake", fails=True)
        workspace.run("git", "checkout", "params.yaml")
    assert "does not exist" in workspace.run("snakemake", "-R", "preprocess", fails=True)
    assert workspace.built_files() == versioned.built_files()

    workspace.set({"benchmark": {"methods": ["hert", "mmsae"]}})
    assert stages_built(workspace.run("dvc", "repro")) == {"fit_methods", "score", "page", "tabulate"}


def test_a_mistyped_key_that_no_stage_reads_is_reported(versioned, tmp_path):
    workspace = versioned.copy(tmp_path / "workspace")
    workspace.set({"benchmarks": {"seeds": 5}})
    assert "benchmarks: unknown key; did you mean 'benchmark'?" in workspace.run("dvc", "repro", fails=True)


def test_a_preset_without_meshes_gets_them_here_and_in_a_clone(tmp_path):
    workspace = new_workspace(tmp_path / "workspace")
    workspace.set({"catalog": {"demo_parts": 12, "demo_classes": 6}})
    assert stages_built(workspace.run("dvc", "repro", "catalog")) == {"fetch", "label"}
    assert json.loads(workspace.run("dvc", "status", "catalog", "--json")) == {}

    workspace.run("dvc", "remote", "add", "--default", "store", str(tmp_path / "store"))
    workspace.run("dvc", "push", "catalog")
    workspace.run("git", "add", ".")
    workspace.run("git", "commit", "-m", "Catalog")
    workspace.run("git", "clone", ".", str(tmp_path / "clone"))
    clone = Workspace(tmp_path / "clone")
    clone.run("dvc", "pull", "catalog")
    assert not stages_built(clone.run("dvc", "repro", "catalog"))
    assert stages_built(clone.run("dvc", "repro", "preprocess")) >= {"fetch", "shard"}
