"""A real `hert serve` under too many, stalled and vanishing clients, and as it is stopped."""

import http.client
import json
import os
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import pytest

from benchmarks.clients import get, hammer, serving, upload, wait_until
from hert.search.web.long_jobs import MOST_JOBS
from hert.search.web.uploads import MOST_UPLOADS
from tests.search.small import BOLT, GEAR, unseen

pytestmark = pytest.mark.slow

# The real command, with its times and sizes cut so that a test reaches them at once.
HURRIED = """
from hert.cli import main
from hert.search.web import attendance, long_jobs, serving, uploads
from hert.search.web.routes import comparing
uploads.PATIENCE, uploads.WAIT_FOR_ROOM, uploads.SMALL, uploads.ROOM = 3, 1, 200_000, 1_000_000
serving.IDLE_SECONDS, long_jobs.UNASKED_SECONDS, comparing.MOST_IN_SERVER = 2, 2, 0
attendance.MOST_REQUESTS = 80
main()
"""


def start(library, **popen):
    options = ["--threads", 1, "--max-upload", 1]
    return serving([sys.executable, "-c", HURRIED, "serve", library / "index", *options], os.environ, **popen)


@pytest.fixture(scope="module")
def running(library):
    with start(library) as server:
        yield server


@pytest.fixture
def server(running, bolt):
    """With a worker that has started, and with no upload left behind afterwards."""
    with running.begin_upload(bolt) as connection:
        assert answer_to(connection)[0] == 200
    yield running
    wait_until(lambda: not running.uploads())


@pytest.fixture
def bolt(library):
    return unseen(library, BOLT).read_bytes()


@pytest.fixture
def connections():
    with ExitStack() as stack:
        yield stack


@contextmanager
def endless_work(server):
    """A halted worker stands for a mesh that takes minutes."""
    workers = [
        child for child in server.process.children() if "hert.running.worker" in " ".join(child.cmdline())
    ]
    assert workers
    for worker in workers:
        worker.suspend()
    try:
        yield workers
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.resume()


def answer_to(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.load(response).get("error"), response.headers


def test_32_clients_at_once_all_get_their_own_answer(server, index, library):
    paths = [path for path in index.paths if path.endswith("_001.stl")]
    answers = hammer(server, [upload(unseen(library, path), k=3) for path in paths], 32, lambda: False)
    expected = [[hit.path for hit in index.search(library / "parts" / path, 3)] for path in paths]
    assert len(answers) == 32
    for number, response in answers:
        assert [hit["path"] for hit in response.json()["results"]] == expected[number]


def test_uploads_past_the_queue_are_turned_away_and_other_requests_do_not_wait(server, bolt, connections):
    with endless_work(server), server.client() as client:
        for _ in range(MOST_UPLOADS):
            connections.enter_context(server.begin_upload(bolt))
        wait_until(lambda: len(server.uploads()) == MOST_UPLOADS)
        status, cause, headers = answer_to(connections.enter_context(server.begin_upload(bolt)))
        assert (status, headers["Retry-After"]) == (503, "5") and "too many uploads" in cause
        calls = [get(route, path=GEAR) for route in ("thumbnail", "similar", "triangles", "file")]
        assert {call(client).status_code for call in [*calls, get("index"), get("parts")]} == {200}
        connections.close()


@pytest.mark.parametrize("chunked", [False, True])
def test_large_uploads_share_a_bounded_room_that_small_ones_do_not_need(server, bolt, connections, chunked):
    def send_large(_):
        with server.client() as client:
            content = (bytes(100_000) for _ in range(4)) if chunked else bytes(400_000)
            return client.post("/api/search?name=a.stl", content=content)

    with endless_work(server):
        for _ in range(2):
            connections.enter_context(server.begin_upload(bytes(400_000)))
        wait_until(lambda: sum(server.uploads()) == 800_000)
        with ThreadPoolExecutor(18) as pool:
            refusals = list(pool.map(send_large, range(18)))
        assert {(each.status_code, each.headers["retry-after"]) for each in refusals} == {(503, "5")}
        small = connections.enter_context(server.begin_upload(bolt))
        wait_until(lambda: sorted(server.uploads()) == [len(bolt), 400_000, 400_000])
    assert answer_to(small)[0] == 200


def test_a_large_upload_waits_for_room(server, connections):
    with server.begin_upload(b"x", stated=900_000):
        wait_until(server.uploads)
        second = connections.enter_context(server.begin_upload(b"x" * 250_000))
    assert answer_to(second)[0] == 422


def test_stalled_and_trickling_uploads_get_408(server, connections):
    stalled = connections.enter_context(server.begin_upload(bytes(800_000), stated=900_000))
    trickling = connections.enter_context(server.begin_upload(b"", stated=100_000))
    while not select.select([trickling], [], [], 0.25)[0]:
        trickling.sendall(b"x")
    for connection in (stalled, trickling):
        status, cause, _ = answer_to(connection)
        assert status == 408 and "stalled" in cause


def test_a_slow_but_steady_upload_is_answered(server):
    with server.begin_upload(b"", stated=160_000) as connection:
        for _ in range(16):
            time.sleep(0.25)
            connection.sendall(b"x" * 10_000)
        assert answer_to(connection)[0] == 422


def test_a_request_that_stalls_in_its_headers_is_cut_off(server):
    with server.connect() as connection:
        connection.sendall(b"POST /api/search?name=a.stl HTTP/1.1\r\nHost: loc")
        assert connection.recv(1) == b""


def test_queued_and_running_work_is_dropped_when_its_client_goes(server, bolt, connections):
    with endless_work(server) as workers:
        for _ in range(40):
            connections.enter_context(server.begin_upload(bolt))
        wait_until(lambda: len(server.uploads()) == 40)
        connections.close()
        wait_until(lambda: not server.uploads())
        assert not all(worker.is_running() for worker in workers)
    with server.begin_upload(bolt) as connection:
        assert answer_to(connection)[0] == 200


def test_a_long_job_holds_up_nothing_is_shared_and_is_dropped_when_nobody_asks(server):
    with server.client() as client:
        known = get("duplicates")(client).json()
        with endless_work(server) as workers:
            pending = get("duplicates", scaled=True, wait=0.1)(client)
            assert (pending.status_code, pending.json()) == (202, {"state": known["state"], "pending": True})
            assert get("duplicates", state=known["state"], wait=0)(client).json() == known
            assert get("similar", path=GEAR)(client).status_code == 200
            statuses = [get("duplicates", tolerance=n, wait=0)(client).status_code for n in range(MOST_JOBS)]
            assert statuses == [202] * (MOST_JOBS - 1) + [503]
            wait_until(lambda: not all(worker.is_running() for worker in workers))
        assert get("duplicates", scaled=True)(client).json()["total"] == 1


def test_requests_past_the_bound_are_turned_away(server, connections):
    with server.client() as client:
        get("duplicates")(client)  # starts its worker
        with endless_work(server):
            waiting = [connections.enter_context(server.connect()) for _ in range(81)]
            for connection in waiting:
                connection.sendall(b"GET /api/duplicates?tolerance=0.5 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            status, cause, _ = answer_to(select.select(waiting, [], [], 60)[0][0])
            assert status == 503 and "too many requests" in cause
            connections.close()
            wait_until(lambda: get("index")(client).is_success)


def test_a_large_pair_is_compared_in_a_worker_that_ends_when_its_client_goes(server):
    with server.client() as client:
        assert get("compare", path=BOLT, other_path="copies/bolt_large.ply")(client).json()["scale"] > 4.9
        with endless_work(server) as workers:
            with pytest.raises(httpx.ReadTimeout):
                client.get("/api/compare", params={"path": BOLT, "other_path": GEAR}, timeout=1)
            wait_until(lambda: not all(worker.is_running() for worker in workers))


@pytest.mark.parametrize(("sign", "warm"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_a_signal_stops_it_at_once_and_leaves_nothing(library, bolt, connections, sign, warm):
    with start(library, stderr=subprocess.PIPE, start_new_session=True) as server:
        if warm:
            assert answer_to(connections.enter_context(server.begin_upload(bolt)))[0] == 200
            connections.enter_context(endless_work(server))
        waiting = [connections.enter_context(server.begin_upload(bolt)) for _ in range(3)]
        waiting.append(connections.enter_context(server.begin_upload(b"x", stated=1000)))
        wait_until(lambda: len(server.uploads()) == 4)
        children = server.process.children(recursive=True)
        os.killpg(server.process.pid, sign)  # as a terminal and systemd do
        assert server.process.wait(5) == 0
        assert {answer_to(each)[:2] for each in waiting} == {
            (503, "the server is stopping: try again shortly")
        }
        assert server.process.stderr.read() == ""  # which ends only when every child has closed it
        assert all(child.status() == "zombie" for child in psutil.wait_procs(children, 2)[1])
        assert list(server.temporary.iterdir()) == []
