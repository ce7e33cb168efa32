"""A folder of meshes, as the source of an index."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hert.datasets.labels import read_labels_csv
from hert.datasets.survey import left_out
from hert.errors import HertError, some
from hert.parallel import ordered_map
from hert.preprocessing.files import holds_mesh
from hert.preprocessing.formats import MESH_SUFFIXES
from hert.running.workers import Failure
from hert.search.encoding.encoder import Encoder
from hert.search.indexing.source import CHANGED_MEANWHILE, Source, Wanted
from hert.search.indexing.stamps import Survey, hashed, spelled
from hert.search.shapes import Shape
from hert.search.spec import EmbeddingSpec
from hert.search.store.writer import Writer
from hert.storage.digests import Digests


def from_folder(
    found: Survey, spec: EmbeddingSpec, writer: Writer, encoder: Callable[[bool], Encoder], threads: int
) -> Source:
    stamps = hashed(found, writer.database, threads)
    contents = {path: content for path, (*_, content) in stamps.items() if content}
    unreadable = {path: _why_unreadable(found.file(path)) for path in stamps if path not in contents}
    unseen = {spelled(path): cause for path, cause in found.listing.unseen.items()} | unreadable

    def make(wanted: Iterable[Wanted], gpu: bool) -> Iterator[list[Shape] | Failure]:
        encode = encoder(gpu).encode

        def shapes_of(one: Wanted) -> list[Shape] | Failure:
            shapes = encode(file := found.file(one.path), one.known)
            return shapes if Digests().of_mesh(file) == contents[one.path] else CHANGED_MEANWHILE

        return ordered_map(shapes_of, wanted, threads)

    notes = left_out(found.listing.files)
    if links := [f"{link} -> {target}" for link, target in found.listing.outside.items()]:
        notes.append(f"Links followed out of the folder: {len(links):,}, {some(links)}")
    if (found.gone or not writer.record) and not holds_mesh(found.root):
        reasons = [f"{path}: {cause}" for path, cause in unseen.items()] + notes
        problem = f"{found.root} holds no mesh file that can be read ({', '.join(MESH_SUFFIXES)})"
        raise HertError("\n".join([problem, *reasons[:20]]))
    labels, labels_stamp = _labels(found, writer, notes)
    return Source(
        meshes=found.root,
        contents=contents,
        shape_keys=spec.shape_keys(contents),
        gone=[*found.gone, *unreadable],
        make=make,
        labels=labels,
        labels_stamp=labels_stamp,
        unseen=unseen,
        stamps=stamps,
        folders=found.folders,
        notes=notes,
    )


def _why_unreadable(path: Path) -> str:
    try:
        if not path.is_file():
            return "not a regular file"
        path.open("rb").close()
    except OSError as error:
        return f"cannot be opened ({error.strerror})"
    return "cannot be read"


def _labels(found: Survey, writer: Writer, notes: list[str]) -> tuple[dict[str, str] | None, str | None]:
    """labels.csv is read if it has changed, or if files have come or gone that its rows may name."""
    before = writer.record.labels if writer.record else None
    if not found.labels:
        return None if before == "" else {}, ""
    stamp = found.stamp_of(found.labels)
    if stamp and stamp == before and not (found.touched or found.gone):
        return None, stamp
    try:
        paths = (writer.files().keys() - found.gone) | found.touched.keys()
        entries, absent = read_labels_csv(found.labels, sorted(paths))
    except (HertError, OSError) as error:  # searching needs no labels, so they must not stand in its way
        notes.append(f"Parts keep their classes, and new ones take their folder's name, because: {error}")
        return None, None
    if absent:
        notes.append(f"Rows of {found.labels.name} without a mesh: {len(absent):,}, {some(absent.values())}")
    return {entry.path: entry.coarse for entry in entries if entry.coarse}, stamp
