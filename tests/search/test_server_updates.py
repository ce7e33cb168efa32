"""A real `hert serve` while its index changes under it."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trimesh

from benchmarks.clients import get, hammer, serving, upload, wait_until
from benchmarks.release import TODAY
from hert import open_index
from hert.search.indexing.opening import writing
from hert.search.store.database import DATABASE
from tests.search.small import BOLT, GEAR, SETTINGS, hert, save_copy, save_model, unseen, updated
from tests.search.test_words import siglip  # noqa: F401

pytestmark = pytest.mark.slow


def start(root):
    command = TODAY.command("serve", root / "index", "--threads", 1)
    return serving(command, TODAY.environment(), stderr=subprocess.PIPE)


def shown(client, change):
    """Makes the change, and waits for the server to show it."""
    state = client.get("/api/index").json()["state"]
    change()
    wait_until(lambda: client.get("/api/index").json()["state"] != state, most=10)
    return client.get("/api/index").json()


def test_updates_show_to_eight_clients_without_an_error_and_old_states_are_let_go(moved):
    with start(moved) as server, server.client() as client, ThreadPoolExecutor(1) as pool:
        token = upload(unseen(moved), "query")(client).json()["token"]
        calls = [get(route, path=GEAR) for route in ("similar", "thumbnail", "triangles", "file")]
        calls += [get("parts", text="bolt"), get("similar", token=token), upload(unseen(moved))]
        busy = threading.Event()
        answers = pool.submit(hammer, server, calls, 8, lambda: not busy.wait(0.2))
        try:
            for number in range(3):
                save_copy(moved / "parts" / BOLT, moved / f"parts/new/{number}.stl", scale=2 + number)
                assert shown(client, lambda: updated(moved))["parts"] == 21 + number
            shutil.rmtree(moved / "parts/new")
            assert shown(client, lambda: updated(moved))["parts"] == 20
        finally:
            busy.set()
        assert {response.status_code for _, response in answers.result()} == {200}
        assert get("similar", path="new/0.stl")(client).status_code == 404
        # Each state has a log of its own open, and a look for updates opens one more for a moment.
        wait_until(lambda: sum(f.path.endswith(f"{DATABASE}-wal") for f in server.process.open_files()) == 1)


def test_it_outlives_its_index_being_deleted_and_built_with_another_model(moved, tmp_path):
    with start(moved) as server, server.client() as client:
        token = upload(unseen(moved), "query")(client).json()["token"]
        shutil.rmtree(moved / "index")
        assert "Serving the index as it last was" in server.process.stderr.readline()
        assert get("similar", token=token)(client).status_code == 200

        shutil.rmtree(moved / "parts/rectangular_prism")
        model = save_model(tmp_path / "other", seed=1, width=16)
        settings = SETTINGS | {"foundation": SETTINGS["foundation"] | {"model": model}}
        assert shown(client, lambda: updated(moved, **settings))["parts"] < 20
        expired = get("similar", token=token)(client)
        assert expired.status_code == 410 and "other settings" in expired.json()["error"]
        assert upload(unseen(moved))(client).json()["results"][0]["path"] == GEAR


def test_it_follows_an_index_of_the_first_release_into_todays_format(moved):
    shutil.rmtree(moved / "index")
    shutil.copytree(Path(__file__).parents[1] / "formats/v1/index", moved / "index")
    with start(moved) as server, server.client() as client:
        path = get("parts")(client).json()["parts"][0]["path"]
        before = get("similar", path=path)(client).json()["results"]

        def migrate():
            with writing(moved / "index", False, []):
                pass

        shown(client, migrate)
        assert (moved / "index" / DATABASE).is_file()
        assert get("similar", path=path)(client).json()["results"] == before != []
        wait_until(lambda: not list(server.temporary.glob("*/hert-index-*")))


def test_a_table_words_and_photos_work_once_an_update_has_added_them(moved, siglip):  # noqa: F811
    (moved / "table.csv").write_text(f"path,material,cost\n{BOLT},steel,3\n{GEAR},steel,9\n")
    options = ["--table", moved / "table.csv", "--set", "backbones=foundation,geometry,siglip"]
    options += ["--set", f"siglip.model={siglip[1]}", "--threads", 1]
    with start(moved) as server, server.client() as client:
        about = shown(client, lambda: hert("index", moved / "parts", "--out", moved / "index", *options))
        assert (about["columns"], about["words"], about["photos"]) == (["material", "cost"], True, True)
        listing = get("parts", where=["material=steel", "cost<5"])(client).json()
        assert [(part["path"], part["columns"]["cost"]) for part in listing["parts"]] == [(BOLT, "3")]

        (photo := moved / "gear.png").write_bytes(get("thumbnail", path=GEAR)(client).content)
        answers = [get("words", text="hex bolt")(client).json(), upload(photo, "photo")(client).json()]
        with open_index(moved / "index") as index:
            expected = index.search_words("hex bolt"), index.search_photo(photo)
        for answer, hits in zip(answers, expected, strict=True):
            assert [hit["path"] for hit in answer["results"]] == [hit.path for hit in hits]
        token = answers[1]["token"]
        assert get("photo", token=token)(client).json() == answers[1]
        assert get("triangles", token=token)(client).status_code == 400
        assert client.post("/api/photo", content=b"no picture").status_code == 422


def test_a_body_of_a_new_assembly_is_a_part_in_every_route(moved):
    bolt, gear = (trimesh.load_mesh(moved / "parts" / path) for path in (BOLT, GEAR))
    scene = trimesh.Scene({"gear": gear})
    for number in (1, 2):
        scene.add_geometry(bolt.copy().apply_translation([500 * number, 0, 0]), geom_name=f"bolt {number}")
    with start(moved) as server, server.client() as client:
        scene.export(moved / "parts/machine.obj")
        shown(client, lambda: updated(moved))
        bodies = get("query", path="machine.obj")(client).json()["bodies"]
        (part,) = [{"path": each["path"], "body": each["body"]} for each in bodies if each["count"] == 2]
        assert get("similar", **part)(client).json()["results"][0]["relation"] == "identical"
        assert get("where-used", **part)(client).json()["results"][0].items() >= (part | {"count": 2}).items()
        assert len(get("triangles", **part)(client).content) == 36 * len(bolt.faces)
        assert get("thumbnail", **part)(client).is_success
        other = {"other_path": "machine.obj", "other_body": part["body"]}
        assert get("compare", path=BOLT, **other)(client).json()["relation"] == "identical"
