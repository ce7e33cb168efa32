"""What an update is told of the files that it indexes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hert.running.workers import Failure
from hert.search.indexing.stamps import Stamped
from hert.search.shapes import Arrays, Shape

CHANGED_MEANWHILE = Failure("changed while it was being indexed")


class Wanted(NamedTuple):
    path: str
    known: Arrays  # those of its features that need not be computed again


@dataclass(frozen=True, kw_only=True)
class Source:
    """It names only the files that are new or may have changed. Any other is as the index has it."""

    meshes: Path | None  # the folder that paths start at, if it is known
    contents: dict[str, str]  # path -> the hash of its file
    shape_keys: dict[str, str]
    gone: list[str]  # paths of the index whose files cannot be seen or read
    make: Callable[[Iterable[Wanted], bool], Iterator[list[Shape] | Failure]]  # and whether to use a GPU
    labels: dict[str, str] | None  # the coarse classes of all files; None if they stay as they are
    labels_stamp: str | None = None
    unseen: dict[str, str] = field(default_factory=dict)  # files and folders that cannot be used -> cause
    stamps: dict[str, Stamped] = field(default_factory=dict)
    folders: dict[str, str | None] = field(default_factory=dict)  # those that have changed -> their digest
    notes: list[str] = field(default_factory=list)
