"""A real `hert serve` on loopback, through its API."""

import gzip
import io
import json
from dataclasses import asdict
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
import trimesh
from PIL import Image

from benchmarks.clients import get, upload
from hert import matching
from hert.preprocessing.mesh import Mesh
from hert.search.parts import Limits
from tests.search.small import BOLT, CASES, GEAR, HOSTILE, hert, save_copy


@pytest.fixture(scope="module")
def client(server):
    with httpx.Client(base_url=server, timeout=120, trust_env=False) as opened:
        yield opened


def as_json(parts):
    return json.loads(json.dumps(list(map(asdict, parts))))


def area_of(corners):
    return Mesh(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3)).area


def test_an_upload_gets_what_python_gets(client, index, library):
    file, limits = library / "parts" / BOLT, {"k": 4, "size_within": 50}
    answer = client.post(
        "/api/search", params={"name": "../B.STL", **limits}, content=file.read_bytes()
    ).json()
    assert answer["query"] == "../B.STL"
    assert answer["results"] == as_json(index.search(file, **limits))


def test_an_upload_is_known_by_its_whole_suffix(client):
    step = gzip.compress((CASES.parents[1] / "preprocessing/step-cases/box_inch.step").read_bytes())
    answer = client.post("/api/search", params={"name": "box.STEP.gz", "unit": "m"}, content=step).json()
    assert answer["size"] == pytest.approx([30, 20, 10])


def test_parts_are_listed_and_drawn(client, index):
    listing = client.get("/api/parts", params={"text": "GEAR", "offset": 1, "limit": 1}).json()
    assert (listing["total"], listing["parts"][0]["path"]) == (3, GEAR.replace("000", "001"))
    picture = client.get("/api/thumbnail", params={"path": HOSTILE}).content
    assert np.array_equal(Image.open(io.BytesIO(picture)), index.thumbnail(HOSTILE))
    assert "/api/search" in client.get("/api/openapi.json").json()["paths"]


@pytest.mark.parametrize("route", ["thumbnail", "triangles", "similar", "query", "file"])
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


def test_every_limit_is_a_parameter_and_narrows_the_list(client, index):
    routes = client.get("/api/openapi.json").json()["paths"]
    assert {each["name"] for each in routes["/api/similar"]["get"]["parameters"]} >= set(vars(Limits()))
    limits = {"coarse": "solid_of_revolution", "max_size": index.part(BOLT).size[0]}
    listing, (total, parts) = get("parts", **limits)(client).json(), index.parts(**limits)
    assert listing == {"total": total, "parts": as_json(parts), "notes": []} and 0 < total < len(index)
    assert "'size_within' is not" in get("parts", size_within=5)(client).json()["error"]


def test_a_token_stands_for_its_upload_everywhere(client, library, tmp_path):
    file = save_copy(library / "parts" / GEAR, tmp_path / "mine.obj")
    first = upload(file)(client).json()
    token = first["token"]
    assert token != upload(file, "query")(client).json()["token"] and len(token) >= 32
    assert get("similar", token=token)(client).json() == first
    assert get("query", token=token)(client).json()["area"] == pytest.approx(trimesh.load_mesh(file).area)
    assert Image.open(io.BytesIO(get("thumbnail", token=token)(client).content)).size == (112, 112)
    assert len(get("triangles", token=token)(client).content) == 36 * len(trimesh.load_mesh(file).faces)
    assert get("compare", path=GEAR, other_token=token)(client).json()["relation"] == "identical"


def test_triangles_are_centred_with_a_side_of_one_and_say_their_scale(client, index):
    response, part = get("triangles", path=GEAR)(client), index.part(GEAR)
    corners = np.frombuffer(response.content, "<f4").reshape(-1, 3)
    assert corners.min(0) == pytest.approx(-corners.max(0), abs=1e-6) and corners.max() == pytest.approx(0.5)
    assert area_of(corners * float(response.headers["Hert-Millimetres"])) == pytest.approx(part.area, 1e-4)
    assert get("triangles", path=GEAR, body=7)(client).json() == {"error": f"'{GEAR}' has no body 7"}


def test_a_file_is_an_attachment_whatever_its_name_and_only_while_unchanged(client, library):
    file = library / "parts" / HOSTILE
    content, response = file.read_bytes(), get("file", path=HOSTILE)(client)
    assert (response.content, response.headers["content-type"]) == (content, "application/octet-stream")
    kind, plain, whole = response.headers["content-disposition"].split("; ")
    assert (kind, plain.count('"'), unquote(whole)) == ("attachment", 2, f"filename*=UTF-8''{HOSTILE}")
    assert client.head("/api/file", params={"path": HOSTILE}).headers["content-length"] == str(len(content))
    try:
        file.write_bytes(b"x" + content[1:])
        refusal = get("file", path=HOSTILE)(client)
    finally:
        file.write_bytes(content)
    assert refusal.status_code == 409 and "has changed" in refusal.json()["error"]


def test_a_script_compares_its_own_file_in_one_call(client, index, library, tmp_path):
    file = save_copy(library / "parts" / BOLT, tmp_path / "mine.stl", scale=2)
    answer = upload(file, "compare", other_path=BOLT)(client).json()
    expected = matching.compare(index.surface(index.query(file)), index.surface(index.query_of(BOLT)))
    assert answer.pop("token") and answer == json.loads(json.dumps(expected.as_json()))
    assert (answer["relation"], answer["scale"]) == ("scaled", pytest.approx(0.5))


def test_the_marked_triangles_lie_where_the_comparison_puts_its_region(client, tmp_path):
    plate = trimesh.creation.box([80, 40, 5]).union(
        trimesh.creation.box([10, 10, 20]).apply_translation([30, 9, 8])
    )
    hole = trimesh.creation.cylinder(2, 20).apply_translation([-20, 10, 0])
    plate.export(tmp_path / "a.stl")
    plate.difference(hole).export(tmp_path / "b.stl")
    save_copy(tmp_path / "b.stl", tmp_path / "b.stl")
    a, b = (upload(tmp_path / name, "query")(client).json()["token"] for name in ("a.stl", "b.stl"))
    (region,) = get("compare", token=a, other_token=b)(client).json()["regions"]
    response = get("compare/triangles", token=a, other_token=b)(client)

    total = int(np.frombuffer(response.content, "<u4", 2).sum())
    corners = np.frombuffer(response.content, "<f4", 9 * total, 8).reshape(-1, 3, 3)
    marks = np.frombuffer(response.content, "u1", offset=8 + 36 * total)
    frame = np.array(response.headers["Hert-Frame"].split(), float).reshape(4, 4)
    assert len(marks) == total and set(marks) == {0, 2} and region["kind"] == "removed"
    assert np.linalg.norm(corners[marks == 2] - (frame @ [*region["centre"], 1])[:3], axis=2).max() < 5 / 80


def test_an_index_without_words_says_so(client):
    assert client.get("/api/index").json()["words"] is False
    for response in (get("words", text="bolt")(client), client.post("/api/photo", content=b"x")):
        assert response.status_code == 400 and "backbone siglip" in response.json()["error"]


def test_where_a_part_is_used_is_the_same_by_path_token_and_file(client, library, tmp_path):
    file = save_copy(library / "parts" / BOLT, tmp_path / "mine.obj")
    expected = json.loads(hert("where-used", library / "index", BOLT, "--json").stdout)["results"]
    token = upload(file, "query")(client).json()["token"]
    for call in (get("where-used", path=BOLT), get("where-used", token=token), upload(file, "where-used")):
        assert call(client).json()["results"] == expected
    assert [use["path"] for use in expected] == ["copies/bolt_in_metres.glb", BOLT]


def test_duplicates_are_the_commands_in_pages_and_as_a_table(client, library, tmp_path):
    lines = hert("duplicates", library / "index", "--scaled", "--json").stdout.splitlines()
    hert("duplicates", library / "index", "--scaled", "--csv", tmp_path / "groups.csv")
    answer = get("duplicates", scaled=True)(client).json()
    assert answer["groups"] == list(map(json.loads, lines)) != []
    beyond = get("duplicates", scaled=True, offset=len(lines), state=answer["state"])(client).json()
    assert (beyond["total"], beyond["groups"]) == (len(lines), [])
    assert get("duplicates.csv", scaled=True)(client).content == (tmp_path / "groups.csv").read_bytes()
    assert get("duplicates", state="of yesterday")(client).status_code == 410
