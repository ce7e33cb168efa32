import os
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import trimesh

import hert
from benchmarks.clients import serving
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from tests.browser import LOW
from tests.search.page.user import User
from tests.search.small import BLOCK, HOSTILE, SETTINGS, save_copy

PHONE = (420, 740)
USERS = {
    "wide": (LOW, False, False),  # the window, the dark theme, keys alone
    "narrow": (PHONE, True, False),
    "keys": (LOW, True, True),
    "narrow-keys": (PHONE, False, True),
}


def bracket(*more_holes):
    """80 mm long, and unlike its mirror image."""
    body = trimesh.creation.box(bounds=[(0, 0, 0), (80, 40, 5)])
    body = body.union(trimesh.creation.box(bounds=[(0, 0, 0), (5, 40, 30)]))
    for radius, x, y in [(4, 65, 12), *more_holes]:
        body = body.difference(trimesh.creation.cylinder(radius, 20).apply_translation((x, y, 0)))
    return body


def save_parts(folder):
    """31 files: demo parts, a bracket with its variants and copies, and a rig that holds it three times."""
    fetch("demo", folder, CatalogSettings(demo_parts=24, demo_classes=6))
    (folder / "labels.csv").unlink(missing_ok=True)
    (folder / BLOCK).rename(folder / HOSTILE)
    (folder / "brackets").mkdir()
    bracket().export(original := folder / "brackets/angle.stl")
    bracket((1, 35, 25)).export(folder / "brackets/angle_drilled.stl")
    bracket((9, 30, 20)).export(folder / "brackets/angle_light.stl")
    bracket().apply_transform(np.diag([1, -1, 1, 1])).export(folder / "brackets/angle_left.stl")
    save_copy(original, folder / "old/copy.obj")
    save_copy(original, folder / "old/large.ply", scale=2)
    rig = trimesh.Scene({"Bed": trimesh.creation.box(bounds=[(-10, -10, -20), (100, 170, -1)])})
    rig.geometry["Angle"] = bracket()
    for place in range(3):
        moved = trimesh.transformations.translation_matrix((0, 60 * place, 0))
        rig.graph.update(f"Angle {place}", geometry="Angle", matrix=moved)
    rig.apply_scale(0.001).export(folder / "rig.glb")


@pytest.fixture(scope="session")
def _shops():
    return []


@pytest.fixture(scope="module")
def shop(warm_worker, _shops, tmp_path_factory, model):
    """parts/ and index/, with a table of the user's."""
    if not _shops:
        root = tmp_path_factory.mktemp("shop")
        save_parts(root / "parts")
        rows = "brackets/angle.stl,steel,4\nbrackets/angle_light.stl,<b>brass</b>,9\n"
        (table := root / "table.csv").write_text(f"path,material,cost\n{rows}", encoding="utf-8")
        hert.build_index(root / "parts", root / "index", model=model, settings=SETTINGS, table=table).close()
        _shops.append(root)
    return _shops[0]


@contextmanager
def served(index):
    with serving([sys.executable, "-m", "hert", "serve", index, "--threads", "1"], os.environ) as server:
        yield server


@pytest.fixture(scope="module")
def address(shop):
    with served(shop / "index") as server:
        yield server.address


@pytest.fixture(params=["wide", "narrow", "keys"])
def user(request, open_page, address):
    size, dark, keys = USERS[request.param]
    return User(open_page(address, size, dark, permissions=["clipboard-read"]), keys)
