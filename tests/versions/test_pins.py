"""A change in what a stage, a backbone or a method makes has to come with a new version."""

import json
from copy import deepcopy

import numpy as np
import pytest

from hert.backbones.table import BACKBONES
from hert.methods.table import METHODS
from hert.pipeline.stages import STAGES
from tests.versions.pins import PINS, measure, outdated, unversioned_changes
from tests.versions.summaries import differences, summarise_array

RECORDED = json.loads(PINS.read_bytes())


@pytest.mark.slow
def test_every_output_is_the_one_pinned_to_its_version():
    now = measure()
    assert not unversioned_changes(RECORDED, now)
    assert not outdated(RECORDED, now), "record the new versions with `python -m tests.versions.pins`"


def test_every_stage_backbone_and_method_is_pinned():
    pinned = {name for pin in RECORDED.values() for name in pin["versions"]}
    assert pinned >= {*STAGES, *METHODS, "preprocessing", *BACKBONES}


def test_a_change_is_blamed_on_the_first_job_that_shows_it_until_its_version_is_raised():
    now = deepcopy(RECORDED)
    for job in ("embed demo pointnet", "assemble demo paper"):
        now[job]["outputs"]["new part"] = "new"
    (fault,) = unversioned_changes(RECORDED, now)
    assert fault.startswith("embed demo pointnet: new part changed; raise the version")

    now["embed demo pointnet"]["versions"]["pointnet"] += 1
    assert not unversioned_changes(RECORDED, now)
    assert outdated(RECORDED, now) == ["assemble demo paper", "embed demo pointnet"]


def test_rounding_is_no_change_but_a_new_order_or_scale_is():
    values = np.random.default_rng(0).standard_normal(1000)
    old = {"part": summarise_array(values)}
    for new, changed in ((values + 1e-5, False), (values[::-1], True), (values * 1.01, True)):
        assert bool(differences(old, {"part": summarise_array(new)}, 0.003)) == changed
