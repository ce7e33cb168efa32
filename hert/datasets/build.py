"""A folder -> its catalog: find the objects, label them, give them roles, check the split."""

from dataclasses import replace
from functools import cache as remembered
from pathlib import Path
from tempfile import TemporaryDirectory

from hert.datasets.catalog import Catalog
from hert.datasets.checks import check_split
from hert.datasets.classes import COARSE_FILE, relabel_by_table
from hert.datasets.copies import Digest, identical_files
from hert.datasets.folders import label_by_folders
from hert.datasets.labels import LABELS_FILE, read_labels_csv, top_file
from hert.datasets.os_core import find_core, read_core
from hert.datasets.presets import Paper
from hert.datasets.settings import CatalogSettings
from hert.datasets.sources import how_to_get
from hert.datasets.split import draw_split
from hert.datasets.survey import left_out, survey
from hert.datasets.table import PRESETS
from hert.datasets.unpack import unpacked_archives
from hert.errors import HertError, some
from hert.preprocessing.formats import MESH_SUFFIXES, suffix_of
from hert.storage.digests import Digests
from hert.storage.entries import Entry


def build_catalog(
    root: Path,
    preset: str | None,
    settings: CatalogSettings,
    workers: int = 1,
    cache: Path | None = None,
    digest: Digest | None = None,
) -> Catalog:
    """The geometric rule runs in `workers` processes and keeps its results in `cache`.

    `digest` hashes a mesh. A caller that needs the hashes too passes one that remembers them.
    """
    if cache is None or digest is None:
        with TemporaryDirectory() as scratch:
            digest = digest or remembered(Digests(Path(scratch, "hashes.json")).of_mesh)
            return build_catalog(root, preset, settings, workers, cache or Path(scratch), digest)

    paper = Paper(preset, settings) if preset and PRESETS[preset].counts else None
    catalog = _read_folder(root, paper, settings)
    by_shape = settings.coarse == "geometry"
    if not by_shape and (table := top_file(root, COARSE_FILE)):
        classes = [found.fine for found in paper.classes.values()] if paper else []
        catalog = _labelled(catalog, relabel_by_table(catalog.entries, table, classes), COARSE_FILE)
    if by_shape := by_shape or not catalog.entries[0].coarse:
        from hert.datasets.geometry import relabel_by_shape, share_shape_classes

        catalog = relabel_by_shape(root, catalog, settings.drop_unclear, workers, cache, digest)
        if not catalog.entries:
            path, cause = min((catalog.unreadable or catalog.dropped).items())
            raise HertError(f"the geometric rule could label nothing in {root}; {path}: {cause}")

    catalog = replace(catalog, entries=_with_levels(catalog.entries, settings.shared_levels))
    if not catalog.split_given:
        catalog = _with_drawn_split(root, catalog, settings, digest)
    if by_shape:
        entries, merged = share_shape_classes(catalog.entries)
        remarks = [f", {name} counted as miscellaneous" for name in merged]
        remarks += [", less the objects that are hard to call"] * settings.drop_unclear
        catalog = _labelled(catalog, entries, "the geometric rule" + "".join(remarks))
    try:
        check_split(catalog.entries)
    except HertError as error:  # a note may explain it, as when a class is in a format that is not read
        raise HertError("\n".join([str(error), *catalog.notes])) from None
    return replace(catalog, entries=sorted(catalog.entries), dropped=dict(sorted(catalog.dropped.items())))


def _read_folder(root: Path, paper: Paper | None, settings: CatalogSettings) -> Catalog:
    """The objects with whatever labels and roles the folder itself gives them."""
    advice = [how_to_get(paper.name, root)] if paper else []
    if root.is_file():
        raise HertError(f"{root} is a file; give the folder that holds it")
    if not root.is_dir():
        raise HertError(" ".join([f"{root} is not a folder.", *advice]))
    files, notes = survey(root)
    unpacked = unpacked_archives(root) if paper else []
    notes += left_out([path for path in files if path not in unpacked])
    core = read_core(root, top) if (top := find_core(root)) else []
    objects = [entry.path for entry in core] or list(filter(suffix_of, files))
    if not objects:
        raise HertError(" ".join([f"{root} holds no mesh ({', '.join(MESH_SUFFIXES)}).", *notes, *advice]))
    if undecodable := [path for path in objects if path.encode(errors="replace").decode() != path]:
        raise HertError(
            f"{root} has names that are not UTF-8, or Python's locale is not (set PYTHONUTF8=1): "
            f"{some(undecodable)}"
        )

    if labels := top_file(root, LABELS_FILE):
        catalog = _from_labels_csv(labels, objects)
    elif paper:
        catalog = paper.from_core(root, core) if core else paper.from_meshes(root, objects, files)
    else:
        catalog = Catalog(core, "", True) if core else label_by_folders(objects, settings.shared_levels)
    return replace(catalog, notes=catalog.notes + notes)


def _from_labels_csv(file: Path, objects: list[str]) -> Catalog:
    entries, absent = read_labels_csv(file, objects)
    if absent:
        number, written = min(absent.items())
        raise HertError(
            f"{file}, row {number}: {written!r} is not a mesh in {file.parent}; paths start at that folder"
        )
    unlisted = dict.fromkeys(set(objects) - {entry.path for entry in entries}, f"not in {LABELS_FILE}")
    return Catalog(entries, LABELS_FILE, bool(entries[0].split), unlisted)


def _with_drawn_split(root: Path, catalog: Catalog, settings: CatalogSettings, digest: Digest) -> Catalog:
    fine = {entry.path: entry.fine for entry in catalog.entries}
    copies = identical_files(root, fine, digest)
    lasting_name = _own_name if top_file(root, LABELS_FILE) else _folder_name
    entries = draw_split(catalog.entries, settings, lasting_name, copies)
    lost = fine.keys() - {entry.path for entry in entries}
    notes = []
    if copies:
        notes.append(
            f"Identical files share one role and count as one object in the draw: "
            f"{sum(map(len, copies)):,} files in {len(copies):,} groups, such as {some(copies[0], 3)}."
        )
    if mixed := [group for group in copies if len({fine[path] for path in group}) > 1]:
        notes.append(
            f"Files that lie in more than one class: {len(mixed):,}, such as {some(mixed[0], 3)}. "
            + (f"Left out of training, as an unseen class has them too: {some(lost)}." if lost else "")
            + ("" if lost else "Such classes are on the same side of the split.")
        )
    dropped = catalog.dropped | dict.fromkeys(lost, "identical to a file of an unseen class")
    return replace(catalog, entries=entries, dropped=dropped, notes=catalog.notes + notes)


def _labelled(catalog: Catalog, entries: list[Entry], labelling: str) -> Catalog:
    """Name another source of coarse labels, keeping what a preset says of its split after the semicolon."""
    _, semicolon, status = catalog.labelling.partition(";")
    return replace(catalog, entries=entries, labelling=labelling + semicolon + status)


def _with_levels(entries: list[Entry], levels: int | None) -> list[Entry]:
    entries = [entry._replace(coarse="/".join(entry.coarse.split("/")[:levels])) for entry in entries]
    depths = {entry.coarse.count("/"): entry.coarse for entry in entries}
    if len(depths) > 1:
        raise HertError(
            f"the coarse labels {some(depths.values())} have different numbers of levels, which '/' "
            "separates: even them out, or keep the first few with shared_levels"
        )
    return entries


def _own_name(entry: Entry) -> str:
    return entry.fine


def _folder_name(entry: Entry) -> str:
    """The class's own folder, since its label gains the coarse folders when a namesake appears."""
    return entry.fine.rpartition("/")[2]
