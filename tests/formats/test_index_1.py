"""An index of format version 1 opens, answers and is migrated. The files in v1/ are never remade."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import hert
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.search.indexing.indexer import update_index
from hert.search.indexing.opening import writing
from hert.search.indexing.update import Changes
from hert.search.store import version_1
from hert.storage.seal import seal
from tests.search.small import GEAR, save_copy

INDEX = Path(__file__).parent / "v1/index"


@pytest.fixture
def parts(tmp_path):
    """The meshes that were indexed, in another place."""
    fetch("demo", tmp_path / "parts", CatalogSettings(demo_parts=12, demo_classes=6))
    return tmp_path / "parts"


def test_it_opens_without_its_meshes():
    with hert.open_index(INDEX) as index:
        assert len(index) == len(index.embeddings) == 12
        assert (index.part(GEAR).coarse, index.thumbnail(GEAR).shape) == ("solid_of_revolution", (32, 32))
        assert len(index.search(index.query_of(GEAR), k=3)) == 3
        assert index.duplicates() == []


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize(("name", "rejected"), [("index", {}), ("index-0.2", {"broken.stl": "empty file"})])
def test_it_answers_as_its_own_release_did(tmp_path, name, rejected, migrated):
    out = shutil.copytree(INDEX.with_name(name), tmp_path / "index")
    if migrated:
        with writing(out, False, []):
            pass
    with hert.open_index(out) as index:
        assert (len(index), index.rejected) == (12, rejected) and index.latest() is index
        for path, scores in json.loads(INDEX.with_name(f"{name}-answers.json").read_text()).items():
            found = {hit.path: hit.score for hit in index.search(index.query_of(path), 4)}
            assert found == pytest.approx(scores, abs=1e-4)
    assert ([file.name for file in out.iterdir()] == ["hert-index.h5"]) != migrated
    assert (out / "hert-index.h5").exists() != migrated


def test_a_migration_that_breaks_off_leaves_the_old_index(tmp_path, monkeypatch):
    out = shutil.copytree(INDEX, tmp_path / "index")
    with monkeypatch.context() as patch, pytest.raises(NameError):
        patch.delattr(version_1, "write_record")
        with writing(out, False, []):
            pass
    with hert.open_index(out) as old:
        with writing(out, False, []):
            pass
        with old.latest() as new:
            assert new is not old and new.paths == old.paths and len(new) == 12


@pytest.mark.slow
def test_it_answers_new_meshes_and_shows_its_parts_without_an_update(parts, tmp_path):
    with hert.open_index(INDEX, meshes=parts, threads=1) as index:
        assert index.search(save_copy(parts / GEAR, tmp_path / "copy.obj"))[0].path == GEAR
        for path in index.paths:
            now, then = (
                query.features["foundation"] for query in (index.query(parts / path), index.query_of(path))
            )
            assert now @ then > 0.99 * np.linalg.norm(now) * np.linalg.norm(then)
        assert len(index.surface(index.query_of(GEAR)).faces) > 100


@pytest.mark.slow
def test_an_update_loses_nothing_even_while_a_share_is_away(parts, tmp_path):
    out, share = shutil.copytree(INDEX, tmp_path / "index"), parts / "solid_of_revolution"
    share.rename(tmp_path / "away")
    share.mkdir()
    changes = update_index(parts, out, {}, 1)
    assert (changes.parts, changes.made, len(changes.kept), changes.changed) == (12, 8, 4, 0)

    (tmp_path / "away").replace(share)
    with hert.open_index(out, threads=1) as mixed, hert.open_index(INDEX) as old:
        assert mixed.paths == old.paths and mixed.part(GEAR) == old.part(GEAR)
        assert all(len(mixed.surface(mixed.query_of(path)).faces) for path in (GEAR, mixed.paths[0]))
    assert update_index(parts, out, {}, 1) == Changes(12, made=4)
    assert update_index(parts, out, {}, 1) == Changes(12)


@pytest.mark.slow
def test_a_set_that_it_built_is_indexed_without_the_geometry_that_it_lacks(tmp_path):
    built = INDEX.parent / "workspace/data/demo"
    with pytest.raises(hert.HertError, match="before there was geometry"):
        update_index(built, tmp_path, {"backbones": ["foundation", "geometry"]}, 1)
    assert update_index(built, tmp_path, {}, 1).parts == 12


def test_a_newer_index_is_refused_by_name(tmp_path):
    file = Path(shutil.copytree(INDEX, tmp_path / "index"), "hert-index.h5")
    with h5py.File(file, "r+") as index:
        index.attrs["format_version"] = 2
    seal(file)
    with pytest.raises(hert.HertError, match=r"hert-index\.h5 has format version 2"):
        hert.open_index(file.parent)
