"""Unpacking a zip archive that nobody has vouched for."""

import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from hert.errors import HertError
from hert.progress import progress

MOST_MEMBERS = 1_000_000
MOST_GROWTH = 100  # meshes as text pack about five to one
ALWAYS_ALLOWED_BYTES = 2**26


def unpack(archive: Path, to: Path) -> None:
    """The folder `to` appears once it is whole. Until then a hidden one keeps the finished files."""
    staging = to.with_name(f".{to.name}.unpacking")
    try:
        with zipfile.ZipFile(archive) as packed:
            members = [member for member in packed.infolist() if not member.is_dir()]
            _check(archive, members)
            for member in progress(members, f"unpacking {archive.name}", len(members)):
                file = staging / member.filename.removeprefix(f"{to.name}/")
                if not _is_unpacked(file, member):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    # zipfile stops at the declared size, and a link comes out as a plain file.
                    with packed.open(member) as source, file.open("wb") as target:
                        shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        shutil.rmtree(staging, ignore_errors=True)
        raise HertError(f"{archive} is damaged ({error}); delete it and get it again") from error
    staging.rename(to)


def _is_unpacked(file: Path, member: zipfile.ZipInfo) -> bool:
    if not file.is_file():
        return False
    crc = 0
    with file.open("rb") as data:
        while block := data.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc == member.CRC


def _check(archive: Path, members: list[zipfile.ZipInfo]) -> None:
    if not 0 < len(members) <= MOST_MEMBERS:
        raise HertError(f"{archive} holds {len(members):,} files; hert unpacks 1 to {MOST_MEMBERS:,}")
    size = sum(member.file_size for member in members)
    if size > max(MOST_GROWTH * archive.stat().st_size, ALWAYS_ALLOWED_BYTES):
        raise HertError(f"{archive} would unpack to {size:,} bytes, over {MOST_GROWTH} times its size")
    for member in members:
        path = PureWindowsPath(member.filename)  # which knows both slashes, and drives
        if path.anchor or ".." in path.parts or "//" in member.filename:
            raise HertError(f"{archive} would write outside its folder: {member.filename!r}")
        # zipfile unpacks the other methods with no bound on memory.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
            raise HertError(f"{archive} is encrypted or unusually packed; unpack it yourself where it lies")
