"""Content hashes of values, files and folders."""

import hashlib
import json
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from hert.preprocessing.files import walk_files
from hert.preprocessing.formats import companions
from hert.progress import SECONDS_BETWEEN_SAVES
from hert.storage.atomic import write_text

# A file may change again within one tick of its file system's clock, and some tick every two seconds.
SETTLED_NS = 2_000_000_000


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _as_utf8(name: str) -> str:
    """A file's name, the same under every locale."""
    return os.fsencode(name).decode(errors="surrogateescape")


class Digests:
    """Hashes of files, remembered by size, mtime and ctime. Tools can set an mtime back, but not a ctime."""

    def __init__(self, cache: Path | None = None) -> None:
        self._cache = cache
        self._known: dict[str, list] = {}
        self._learned, self._saved_at = False, time.monotonic()
        with suppress(FileNotFoundError, ValueError):
            self._known = json.loads(cache.read_bytes()) if cache else {}

    def of(self, path: Path | str) -> str | None:
        """None where nothing can be read."""
        try:
            status = os.stat(path)  # noqa: PTH116 (pathlib would double the time for a large folder)
            if stat.S_ISDIR(status.st_mode):
                names = walk_files(Path(path))
                return digest_of({_as_utf8(name): self.of(f"{path}/{name}") for name in names})
            return self._of_file(str(path), status) if stat.S_ISREG(status.st_mode) else None
        except OSError:
            return None

    def of_mesh(self, path: Path) -> str | None:
        """Also covers the files that the mesh refers to, such as the parts of a STEP assembly."""
        own = self.of(path)
        if own is None:
            return None
        # Finding them means reading the mesh, so the list is kept for as long as none of the files changes.
        entry = f"{path}\0companions"
        known_for, names = self._known.get(entry, (None, []))
        if known_for != (digest := self._with_others(own, names)):
            names = [str(other) for other in companions(path)]
            digest = self._with_others(own, names)
            self._known[entry], self._learned = [digest, names], True
        return digest

    def companions(self, path: Path) -> list[str]:
        """The other files that `of_mesh` covered."""
        return self._known[f"{path}\0companions"][1]

    def _with_others(self, own: str, names: list[str]) -> str:
        return digest_of(own, [self.of(name) for name in names]) if names else own

    def _of_file(self, path: str, status: os.stat_result) -> str:
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if (known := self._known.get(path)) and known[0] == stamp:
            return known[1]
        settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
        digest = file_hash(Path(path))
        if settled:
            self._known[path] = [stamp, digest]
            self._learned = True
            if time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES:  # hashing a large set takes long
                self.save()
        return digest

    def save(self) -> None:
        if self._cache and self._learned:
            write_text(self._cache, json.dumps(self._known.copy()))  # other threads may be adding
            self._learned, self._saved_at = False, time.monotonic()
