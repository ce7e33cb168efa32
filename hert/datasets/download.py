"""Downloads that resume where they broke off, and are checked before they take their name."""

import zipfile
from pathlib import Path

import requests
from urllib3.util import Retry

from hert.datasets.sources import Remote
from hert.errors import HertError
from hert.progress import progress
from hert.storage.digests import file_hash

MOST_BYTES = 8 * 2**30  # ModelNet40.zip, the largest file, has about 2 GB
CHUNK_BYTES = 2**16
ATTEMPTS = 4
TIMEOUT = 30


class Downloader(requests.Session):
    def __init__(self, mirror: str) -> None:
        super().__init__()
        self._mirror = mirror
        self.headers["Accept-Encoding"] = "identity"  # so that ranges count the file's own bytes
        retry = Retry(ATTEMPTS, connect=1, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
        for scheme in ("http://", "https://"):
            self.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))

    def download(self, remote: Remote, to: Path) -> None:
        address = remote.address(self._mirror)
        part, version = (to.with_name(f".{to.name}.{suffix}") for suffix in ("part", "version"))
        to.parent.mkdir(parents=True, exist_ok=True)
        advice = f"Run again, or get the file yourself and save it as {to}."
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                self._continue(address, part, version)
                break
            except requests.RequestException as error:
                if not (attempts_left and part.exists()):
                    raise HertError(f"{address} could not be downloaded: {error}\n{advice}") from error
        version.unlink()
        if fault := _fault(part, remote):
            part.unlink()
            raise HertError(f"{address} sent {fault}. {advice}")
        part.replace(to)

    def _continue(self, address: str, part: Path, version: Path) -> None:
        headers = {}
        if part.exists() and version.exists() and (known := version.read_text("utf-8")):
            # From the last byte that we have, so that the range exists even if the file is complete.
            start = max(part.stat().st_size - 1, 0)
            headers = {"Range": f"bytes={start}-", "If-Range": known}
        with self.get(address, headers=headers, stream=True, timeout=TIMEOUT) as response:
            response.raise_for_status()
            resumed = headers and response.status_code == requests.codes.partial_content
            with part.open("ab") as file:
                size = start if resumed else 0
                file.truncate(size)
                tag = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
                version.write_text(tag, "utf-8")
                left = int(response.headers.get("Content-Length", 0))
                chunks = response.iter_content(CHUNK_BYTES)
                for chunk in progress(chunks, address, left // CHUNK_BYTES + 1) if left else chunks:
                    if max(size := size + len(chunk), left) > MOST_BYTES:
                        part.unlink()
                        raise HertError(f"{address} is larger than the limit of {MOST_BYTES:,} bytes")
                    file.write(chunk)


def _fault(file: Path, remote: Remote) -> str | None:
    """What is wrong with the download, if anything. A zip's members are checked later, as it is unpacked."""
    if remote.sha256:
        return None if file_hash(file) == remote.sha256 else "a file with another checksum than expected"
    with file.open("rb") as data:
        if remote.path.endswith(".zip"):
            return None if zipfile.is_zipfile(data) else "no whole zip archive"
        header = data.read(12)
        whole = header[:4] == b"glTF" and int.from_bytes(header[8:], "little") == file.stat().st_size
        return None if whole else "no whole GLB file"
