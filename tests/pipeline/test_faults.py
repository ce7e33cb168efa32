"""Bad meshes, damage and interruption never give a wrong or stale result."""

import json
import os
import re
import signal
import time

import pytest

from hert.backbones.training import Trainer
from hert.errors import HertError
from hert.pipeline import state
from hert.pipeline.rejected import require_acceptance
from hert.pipeline.runner import run_job
from hert.storage.entries import read_entries
from hert.training import checkpoints
from tests.pipeline.workspaces import counted, stages_built


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_given_split_that_loses_a_member_waits_for_the_users_word(workspace, raw):
    broken = next(entry.path for entry in read_entries(raw / "labels.csv") if entry.split == "train")
    (raw / broken).write_bytes(b"")

    output = workspace.run("snakemake", fails=True)
    assert f"{broken}: empty file" in output
    assert broken in (workspace.path / "results/parts/rejected.csv").read_text()

    workspace.set(
        {"datasets": {"parts": {"accept_rejected": re.search(r"accept_rejected: (\S+)", output)[1]}}}
    )
    assert f"{broken}: empty file" in workspace.run("snakemake").partition("paper_map")[2]
    assert broken in (workspace.path / "results/parts/report.html").read_text()
    assert len(read_entries(workspace.path / "data/parts/shapes/catalog.csv")) == 17


def test_a_drawn_split_may_lose_two_percent_and_acceptance_covers_one_list():
    two, three = dict.fromkeys("ab", "broken"), dict.fromkeys("abc", "broken")
    require_acceptance("set", two, 98, split_given=False, accepted=None)
    with pytest.raises(HertError, match="3 of 100 meshes were rejected, and that is over 2%") as refusal:
        require_acceptance("set", three, 97, split_given=False, accepted=None)
    code = str(refusal.value).split()[-1]
    require_acceptance("set", three, 97, split_given=False, accepted=code)
    with pytest.raises(HertError):
        require_acceptance("set", three | {"d": "broken"}, 96, split_given=False, accepted=code)


def test_a_fault_of_the_machine_rejects_nothing_and_is_tried_again(built, workspace, tmp_path):
    (tmp_path / "bpy.py").write_text("import os; os.abort()")  # as Blender ends without Mesa
    (workspace.path / "data/parts/shapes/00.h5").unlink()
    broken = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    output = workspace.run("env", f"PYTHONPATH={broken}", "snakemake", fails=True)

    assert "a fault of this machine" in output
    assert "a fault of this machine" in (workspace.path / "logs/parts-00-shard.log").read_text()
    assert stages_built(workspace.run("snakemake")) == {"shard"}
    assert workspace.built_files() == built.built_files()


def test_a_damaged_shard_is_rebuilt(built, workspace):
    shard = workspace.path / "data/parts/shapes/00.h5"
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    assert stages_built(workspace.run("snakemake")) == {"shard"}
    assert workspace.built_files() == built.built_files()


def test_after_interruptions_the_next_run_gives_the_unbroken_result(unbuilt, built, tmp_path):
    workspace = unbuilt.copy(tmp_path / "workspace")
    logs = workspace.path / "logs"
    raw = {file: file.stat().st_ctime_ns for file in workspace.path.glob("my*/**/*")}

    run = workspace.start("snakemake")
    wait_for(lambda: any(logs.glob("*shard.log")))
    assert "another run is building this workspace" in workspace.run("snakemake", fails=True)
    run.kill()  # Snakemake alone: its jobs live on
    run.wait()
    for job, how in (("train_backbone", signal.SIGKILL), ("fit_methods", signal.SIGINT)):
        for log in logs.iterdir():
            log.unlink()
        run = workspace.start("snakemake")
        wait_for(lambda job=job: any(logs.glob(f"*{job}.log")))
        time.sleep(1)
        os.killpg(run.pid, how)
        assert run.wait() != 0

    assert not any(counted("rendered", workspace.run("snakemake")))
    assert workspace.built_files() == built.built_files()
    assert raw
    assert raw == {file: file.stat().st_ctime_ns for file in raw}


def test_a_disk_that_fills_loses_nothing(built, workspace):
    """A limit on the size of files fails a write part way, as a full disk does."""
    (workspace.path / "data/parts/shapes/.receipts/shard-00.json").unlink()
    output = workspace.run("sh", "-c", "ulimit -f 100 && exec snakemake", fails=True)
    assert "Error: [Errno 27] File too large" in output
    assert not (workspace.path / ".snakemake/backups/data").exists()  # half a copy might be put back
    assert not any(counted("rendered", workspace.run("snakemake")))
    assert workspace.built_files() == built.built_files()


def test_a_newer_receipt_is_refused_by_name(workspace):
    receipt = workspace.path / "results/parts/.receipts/score.json"
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"format_version": 2}))
    assert "score.json has format version 2" in workspace.run("snakemake", fails=True)


@pytest.mark.parametrize(("rate", "first_step"), [(0.01, 1), (0.02, 0)])
def test_training_resumes_from_the_checkpoint_of_its_own_settings_alone(
    workspace, monkeypatch, rate, first_step
):
    def first_step_taken(learning_rate):
        """Of a job that dies after that step's checkpoint."""
        run = json.loads(state.RUN.read_text())
        run["params"]["backbones"]["pointnet"] |= {"epochs": 3, "learning_rate": learning_rate}
        state.RUN.write_text(json.dumps(run))
        steps.clear()
        with pytest.raises(KeyboardInterrupt):
            run_job(("train_backbone", "parts", "pointnet"), threads=1, gpu=False)
        return steps[0]

    def step(trainer, number):
        if steps:
            raise KeyboardInterrupt
        steps.append(number)

    steps = []
    monkeypatch.chdir(workspace.path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(Trainer, "step", step)
    assert first_step_taken(0.01) == 0
    assert first_step_taken(rate) == first_step
