"""An update costs what changed, and nothing that happens during one harms the index or its readers."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from hert import HertError, open_index
from hert.search.encoding.encoder import Encoder
from hert.search.indexing import fitting, indexer, stamps
from hert.search.indexing.indexer import Indexer
from hert.search.indexing.listing import list_news
from hert.search.indexing.update import Changes
from hert.search.store.database import DATABASE
from tests.search.small import BOLT, GEAR, SETTINGS, hert, save_copy, stored, updated

# Is killed when the given function has returned for the given time.
KILLED = """
import os, pkgutil, signal, sys
from pathlib import Path
from hert.search.indexing import fitting
from hert.search.indexing.indexer import update_index
fitting.TURNOVER = 0.1  # one new part joins the fit, and three call for a new one

folder, (owner, name), left = Path(sys.argv[1]), sys.argv[2].rsplit(".", 1), int(sys.argv[3])
function = getattr(owner := pkgutil.resolve_name(owner), name)
def dying(*arguments):
    global left
    result = function(*arguments)
    if not (left := left - 1):
        os.kill(os.getpid(), signal.SIGKILL)
    return result
setattr(owner, name, dying)
update_index(folder / "parts", folder / "index", {}, 1)
"""


@pytest.fixture
def settled(moved, monkeypatch):
    """The library once its files are old enough for their times to be trusted."""
    monkeypatch.setattr(stamps, "SETTLED_NS", -(10**9))
    updated(moved)
    return moved


@pytest.fixture
def hashed(monkeypatch):
    paths, real = [], stamps._hash
    monkeypatch.setattr(stamps, "_hash", lambda found, path: paths.append(path) or real(found, path))
    return paths


def add(root, *seeds):
    for seed in seeds:
        save_copy(root / "parts" / GEAR, root / f"parts/new/{seed}.stl", scale=2, seed=seed)


def test_only_changed_files_are_read(settled, hashed):
    assert updated(settled).made == 0 and hashed == []
    dates = (settled / "parts" / BOLT).stat()
    with (settled / "parts" / BOLT).open("r+b") as file:
        file.write(b"another header")
    os.utime(settled / "parts" / BOLT, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert updated(settled).changed == 1 and hashed == [BOLT]


def test_a_file_that_another_refers_to_counts_as_its_content(settled, hashed):
    import trimesh

    def write(sides):
        files = trimesh.exchange.gltf.export_gltf(trimesh.creation.box(sides), merge_buffers=True)
        for name, data in files.items():
            if name.endswith(".bin") or not (settled / "parts" / name).exists():
                (settled / "parts" / name).write_bytes(data)

    write([1, 2, 3])
    assert updated(settled).added == 1 and updated(settled).made == 0 and hashed == ["model.gltf"]
    write([1, 1, 3])
    assert updated(settled).changed == 1


def test_a_new_part_joins_the_fit_until_enough_has_changed(moved, index, monkeypatch):
    monkeypatch.setattr(fitting, "TURNOVER", 2.5 / index.store.record.fitted)
    add(moved, 0)
    with monkeypatch.context() as patch:
        patch.delattr(fitting, "_fit")
        assert updated(moved).added == 1
    with open_index(moved / "index") as joined:
        rows = [joined.paths.index(path) for path in index.paths]
        assert np.array_equal(joined.embeddings[rows], index.embeddings)
        as_query = index.embed(moved / "parts/new/0.stl")
        assert joined.embeddings[joined.paths.index("new/0.stl")] @ as_query == pytest.approx(1, abs=1e-5)
    add(moved, 1, 2)
    updated(moved)
    with open_index(moved / "index") as refitted:
        assert refitted.store.record.fitted == refitted.store.layout.rows
        assert len(list((moved / "index").glob("columns-*"))) == 1


def test_a_removed_part_is_never_found_and_leaves_no_surface_behind(moved, index, monkeypatch):
    monkeypatch.setattr(fitting, "TURNOVER", 1)
    surface = index.query_of(GEAR).shape.surface[100:200]
    assert surface in (moved / "index" / DATABASE).read_bytes()
    (moved / "parts" / GEAR).unlink()
    updated(moved)
    with open_index(moved / "index") as after:
        found = after.search(index.query(index.meshes / GEAR), k=100)
        assert sorted(hit.path for hit in found) == after.paths == [p for p in index.paths if p != GEAR]
        assert after.parts("gear_000") == (0, [])
    assert not any(surface in file.read_bytes() for file in (moved / "index").glob(f"{DATABASE}*"))


def test_an_open_index_stays_as_it_was_and_latest_gives_the_new_one(moved):
    with open_index(moved / "index") as old:
        query = old.query_of(BOLT)
        before = old.search(query, k=100)
        assert old.latest() is old
        shutil.rmtree(moved / "parts/thin_wall")
        add(moved, 0)
        updated(moved)
        assert old.search(query, k=100) == before and old.thumbnail(before[-1].path).any()
        with old.latest() as new:
            assert "new/0.stl" in new and "new/0.stl" not in old and "thin_wall" not in new.classes
            assert query.row != new.query_of(BOLT).row
            assert new.search(query) == new.search(new.query_of(BOLT))


def test_a_reader_does_not_wait_for_a_writer(moved, monkeypatch):
    seen, real = [], fitting.vector_columns

    def read_meanwhile(*arguments):
        seen.append(stored(moved))
        return real(*arguments)

    before = stored(moved)
    monkeypatch.setattr(fitting, "vector_columns", read_meanwhile)
    add(moved, 0)
    updated(moved)
    assert seen == [before] != [stored(moved)]


def test_a_reader_that_keeps_up_lets_the_log_be_emptied(moved):
    with Indexer(moved / "parts", moved / "index", {}, 1) as writer, open_index(moved / "index") as first:
        add(moved, 0)
        writer.update()
        with first.latest() as reader:
            for _ in range(3):
                first.store.close()
                writer._writer.database.empty_log()
                assert reader.latest() is reader
            assert (moved / "index" / f"{DATABASE}-wal").stat().st_size == 0


@pytest.mark.parametrize("keep_log", [True, False])
def test_an_index_opens_where_it_cannot_be_written(moved, index, monkeypatch, keep_log):
    assert (moved / "index" / f"{DATABASE}-shm").exists()
    for file in () if keep_log else (moved / "index").glob(f"{DATABASE}-*"):
        file.unlink()
    before = sorted((moved / "index").iterdir())
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not bind root
    with open_index(moved / "index") as opened:
        assert opened.search(opened.query_of(GEAR)) == index.search(index.query_of(GEAR))
    assert sorted((moved / "index").iterdir()) == before


@pytest.mark.slow
def test_a_killed_update_leaves_the_old_index_and_keeps_its_work(moved):
    def killed_after(function, time=1):
        run = subprocess.run([sys.executable, "-c", KILLED, moved, f"hert.search.{function}", str(time)])
        assert run.returncode == -signal.SIGKILL
        assert stored(moved) == before

    before = stored(moved)
    add(moved, 0)
    killed_after("store.writer.append")
    add(moved, 1, 2, 3)
    killed_after("store.shape_table.ShapeTable.add", 3)
    (moved / "parts/new/3.stl").unlink()
    killed_after("indexing.update.write_record")
    changes = updated(moved)
    assert (changes.added, changes.made) == (3, 0)
    assert len(list((moved / "index").glob("columns-*"))) == 1


def flip_in_a_surface(folder):
    with open_index(folder) as index:
        surface = index.query_of(GEAR).shape.surface
    data = bytearray((folder / DATABASE).read_bytes())
    data[data.index(surface[100:150])] ^= 1
    (folder / DATABASE).write_bytes(data)


def flip_in_a_column(folder):
    with next(folder.glob("columns-*/points")).open("r+b") as file:
        file.write(b"\xff\x7f")


def cut_the_database(folder):
    os.truncate(folder / DATABASE, (folder / DATABASE).stat().st_size // 2)


@pytest.mark.parametrize(
    ("damage", "made"),
    [
        (flip_in_a_surface, 1),
        (flip_in_a_column, 0),
        (lambda folder: shutil.rmtree(next(folder.glob("columns-*"))), 0),
        pytest.param(cut_the_database, 20, marks=pytest.mark.slow),
    ],
)
def test_damage_is_named_and_mended(moved, model, damage, made):
    whole = stored(moved)
    damage(moved / "index")
    with pytest.raises(HertError, match="is damaged"), open_index(moved / "index") as index:
        index.query_of(GEAR)
    changes = updated(moved, **SETTINGS | {"foundation": SETTINGS["foundation"] | {"model": model}})
    assert changes.made == made and "was damaged" in changes.notes[0] and stored(moved) == whole


def test_a_later_format_is_named(moved):
    with closing(sqlite3.connect(moved / "index" / DATABASE)) as database:
        database.execute("PRAGMA user_version = 3")
    for command in (["duplicates"], ["index", moved / "parts", "--out"]):
        assert "upgrade hert" in hert(*command, moved / "index", status=1).output


def test_watching_tells_each_change_and_fault_once(moved, monkeypatch):
    def away():
        (moved / "parts").rename(moved / "away")

    steps = iter([list, lambda: add(moved, 0), away, list, lambda: (moved / "away").rename(moved / "parts")])
    with Indexer(moved / "parts", moved / "index", {}, 1) as watching, monkeypatch.context() as patch:
        patch.setattr(indexer, "sleep", lambda _: next(steps)())
        updates = watching.watch()
        lines = [line[9:] for line in list_news(next(updates) for _ in range(6))]
    summaries = [line for line in lines if line.startswith("Parts in")]
    assert summaries[:2] == [
        "Parts in the index: 20 (1 left out)",
        "Parts in the index: 21 (1 added, 1 left out)",
    ]
    assert sum(line.startswith("Not updated") for line in lines) == 1
    assert summaries[2:] == ["Parts in the index: 21 (1 left out)"]


@pytest.mark.slow
def test_the_watch_command_keeps_an_index_current_until_it_is_stopped(moved):
    command = [sys.executable, "-m", "hert", "index", moved / "parts", "--out", moved / "index", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("Parts in the index: 20" in line for line in process.stdout)
            (moved / "parts" / GEAR).rename(moved / "parts/renamed.stl")
            assert any("1 renamed" in line for line in process.stdout)
        finally:
            process.terminate()
    assert process.returncode == 0
    with open_index(moved / "index") as index:
        assert "renamed.stl" in index


@pytest.mark.slow
def test_shards_give_the_index_that_one_machine_gives(moved, model, monkeypatch):
    whole, options = stored(moved), ["--model", model, "--set", "preprocess.size=112"]
    options += ["--set", "foundation.size=56", "--set", "foundation.views=2"]
    shutil.rmtree(moved / "index")
    for number in range(2):
        hert("index", moved / "parts", "--out", moved / str(number), "--shard", f"{number}/2", *options)
    assert "not a finished index" in hert("duplicates", moved / "0", status=1).output
    monkeypatch.delattr(Encoder, "__init__")
    join = ["index", moved / "parts", "--out", moved / "index", "--from", moved / "0", "--from", moved / "1"]
    assert "other settings" in hert(*join, "--up", "z", status=1).output
    hert(*join)
    assert stored(moved) == whole and updated(moved) == Changes(20, rejected=whole[-1])


def test_name_search_takes_words_in_any_order_and_case(moved):
    (moved / "parts" / GEAR).rename(moved / "parts/Bracket_angle-40.stl")
    updated(moved)
    with open_index(moved / "index") as index:
        assert [part.path for part in index.parts("ANGLE  bracket 40")[1]] == ["Bracket_angle-40.stl"]
        assert index.parts("angle %") == (0, [])
        total, page = index.parts(offset=2, limit=3)
        assert (total, [part.path for part in page]) == (20, index.paths[2:5])
        assert index.parts("bolt", coarse="copies")[0] == 2


@pytest.mark.slow
def test_a_file_of_the_index_is_searched_without_heavy_imports(library):
    script = (
        "import sys; from hert.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "assert not (heavy := {'torch', 'numba', 'scipy', 'h5py', 'pydantic'} & set(sys.modules)), heavy; "
        "import psutil; assert not psutil.Process().children()"
    )
    command = [sys.executable, "-c", script, "search", library / "index", library / "parts" / GEAR]
    assert GEAR in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
