import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import faiss
import numpy as np
import pytest
import torch
import trimesh

from hert import HertError, build_index, open_index
from hert.search.showing.listing import printable
from tests.search.small import BOLT, GEAR, HOSTILE, SETTINGS, hert, save_copy

STEP_BOX = Path(__file__).parents[1] / "preprocessing/step-cases/box_inch.step"
BOLTS = {BOLT, "copies/bolt_large.ply", "copies/bolt_in_metres.glb"}


def paths(hits):
    return [hit.path for hit in hits]


@pytest.mark.parametrize("suffix", [".obj", ".off", ".ply", ".glb"])
def test_a_changed_copy_finds_its_original_first(index, library, tmp_path, suffix):
    copy = save_copy(library / "parts" / GEAR, tmp_path / f"copy{suffix}", scale=3.7, seed=len(suffix))
    hits = index.search(copy, k=5)
    assert [hit.path for hit in hits if hit.copy] == [hits[0].path] == [GEAR]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_other_results_are_ranked_by_the_embedding(index, tmp_path):
    trimesh.creation.torus(3, 1).export(tmp_path / "ring.stl")
    query = index.query(tmp_path / "ring.stl")
    cosines = dict(zip(index.paths, index.embeddings @ index.embed(query), strict=True))
    hits = index.search(query, k=100)
    assert len(hits) == len(index) == 20
    assert [hit.score for hit in hits] == pytest.approx(sorted(cosines.values(), reverse=True), abs=0.005)
    assert [hit.score for hit in hits] == pytest.approx([cosines[hit.path] for hit in hits], abs=0.005)
    assert np.linalg.norm(index.embed(query)) == pytest.approx(1, abs=1e-5)


def test_a_part_finds_what_its_file_finds_but_itself(index, library):
    assert index.search(index.query_of(GEAR), k=5) == index.search(library / "parts" / GEAR, k=6)[1:]


def test_sizes_are_in_millimetres(index, tmp_path):
    assert index.part("copies/bolt_in_metres.glb").size[0] == pytest.approx(
        index.part(BOLT).size[0], rel=0.02
    )
    for name in ("box.stl", "box.glb"):
        trimesh.creation.box([1, 3, 2]).export(tmp_path / name)
    assert index.query(tmp_path / "box.stl").size == pytest.approx((3, 2, 1))
    assert index.query(tmp_path / "box.stl", "in").size == pytest.approx((76.2, 50.8, 25.4))
    assert index.query(tmp_path / "box.glb", "in").size == pytest.approx((3000, 2000, 1000))
    assert index.query(STEP_BOX, "m").size == index.query(STEP_BOX).size


def test_a_size_limit_tells_one_shape_at_two_sizes_apart(index, library):
    query, length = index.query(library / "parts" / BOLT), index.part(BOLT).size[0]

    def copies(**limits):
        return {hit.path for hit in index.search(query, **limits) if hit.copy}

    assert copies() == BOLTS
    assert copies(size_within=5) == copies(max_size=2 * length) == BOLTS - {"copies/bolt_large.ply"}
    assert copies(min_size=2 * length) == {"copies/bolt_large.ply"}
    assert BOLT in copies(min_size=length, max_size=length)
    assert index.search(query, min_size=1e6) == []


@pytest.mark.parametrize("typed", ["thin_wall", "Thin_Wall/", " thin_wall"])
def test_a_class_limits_the_results(index, typed):
    found = paths(index.search(index.query_of(GEAR), k=100, coarse=typed))
    assert sorted(found) == [path for path in index.paths if path.startswith("thin_wall/")] != []


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"coarse": "thin"}, "no part is of the class 'thin'; classes: copies, rect"),
        ({"k": 0}, "k is 0"),
        ({"min_size": 3, "max_size": 2}, "is above max_size"),
        ({"size_within": float("nan")}, "size_within is nan"),
    ],
)
def test_impossible_limits_are_refused(index, limits, message):
    with pytest.raises(HertError, match=message):
        index.search(index.query_of(GEAR), **limits)


def test_json_has_a_line_for_each_query_and_a_broken_one_costs_itself_alone(library):
    queries = [str(library / "parts" / name) for name in (GEAR, "broken.stl", HOSTILE)]
    output = hert("search", library / "index", *queries, "-k", 3, "--json", status=1).stdout
    gear, broken, hostile = lines = [json.loads(line) for line in output.splitlines()]
    assert [line["query"] for line in lines] == queries
    assert list(gear) == ["query", "results"]
    assert [list(result)[:2] for result in gear["results"]] == [["path", "score"]] * 3
    assert list(gear["results"][0].values())[:2] == [GEAR, 1]
    assert hostile["results"][0]["path"] == HOSTILE
    assert list(broken) == ["query", "error"]


def test_a_name_cannot_steer_the_terminal():
    assert printable("é\x1b[2J\n\udce9.stl") == "é\\x1b[2J\\n\\udce9.stl"


@pytest.mark.parametrize("count", [1, 2, 3])
def test_an_index_of_very_few_parts(index, library, model, tmp_path, count):
    (tmp_path / "parts").mkdir()
    for number, path in enumerate([GEAR, HOSTILE, BOLT][:count]):
        shutil.copy(library / "parts" / path, tmp_path / f"parts/{number}.stl")
    with build_index(tmp_path / "parts", tmp_path / "index", model=model, settings=SETTINGS) as few:
        assert few.search(tmp_path / "parts/0.stl")[0].path == "0.stl"
        hits = few.search(library / "parts" / GEAR.replace("000", "001"))
        assert len(hits) == count and all(-1 <= hit.score < 1 for hit in hits)


def test_only_the_file_that_was_indexed_is_given_out(moved):
    (moved / "parts").rename(moved / "elsewhere")
    with open_index(moved / "index") as lost, pytest.raises(HertError, match="not where it was indexed"):
        lost.open_file(GEAR)
    with open_index(moved / "index", meshes=moved / "elsewhere") as found:
        with found.open_file(GEAR) as file:
            assert file.read() == (moved / "elsewhere" / GEAR).read_bytes()
        shutil.copy(moved / "elsewhere" / BOLT, moved / "elsewhere" / GEAR)
        with pytest.raises(HertError, match="has changed"):
            found.open_file(GEAR)


def test_a_mesh_in_memory_is_searched_like_its_file(index, library):
    file = library / "parts" / GEAR
    mesh = trimesh.load_mesh(file)
    like_open3d = SimpleNamespace(vertices=mesh.vertices.tolist(), triangles=mesh.faces.tolist())
    for given in (mesh, trimesh.Scene(mesh), (mesh.vertices, mesh.faces), like_open3d):
        assert index.search(given, k=3) == index.search(file, k=3)
    assert index.query(mesh, "cm").size == index.query(file, "cm").size


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (b"solid", "give a file's path"),
        (([[0, 0, 0], [1]], [[0, 1, 2]]), "give a file's path"),
        ((np.eye(3), [[0, 1, 3]]), "not among the 3 listed"),
        (trimesh.PointCloud(np.eye(3)), "faces F x 3"),
    ],
)
def test_what_is_not_a_mesh_is_refused(index, given, message):
    with pytest.raises(HertError, match=message):
        index.search(given)


def test_the_host_program_keeps_its_threads(moved):
    before = torch.get_num_threads(), faiss.omp_get_max_threads()
    torch.set_num_threads(3)
    faiss.omp_set_num_threads(3)
    try:
        save_copy(moved / "parts" / GEAR, moved / "parts/new.stl")
        with build_index(moved / "parts", moved / "index", settings={"exact_up_to": 5}, threads=1) as index:
            assert index.search(moved / "parts" / GEAR)[0].copy
        assert (torch.get_num_threads(), faiss.omp_get_max_threads()) == (3, 3)
        assert ThreadPoolExecutor(1).submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before[0])
        faiss.omp_set_num_threads(before[1])


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, hert; assert not {'numpy', 'torch', 'h5py'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
