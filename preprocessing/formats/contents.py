"""A file's bytes: mapped, unpacked within the limit, or decoded as text."""

import gzip
import json
import mmap
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from hert.preprocessing.errors import MeshError, UnopenedError
from hert.preprocessing.formats import limits

GZIP, ZIP = b"\x1f\x8b\x08", b"PK\x03\x04"  # the first bytes of each


def map_file(path: Path) -> memoryview:
    """Mapped rather than read, so that the textures in a GLB stay on disk."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise MeshError("not a regular file")
        if status.st_size == 0:
            raise MeshError("empty file")
        limits.check_limit(status.st_size, limits.FILE_BYTES, "bytes")
        with path.open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise UnopenedError(f"cannot be opened: {error.strerror}") from error


def to_utf8(data: bytes | memoryview) -> bytes:
    """Without a byte order mark. Only names and comments can be outside ASCII."""
    return (
        str(data, json.detect_encoding(bytes(data[:4])), "replace")
        .replace("\N{NO-BREAK SPACE}", " ")
        .encode()
    )


def gunzip(data: memoryview) -> bytes:
    """gzip declares no size that can be trusted, so a first pass measures it and keeps nothing."""
    with _unpacking(), gzip.GzipFile(fileobj=BytesIO(data)) as file:
        size = file.seek(limits.UNPACKED_BYTES + 1)
        limits.check_limit(size, limits.UNPACKED_BYTES, "bytes or more when unpacked")
        file.seek(0)
        return file.read(size + 1)


def unzip(data: memoryview, skipped: tuple[str, ...] = ()) -> dict[str, bytes]:
    """Each file of a zip archive by name. Those with a `skipped` ending are given as empty."""
    packed = bytes(data)
    limits.check_limit(packed.count(b"PK\x01\x02"), limits.FILES, "files in the archive")
    with _unpacking(), zipfile.ZipFile(BytesIO(packed)) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        wanted = [member for member in members if not member.filename.lower().endswith(skipped)]
        size = sum(member.file_size for member in wanted)
        limits.check_limit(size, limits.UNPACKED_BYTES, "bytes when unpacked")
        files = {member.filename: b"" for member in members}
        for member in wanted:
            # With any other method, zipfile unpacks past the declared size before it cuts the result.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise MeshError("its archive uses a compression other than Deflate: unpack it first")
            with archive.open(member) as file:
                files[member.filename] = file.read(member.file_size + 1)
        return files


@contextmanager
def _unpacking() -> Iterator[None]:
    """The archive is in memory, so even an OSError is a fault of the file."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
        OverflowError,
    ) as error:
        raise MeshError(f"truncated, damaged or encrypted archive: {error!s:.200}") from error
