"""A real `hert serve` on loopback, through its API and through Chromium."""

import gzip
import io
import shutil
from dataclasses import asdict

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks.search import hammer
from tests.search.small import BOLT, CASES, GEAR, HOSTILE, hert, save_copy, truncated_stl


@pytest.fixture(scope="module")
def client(server):
    with httpx.Client(base_url=server, timeout=120, trust_env=False) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser, server):
    """Fails the test on a script's error, a dialog, or a request to another host."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}), []
    expect.set_options(timeout=60_000)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.url.startswith(server) or faults.append(request.url))
    page.goto(server)
    expect(page.locator(".card")).to_have_count(20)
    yield page
    page.close()
    assert faults == []


def test_an_upload_gets_what_python_gets(client, index, library):
    file, limits = library / "parts" / BOLT, {"k": 4, "size_within": 50}
    answer = client.post(
        "/api/search", params={"name": "../B.STL", **limits}, content=file.read_bytes()
    ).json()
    assert answer["query"] == "../B.STL"
    assert answer["results"] == [
        asdict(hit) | {"size": list(hit.size)} for hit in index.search(file, **limits)
    ]


def test_an_upload_is_known_by_its_whole_suffix(client):
    step = gzip.compress((CASES.parents[1] / "preprocessing/step-cases/box_inch.step").read_bytes())
    answer = client.post("/api/search", params={"name": "box.STEP.gz", "unit": "m"}, content=step).json()
    assert answer["size"] == pytest.approx([30, 20, 10])


def test_parts_are_listed_and_drawn(client, index):
    listing = client.get("/api/parts", params={"text": "GEAR", "offset": 1, "limit": 1}).json()
    assert (listing["total"], listing["parts"][0]["path"]) == (3, GEAR.replace("000", "001"))
    picture = client.get("/api/thumbnail", params={"path": HOSTILE}).content
    assert np.array_equal(Image.open(io.BytesIO(picture)), index.thumbnail(HOSTILE))
    assert client.get("/api/triangles", params={"path": GEAR}).content == index.triangles(GEAR).tobytes()
    assert "/api/search" in client.get("/api/openapi.json").json()["paths"]


@pytest.mark.parametrize("route", ["thumbnail", "triangles", "similar"])
def test_only_what_is_in_the_index_is_served(client, library, route):
    for path in ("broken.stl", f"../parts/{GEAR}", str(library / "parts" / GEAR)):
        assert client.get(f"/api/{route}", params={"path": path}).status_code == 404
    assert client.get("/%2e%2e/server.py").status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.elsewhere.example:80"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "parts.example", "Origin": "https://parts.example"}, 200),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert [client.get(route, headers=headers).status_code for route in ("/", "/api/index")] == [status] * 2


@pytest.mark.parametrize(
    ("parameters", "sent", "status", "message"),
    [
        ({}, {"content": bytes(1_000_001)}, 413, "limit of 1 MB"),
        ({}, {"content": (bytes(100_000) for _ in range(11))}, 413, "limit of 1 MB"),
        ({}, {"content": b""}, 422, "empty file"),
        ({}, {"files": {"file": b"solid"}}, 415, "not a form"),
        ({"name": "a.sldprt"}, {"content": b"x"}, 415, "must end in"),
        ({"k": 0}, {"content": b"x"}, 400, "k: "),
        ({"min_size": "nan"}, {"content": b"x"}, 400, "min_size is nan"),
    ],
)
def test_a_bad_upload_is_told_why(client, parameters, sent, status, message):
    response = client.post("/api/search", params={"name": "a.stl"} | parameters, **sent)
    assert response.status_code == status and message in response.json()["error"]


def test_a_port_in_use_is_named(server, library):
    port = httpx.URL(server).port
    assert (
        f"port {port}: Address already in use"
        in hert("serve", library / "index", "--port", port, status=1).output
    )


def test_eight_clients_at_once_get_right_answers(server, index, library):
    files = [library / "parts" / path for path in index.paths[:8]]
    expected = {file: [hit.path for hit in index.search(file)] for file in files}
    waits, faults = hammer(server, expected, clients=8, duration=2)
    assert faults == [] and len(waits) >= 8


def test_the_page_finds_an_upload_and_turns_the_result(page, library, tmp_path):
    page.set_input_files("#file", save_copy(library / "parts" / GEAR, tmp_path / "mine.obj"))
    expect(page.locator("#query-name")).to_have_text("mine.obj")
    expect(page.locator(".card").first).to_contain_text("same shape")
    expect(page.locator("#chosen-name")).to_have_text(GEAR)
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 112)

    second = page.locator(".card").nth(1)
    second.click()
    expect(page.locator("#chosen-name")).to_have_text(second.get_attribute("title"))
    expect(page.locator("#hint")).to_contain_text("Drag to turn")
    viewer = page.locator("#viewer")
    viewer.hover()
    before = np.asarray(Image.open(io.BytesIO(viewer.screenshot())).convert("L")) < 200
    page.mouse.down()
    page.mouse.move(260, viewer.bounding_box()["y"] + 200, steps=2)
    page.mouse.up()
    after = np.asarray(Image.open(io.BytesIO(viewer.screenshot())).convert("L")) < 200
    assert before.mean() > 0.03 and after.mean() > 0.03 and (before != after).mean() > 0.02

    page.select_option("[name=coarse]", "copies")
    expect(page.locator(".card")).to_have_count(2)


def test_the_page_shows_why_a_dropped_file_is_refused_and_its_name_as_text(page, client):
    cause = client.post("/api/search?name=a.stl", content=truncated_stl()).json()["error"]
    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, [HOSTILE, list(truncated_stl())])
    expect(page.locator("#message.error")).to_have_text(f"{HOSTILE}: {cause}")
    assert page.locator("img[src=x]").count() == 0


def test_clicking_a_part_searches_with_it_and_its_name_stays_text(page):
    page.fill("#filter", "onerror")
    expect(page.locator(".card .name")).to_have_text([HOSTILE])
    page.locator(".card").click()
    expect(page.locator("#query-name")).to_have_text(HOSTILE)
    expect(page.locator("#chosen-name")).to_have_text(HOSTILE)
    expect(page.locator("#hint")).to_contain_text("Drag to turn")
    expect(page.locator(".card")).to_have_count(19)
    assert page.locator("img[src=x]").count() == 0
