"""A real `hert serve` on loopback, through its API."""

import gzip
import io
from dataclasses import asdict

import httpx
import numpy as np
import pytest
from PIL import Image

from tests.search.small import BOLT, CASES, GEAR, HOSTILE, hert


@pytest.fixture(scope="module")
def client(server):
    with httpx.Client(base_url=server, timeout=120, trust_env=False) as opened:
        yield opened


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


def test_every_route_names_the_parameters_that_it_does_not_take(client):
    routes = client.get("/api/openapi.json").json()["paths"] | {"/api/openapi.json": ["get"]}
    for route, methods in routes.items():
        for method in set(methods) - {"head"}:
            response = client.request(method, route, params={"colour": "red", "": 1})
            assert response.status_code == 400
            assert response.json()["error"].startswith(f"'colour' is not a parameter of {route}; '' is not")
    assert client.get("/", params={"colour": "red"}).status_code == 200


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        (
            f"similar?path={GEAR}&max_sise=5",
            400,
            "'max_sise' is not a parameter of /api/similar (did you mean",
        ),
        (f"similar?path={GEAR}&k=1&k=2", 400, "'k' is given more than once"),
        (f"similar?path={GEAR}&token=x", 400, "give either path or token"),
        ("similar", 400, "give either path or token"),
        ("similar?token=x&body=1", 400, "body goes with path"),
        ("similar?token=x", 410, "send the file again"),
        (f"parts?offset={2**64}", 400, "offset: "),
        ("search", 405, "takes POST"),
        ("serch", 404, "no route"),
    ],
)
def test_a_wrong_request_is_told_why(client, address, status, message):
    response = client.get(f"/api/{address}")
    assert response.status_code == status and message in response.json()["error"]
