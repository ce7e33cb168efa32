"""Downloads, from a hub of our own on the loopback address."""

import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
from huggingface_hub import constants

from hert.backbones.hub import REVISIONS, model_file, model_identity
from hert.backbones.settings import FoundationSettings, MVCNNSettings, SiglipSettings
from hert.errors import HertError

MODEL = FoundationSettings().model


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        if self.server.status is None:
            self.server.ended.wait()
            return
        self.send_response(self.server.status)
        for name, value in {"X-Repo-Commit": REVISIONS[MODEL], "ETag": "tag", "Content-Length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")

    do_CONNECT = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """`status` is its answer to everything; None is silence. The cache is empty."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.status, server.asked, server.ended = 200, [], threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    point_at(monkeypatch, f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.05)
    monkeypatch.setattr("huggingface_hub.file_download._ETAG_RETRY_TIMEOUT", 0.05)
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's retries
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    huggingface_hub.close_session()  # a client reads the proxy settings when it is made
    yield server
    huggingface_hub.close_session()
    server.ended.set()
    server.shutdown()
    server.server_close()


def point_at(monkeypatch, address):
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )


def test_the_default_models_are_pinned():
    assert all(
        re.fullmatch("[0-9a-f]{40}", REVISIONS[s.model])
        for s in (FoundationSettings, MVCNNSettings, SiglipSettings)
    )


def test_the_pinned_revision_is_fetched_once_and_recorded(hub):
    assert model_file(MODEL, "model.safetensors").read_bytes() == b"{}"
    assert f"/{MODEL}/resolve/{REVISIONS[MODEL]}/model.safetensors" in hub.asked
    hub.asked.clear()
    assert model_identity(MODEL)["revision"] == REVISIONS[MODEL]
    assert not hub.asked


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(403, "403"), (503, "503"), (None, "timed out"), ("closed", "refused"), ("proxy", "407")],
)
def test_a_failed_download_says_why_and_how_to_work_offline(fault, cause, hub, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        if fault in ("closed", "proxy"):
            point_at(monkeypatch, f"https://127.0.0.1:{unheard.getsockname()[1]}")
        if fault == "proxy":
            monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{hub.server_port}")
        hub.status = 407 if fault == "proxy" else fault
        with pytest.raises(HertError, match=f"{cause}.*To work offline.*{REVISIONS[MODEL]}") as raised:
            model_file(MODEL, "config.json")
    assert "\n" not in str(raised.value)


def test_hashing_a_model_needs_no_torch():
    script = "import sys; sys.modules['torch'] = None; import hert.backbones.hub"
    subprocess.run([sys.executable, "-c", script], check=True)
