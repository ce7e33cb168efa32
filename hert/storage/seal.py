"""A checksum at the head of an HDF5 file, in the user block that the format keeps free for such things.

It finds damage before the HDF5 library, which can crash on it, opens the file.
"""

import hashlib
from io import BufferedIOBase
from pathlib import Path

SEAL_BYTES = 512  # the smallest user block


def seal(path: Path) -> None:
    with path.open("r+b") as file:
        checksum = _checksum(file)
        file.seek(0)
        file.write(checksum)


def intact(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(SEAL_BYTES) == _checksum(file)


def _checksum(file: BufferedIOBase) -> bytes:
    file.seek(SEAL_BYTES)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    return f"sha256 {digest}\n".encode().ljust(SEAL_BYTES, b"\0")
