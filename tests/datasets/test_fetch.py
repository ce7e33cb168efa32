"""Every download here comes from a server on loopback, which the setting `mirror` names."""

import io
import shutil
import struct
import tarfile
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hert.datasets import download, presets
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.datasets.table import PRESETS, Counts
from hert.datasets.unpack import unpack
from hert.errors import HertError
from hert.preprocessing.files import find_meshes
from tests.datasets.trees import PRESET_TREES, touch


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.asked.append((self.path[1:], self.headers["Range"]))
        if (body := site.files.get(self.path[1:])) is None:
            self.send_error(404)
            return
        version = f'"{zlib.crc32(body)}"'
        resumed = site.ranges and self.headers["Range"] and self.headers["If-Range"] == version
        body = body[int(self.headers["Range"][6:-1]) :] if resumed else body
        self.send_response(206 if resumed else 200)
        self.send_header("ETag", version)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: site.breaks_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Site) as server:
        server.files, server.asked, server.breaks_after, server.ranges = {}, [], None, True
        mirror = f"http://127.0.0.1:{server.server_port}"
        server.fetch = lambda preset, root, **own: fetch(preset, root, CatalogSettings(mirror=mirror, **own))
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def zipped(files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files, mode="w", **header):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            for key, value in {"size": len(content), **header}.items():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def meshes(root):
    return {path: (root / path).read_bytes() for path in find_meshes(root)}


MODELS = {f"ModelNet40/cup/train/cup_{n:04}.off": bytes([n]) * 100_000 for n in range(9)}


def test_a_download_resumes_within_a_run_and_in_the_next(site, tmp_path):
    site.files["ModelNet40.zip"], site.breaks_after = zipped(MODELS), 140_000
    with pytest.raises(HertError, match=r"could not be downloaded(.|\n)*save it as .*ModelNet40.zip"):
        site.fetch("so-mn40", tmp_path)
    assert not list(tmp_path.glob("[!.]*"))
    site.fetch("so-mn40", tmp_path)
    assert meshes(tmp_path) == MODELS
    assert [start is None for _, start in site.asked] == [True] + [False] * 6
    site.fetch("so-mn40", tmp_path)
    assert len(site.asked) == 7


@pytest.mark.parametrize("change", ["another file", "no ranges"])
def test_a_download_starts_again_when_it_cannot_resume(site, tmp_path, change):
    old = zipped({"ModelNet40/old.off": b"x" * 900_000} if change == "another file" else MODELS)
    site.files["ModelNet40.zip"], site.breaks_after = old, 70_000
    with pytest.raises(HertError):
        site.fetch("so-mn40", tmp_path)
    site.files["ModelNet40.zip"], site.breaks_after, site.ranges = zipped(MODELS), None, change != "no ranges"
    site.fetch("so-mn40", tmp_path)
    assert meshes(tmp_path) == MODELS


@pytest.mark.parametrize(
    ("preset", "name", "body", "message"),
    [
        ("so-mn40", "elsewhere", b"", "404"),
        ("so-mn40", "ModelNet40.zip", b"<html>Please sign in", "no whole zip"),
        ("so-mn40", "ModelNet40.zip", b"x" * 2000, "larger than the limit"),
        ("so-abo", "abo_classes_3d.txt", b"B07,table\n", "another checksum"),
        ("so-esb", "", b"", "Get the Engineering Shape Benchmark from .* put the files in"),
        ("so-ntu", "", b"", "OS-NTU-core"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_failures_say_why_and_leave_nothing(site, tmp_path, monkeypatch, preset, name, body, message):
    monkeypatch.setattr(download, "MOST_BYTES", 1000)
    site.files[name] = body
    with pytest.raises(HertError, match=message):
        site.fetch(preset, tmp_path)
    assert not list(tmp_path.glob("[!.]*"))


@pytest.mark.parametrize("preset", PRESET_TREES)
def test_nothing_is_asked_for_when_the_meshes_are_there(site, tmp_path, preset):
    PRESET_TREES[preset](tmp_path / "mine")
    (tmp_path / "other.zip").write_bytes(zipped({"a.off": b""}))
    before = sorted(tmp_path.rglob("*"))
    site.fetch(preset, tmp_path, fetch_authors_split=True)
    assert (site.asked, sorted(tmp_path.rglob("*"))) == ([], before)


def test_abo_in_class_folders_needs_no_list(site, tmp_path):
    site.fetch("so-abo", touch(tmp_path, ["bench/B07DBDZ4SG.glb"]))
    assert site.asked == []


def test_of_abo_only_the_drawn_models_are_fetched(site, tmp_path, monkeypatch, build):
    classes = {"B07": ["tent"] * 3, "B08": ["chair"] * 6, "B09": ["rug"] * 2}
    listed = {f"{prefix}{n}": name for prefix, names in classes.items() for n, name in enumerate(names)}
    glb = b"glTF" + struct.pack("<II", 2, 16) + b"body"
    site.files = {f"3dmodels/original/{id[-1]}/{id}.glb": glb for id in listed}
    monkeypatch.setitem(PRESETS["so-abo"].counts, "so", Counts(2, 1, 3))
    table = {
        key: found for key, found in presets.preset_classes("so-abo").items() if key in ("tent", "chair")
    }
    monkeypatch.setattr(presets, "preset_classes", lambda _: table)
    for root in (tmp_path / "fetched", touch(tmp_path / "whole", site.files)):
        root.mkdir(exist_ok=True)
        (root / "abo_classes_3d.txt").write_text("".join(f"{id},{name}\n" for id, name in listed.items()))

    good, site.files = site.files, dict.fromkeys(site.files, glb[:-1])
    with pytest.raises(HertError, match="no whole GLB"):
        site.fetch("so-abo", tmp_path / "fetched")
    site.files, site.asked = good, []
    for _ in range(2):
        site.fetch("so-abo", tmp_path / "fetched")
    drawn = build(tmp_path / "whole", "so-abo").entries
    assert sorted(path for path, _ in site.asked) == [entry.path for entry in drawn]
    assert len(drawn) == 6
    assert build(tmp_path / "fetched", "so-abo").entries == drawn


def test_abos_class_list_passes_its_checksum(site, tmp_path, shared_data):
    site.files = {"abo_classes_3d.txt": (shared_data / "abo_classes_3d.txt").read_bytes()}
    with pytest.raises(HertError, match=r"3dmodels/original/./\w+\.glb could not be downloaded"):
        site.fetch("so-abo", tmp_path)
    assert {file.name: file.read_bytes() for file in tmp_path.glob("*.*")} == site.files


def test_a_users_archive_is_unpacked_and_kept(site, tmp_path):
    (tmp_path / "esb.zip").write_bytes(zipped({"A/B/c.stl": b"solid"}))
    site.fetch("so-esb", tmp_path)
    assert meshes(tmp_path) == {"esb/A/B/c.stl": b"solid"}
    assert (tmp_path / "esb.zip").exists()


@pytest.mark.parametrize("begun", [False, True], ids=["new folder", "after some downloads"])
def test_abos_tar_is_used_instead_of_downloads(site, tmp_path, build, counts, begun):
    PRESET_TREES["so-abo"](tmp_path / "whole")
    models, root = meshes(tmp_path / "whole"), tmp_path / "raw"
    touch(root, ["abo-3dmodels.tar", *list(models)[:begun]])
    (root / "abo-3dmodels.tar").write_bytes(tarred(models))
    shutil.copy(tmp_path / "whole/abo_classes_3d.txt", root)
    for _ in range(2):
        site.fetch("so-abo", root)
    assert (site.asked, meshes(root / "abo-3dmodels")) == ([], models)
    catalog = build(root, "so-abo")
    assert counts(catalog.entries) == (6, 6, 6)
    assert "archive" not in "".join(catalog.notes)


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (lambda: tarred({"../out.off": b""}), "outside its folder"),
        (lambda: tarred({"a.off": b""}, type=tarfile.SYMTYPE, linkname="../out.off"), "holds links"),
        (lambda: tarred({"a.off": bytes(2**26 + 1)}, "w:gz"), "would unpack to"),
        (lambda: tarred({"a" * 70_000: b""}), "a header of 70,"),
        (lambda: tarred({"a.off": bytes(9000)})[:5000], "damaged"),
        (lambda: b"<html>Please sign in", "damaged"),
    ],
)
def test_bad_tars_are_refused(tmp_path, archive, message):
    (tmp_path / "set.tar").write_bytes(archive())
    with pytest.raises(HertError, match=message):
        unpack([tmp_path / "set.tar"])
    assert [file.name for file in tmp_path.iterdir()] == ["set.tar"]


def understated():
    """A member that holds more than its headers say."""
    return zipped({"a.off": bytes(70_000)}, zipfile.ZIP_DEFLATED).replace(
        struct.pack("<I", 70_000), struct.pack("<I", 10)
    )


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (lambda: zipped({"a.off": b"", "../out.off": b""}), "outside its folder"),
        (lambda: zipped({"..\\out.off": b""}), "outside its folder"),
        (lambda: zipped({"a.off": bytes(2**26 + 1)}, zipfile.ZIP_DEFLATED), "would unpack to"),
        (lambda: zipped({"a.off": b"x"}, zipfile.ZIP_BZIP2), "unusually packed"),
        (lambda: zipped({"a.off": b"good"}).replace(b"good", b"evil"), "damaged"),
        (understated, "damaged"),
    ],
)
def test_bad_archives_are_refused(tmp_path, archive, message):
    (tmp_path / "set.zip").write_bytes(archive())
    with pytest.raises(HertError, match=message):
        unpack([tmp_path / "set.zip"])
    assert [file.name for file in tmp_path.iterdir()] == ["set.zip"]


@pytest.mark.parametrize("start", ["", "set/"])
def test_an_absolute_path_in_an_archive_is_refused(tmp_path, start):
    (tmp_path / "set.zip").write_bytes(zipped({f"{start}{tmp_path}/out.off": b""}))
    with pytest.raises(HertError, match="outside its folder"):
        unpack([tmp_path / "set.zip"])


def test_interrupted_unpacking_is_finished(site, tmp_path, monkeypatch):
    (tmp_path / "ModelNet40.zip").write_bytes(zipped(MODELS))

    def disk_full(source, target):
        target.write(source.read(10))
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(HertError, match="No space"):
        patch.setattr(shutil, "copyfileobj", disk_full)
        site.fetch("so-mn40", tmp_path)
    assert meshes(tmp_path) == {}
    site.fetch("so-mn40", tmp_path)
    assert meshes(tmp_path) == MODELS
