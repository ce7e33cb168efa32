from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from hert.compute import Compute
from hert.evaluation.tasks import make_task
from hert.methods.table import METHODS, load
from hert.methods.task import Run
from hert.training import checkpoints
from tests.evaluation.small import small_table, tiny


@pytest.mark.parametrize("name", ["hert", "hgm2r", "sdml", "cmcl", "trangcn", "c2ae"])
def test_a_fit_killed_after_every_epoch_ends_as_the_unbroken_one(name, tmp_path, monkeypatch):
    task = make_task(small_table())
    run = Run(0, getattr(tiny(), METHODS[name].section), Compute.choose("cpu"))
    unbroken = load(name)[0](task, replace(run, shared={}))
    write, saves = checkpoints.write_weights, []

    def save_and_die(path, tensors):
        write(path, tensors)
        assert (path, int(tensors["done"])) not in saves, "an epoch ran twice"
        saves.append((path, int(tensors["done"])))
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoints, "write_weights", save_and_die)
    resumed = None
    while resumed is None:
        with suppress(KeyboardInterrupt):
            resumed = load(name)[0](task, replace(run, shared={}, checkpoints=tmp_path))

    assert len(saves) == sum(map(len, unbroken.losses.values()))  # every stage of training is covered
    np.testing.assert_array_equal(resumed.embedding, unbroken.embedding)
    assert resumed.losses == unbroken.losses
