from dataclasses import replace

import numpy as np
import pytest

from hert.compute import Compute
from hert.evaluation.tasks import make_task
from hert.methods import checkpoints
from hert.methods.table import METHODS, load
from hert.methods.task import Run
from tests.evaluation.small import small_table, tiny


@pytest.mark.parametrize("name", ["hert", "hgm2r", "sdml", "cmcl", "trangcn", "c2ae"])
def test_a_killed_fit_resumes_to_the_unbroken_result(name, tmp_path, monkeypatch):
    task, run = (
        make_task(small_table()),
        Run(0, getattr(tiny(), METHODS[name].section), Compute.choose("cpu")),
    )
    unbroken = load(name)(task, replace(run, shared={}))
    write, saves = checkpoints.write_weights, []

    def save(path, tensors):
        write(path, tensors)
        saves.append(int(tensors["epochs"]))
        if len(saves) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(checkpoints, "write_weights", save)
    with pytest.raises(KeyboardInterrupt):
        load(name)(task, replace(run, shared={}, checkpoints=tmp_path))
    resumed = load(name)(task, replace(run, shared={}, checkpoints=tmp_path))

    assert saves == [1, 2]  # no epoch ran twice
    np.testing.assert_array_equal(resumed.embedding, unbroken.embedding)
    assert resumed.losses == unbroken.losses
