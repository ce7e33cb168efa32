"""What has become of an index's parts: unchanged, changed, renamed, deleted, or out of sight for now.

Users search an index without its meshes, so a part is dropped only when its file has plainly been deleted.
"""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hert.errors import HertError
from hert.preprocessing.files import holds_mesh, scan
from hert.search.indexing.source import Source
from hert.search.spec import EmbeddingSpec
from hert.search.store.record import Record


@dataclass(frozen=True)
class Comparison:
    """The paths of the index that are not as they were, by what has become of them."""

    changed: set[str] = field(default_factory=set)
    renamed: dict[str, str] = field(default_factory=dict)  # the new path -> the old
    unseen: dict[str, str] = field(default_factory=dict)  # path -> why its file cannot be seen now
    deleted: list[str] = field(default_factory=list)


def compare(
    old: Record, old_keys: Mapping[str, str], source: Source, spec: EmbeddingSpec, keys: Mapping[str, str]
) -> Comparison:
    """`old_keys` are those that the index has for the source's files, and `keys` theirs under `spec`."""
    # A file is known by its content, so the keys of other settings or versions are turned into today's.
    today: dict[str, str] = {}
    for other in old.specs:
        if other != spec:
            today |= {
                key: keys[path] for path, key in other.row_keys(other.shape_keys(source.contents)).items()
            }
    before = {path: today.get(key, key) for path, key in old_keys.items()}
    unchanged = {path for path, key in before.items() if keys.get(path) == key}
    arrived = defaultdict(list)
    for path in sorted(keys.keys() - unchanged, key=lambda path: (path not in before, path)):
        arrived[keys[path]].append(path)

    gone = [path for path in before if path not in keys]
    causes = _why_unseen(gone, source, old.scanned)
    found = Comparison((before.keys() & keys.keys()) - unchanged)
    for path in sorted(gone, key=causes.__contains__):  # of two copies, the one out of sight was not renamed
        if arrived[before[path]]:
            found.renamed[arrived[before[path]].pop()] = path
        elif path in causes:
            found.unseen[path] = causes[path]
        else:
            found.deleted.append(path)
    return found


def require_same_folder(old: Record, was_at: Path | None, source: Source, found: Comparison) -> None:
    """Refuse a source that is plainly not the indexed folder, wherever that lies now."""
    place, total = source.meshes and source.meshes.resolve(), old.files
    unchanged = total - sum(map(len, vars(found).values()))
    if place == was_at:
        is_other = len(found.deleted) == total
    else:
        old_place = was_at if was_at and os.path.isdir(was_at) else None  # noqa: PTH112 (never raises)
        left = [*found.deleted, *found.renamed.values()]
        still_there = old_place and any(os.path.lexists(old_place / path) for path in left)
        # Paths that only gained or lost leading folders are those of a parent folder or a subfolder.
        shifted = sum(a.endswith(f"/{b}") or b.endswith(f"/{a}") for a, b in found.renamed.items())
        here = unchanged + len(found.renamed) - shifted + (0 if old_place else len(found.changed))
        loses_parts = found.deleted or (found.changed and old_place)
        is_other = bool(still_there or (loses_parts and 2 * here < total))
    if is_other:
        raise HertError(
            f"{place or 'this data set'} is not what was indexed ({was_at or 'a built data set'}): it "
            f"holds {unchanged:,} of the index's {total:,} parts under their paths. The index is "
            "unchanged. Give the right folder or another --out; or add --drop-missing to index this folder "
            "instead and drop the parts that it lacks."
        )


def _why_unseen(gone: list[str], source: Source, indexed_at: float) -> dict[str, str]:
    """Those of the paths whose files may still exist, each with the reason to think so."""
    causes, unreadable = {}, source.unseen
    for path in gone:
        if blocked := next((place for place in _upwards(path) if place in unreadable), None):
            causes[path] = unreadable[blocked] if blocked == path else f"{blocked}: {unreadable[blocked]}"
    if (root := source.meshes) is None:
        return causes

    # An unmounted share leaves a folder without meshes where its files were.
    nearest = {
        path: next((folder for folder in _upwards(posixpath.dirname(path)) if (root / folder).is_dir()), "")
        for path in gone
        if path not in causes
    }
    unmounted = {
        folder
        for folder, lost in Counter(nearest.values()).items()
        if folder and not holds_mesh(root / folder) and _looks_unmounted(root / folder, lost, indexed_at)
    }
    cause = "{} holds no mesh, as when a share is not mounted"
    return causes | {path: cause.format(folder) for path, folder in nearest.items() if folder in unmounted}


def _looks_unmounted(folder: Path, lost: int, indexed_at: float) -> bool:
    """Deleting its files would have renewed the folder's time. An empty one is doubted even then."""
    return folder.stat().st_mtime < indexed_at or (lost > 1 and not scan(folder).files)


def _upwards(path: str) -> Iterator[str]:
    """The path and the folders above it, without the root."""
    while path:
        yield path
        path = posixpath.dirname(path)
