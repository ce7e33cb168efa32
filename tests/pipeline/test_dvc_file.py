"""dvc.yaml is kept up to date, and what the user wrote in it stays."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from hert.pipeline.dvc_file import DVC_FILE, dump, dvc_yaml, update_dvc_file
from hert.pipeline.jobs import Job

JOBS = [Job("label", "set", sources={"raw": Path("meshes")}), Job("score", sources={"code": Path("mine.py")})]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        dvc_yaml(),
        "stages:\n    fit:   {cmd: 'snakemake fit # version 1'}\n",
        "stages:\n    prepare:   {cmd: make}  # not hert prepare\n",
    ],
)
def test_a_file_that_is_up_to_date_or_not_ours_is_not_touched(text):
    DVC_FILE.write_text(text)
    assert not update_dvc_file(JOBS)
    assert DVC_FILE.read_text() == text


def test_the_users_additions_are_kept_and_a_stage_that_makes_the_meshes_runs_first():
    document = YAML().load(dvc_yaml())
    fit = document["stages"]["fit"]["do"]
    fit["cmd"] += " --cores 3 # version 1"
    fit["deps"][:] = ["notes.txt", "mine.py", "${item.path}"]
    fit["frozen"] = True
    document["stages"]["convert"] = convert = {"cmd": "convert", "outs": ["meshes"]}
    DVC_FILE.write_text(dump(document) + "# mine\n")

    assert update_dvc_file(JOBS)

    stages, ours = YAML().load(DVC_FILE)["stages"], YAML().load(dvc_yaml())["stages"]["fit"]["do"]
    changes = {"cmd": ours["cmd"] + " --cores 3", "deps": ["notes.txt", *ours["deps"]], "frozen": True}
    assert dict(stages["fit"]["do"]) == dict(ours) | changes
    assert stages["convert"] == convert
    assert stages["prepare"]["do"]["deps"] == ["meshes"]
    assert DVC_FILE.read_text().endswith("# mine\n")
    assert not update_dvc_file(JOBS)
