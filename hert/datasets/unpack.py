"""Unpacking zip and tar archives that nobody has vouched for."""

import glob
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from hert.errors import HertError
from hert.progress import progress

ENDING = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
MOST_MEMBERS = 1_000_000
MOST_BYTES = 2**38  # unpacked; ABO's archive, the largest, has 154 GB
MOST_GROWTH = 100  # meshes as text pack about five to one
ALWAYS_ALLOWED_BYTES = 2**26
LONGEST_TAR_HEADER = 2**16


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any]
    plain: bool  # not a link, not encrypted, and packed in a way that needs little memory to undo


def archives_in(root: Path) -> list[Path]:
    return sorted(file for file in root.glob("[!.]*") if ENDING.search(file.name) and file.is_file())


def folder_of(archive: Path) -> Path:
    return archive.with_name(ENDING.sub("", archive.name))


def unpacked_archives(root: Path) -> list[str]:
    return [archive.name for archive in archives_in(root) if any(folder_of(archive).glob("*"))]


def unpack(archives: Iterable[Path]) -> None:
    """Unpack each into a folder beside it. The folders appear together, once all are whole."""
    staged = {}
    for archive in archives:
        # Finished files wait here after an interruption. They are of no use if the archive has changed.
        hidden, status = f".{folder_of(archive).name}.unpacking", archive.stat()
        staging = staged[archive] = archive.with_name(f"{hidden}-{status.st_size}-{status.st_mtime_ns}")
        for stale in set(archive.parent.glob(f"{glob.escape(hidden)}*")) - {staging}:
            shutil.rmtree(stale)
        try:
            _extract(archive, staging)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError) as error:
            shutil.rmtree(staging, ignore_errors=True)
            cause = str(error).partition("\n")[0]
            raise HertError(f"{archive} is damaged ({cause}); delete it and get it again") from error
        except OSError as error:
            raise HertError(f"{archive} could not be unpacked beside itself: {error}") from error
    for archive, staging in staged.items():
        staging.rename(folder_of(archive))


def _extract(archive: Path, to: Path) -> None:
    with _members(archive) as listed:
        wrapper = f"{folder_of(archive).name}/"
        files = {to / member.name.removeprefix(wrapper): member for member in _checked(archive, listed)}
        todo = {
            file: m for file, m in files.items() if not (file.is_file() and file.stat().st_size == m.size)
        }
        needed, free = sum(member.size for member in todo.values()), shutil.disk_usage(archive.parent).free
        if needed > free:
            raise HertError(f"{archive} needs {needed:,} bytes to unpack, and its disk has {free:,} free")
        for file, member in progress(todo.items(), f"unpacking {archive.name}", len(todo)):
            file.parent.mkdir(parents=True, exist_ok=True)
            with member.open() as source, file.open("wb") as target:  # both libraries stop at the stated size
                shutil.copyfileobj(source, target)


@contextmanager
def _members(archive: Path) -> Iterator[Iterator[_Member]]:
    """The files in the archive. A tar is read as it is listed, so that a refusal comes early."""
    if archive.suffix.lower() == ".zip":
        # zipfile unpacks the other methods with no bound on memory. A link comes out as a plain file.
        methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        with zipfile.ZipFile(archive) as zipped:
            yield (
                _Member(
                    m.filename,
                    m.file_size,
                    partial(zipped.open, m),
                    m.compress_type in methods and not m.flag_bits & 1,
                )
                for m in zipped.infolist()
                if not m.is_dir()
            )
    else:
        with tarfile.open(archive, tarinfo=_TarHeader) as tar:
            yield (
                _Member(m.name, m.size, partial(tar.extractfile, m), m.isfile()) for m in tar if not m.isdir()
            )


class _TarHeader(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's hook for subclasses. Its own reads a long name or an extended header of any size."""
        if not self.isfile() and self.size > LONGEST_TAR_HEADER:
            raise tarfile.TarError(f"a header of {self.size:,} bytes")
        return super()._proc_member(tar)  # type: ignore[misc]


def _checked(archive: Path, listed: Iterable[_Member]) -> list[_Member]:
    limit = min(max(MOST_GROWTH * archive.stat().st_size, ALWAYS_ALLOWED_BYTES), MOST_BYTES)
    members, size = [], 0
    for member in listed:
        members.append(member)
        path = PureWindowsPath(member.name)  # which knows both slashes, and drives
        if path.anchor or ".." in path.parts or "//" in member.name or any(":" in p[:2] for p in path.parts):
            raise HertError(f"{archive} would write outside its folder: {member.name!r}")
        if not member.plain:
            raise HertError(f"{archive} holds links, is encrypted or is unusually packed; unpack it yourself")
        if (size := size + member.size) > limit:
            raise HertError(f"{archive} would unpack to over {limit:,} bytes, the limit for one of its size")
        if len(members) > MOST_MEMBERS:
            raise HertError(f"{archive} holds over {MOST_MEMBERS:,} files, which is the limit")
    if not members:
        raise HertError(f"{archive} is empty")
    return members
