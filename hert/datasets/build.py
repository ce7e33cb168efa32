"""A folder -> its catalog: find the objects, label them, give them roles, check the split."""

from dataclasses import replace
from pathlib import Path

from hert.datasets.catalog import Catalog
from hert.datasets.checks import check_split
from hert.datasets.classes import COARSE_FILE, preset_classes, relabel_by_table
from hert.datasets.folders import class_folders, label_by_folders
from hert.datasets.labels import LABELS_FILE, read_labels_csv, top_file
from hert.datasets.os_core import find_core, read_core
from hert.datasets.presets import Paper
from hert.datasets.settings import CatalogSettings
from hert.datasets.sources import how_to_get
from hert.datasets.split import draw_split
from hert.datasets.table import PRESETS
from hert.errors import HertError, some
from hert.preprocessing.files import walk_files
from hert.preprocessing.formats import MESH_SUFFIXES
from hert.storage.entries import Entry


def build_catalog(
    root: Path, preset: str | None, settings: CatalogSettings, workers: int = 1, cache: Path | None = None
) -> Catalog:
    """Only the geometric rule opens meshes, in `workers` processes. It keeps its calls in `cache`."""
    paper = Paper(preset, settings) if preset and PRESETS[preset].counts else None
    catalog = _read_source(root, paper, settings)
    by_shape = settings.coarse == "geometry"
    if not by_shape and (table := top_file(root, COARSE_FILE)):
        classes = [found.fine for found in preset_classes(paper.name).values()] if paper else []
        catalog = _labelled(catalog, relabel_by_table(catalog.entries, table, classes), COARSE_FILE)
    if by_shape := by_shape or not catalog.entries[0].coarse:
        from hert.datasets.geometry import relabel_by_shape, share_shape_classes

        catalog = relabel_by_shape(root, catalog, settings.drop_unclear, workers, cache)
        if not catalog.entries:
            path, cause = min((catalog.unreadable or catalog.dropped).items())
            raise HertError(f"the geometric rule could label nothing in {root}; {path}: {cause}")

    entries = _with_levels(catalog.entries, settings.shared_levels)
    if not catalog.split_given:
        entries = draw_split(entries, settings, _own_name if top_file(root, LABELS_FILE) else _folder_name)
    if by_shape:
        entries, merged = share_shape_classes(entries)
        remarks = [f", {name} counted as miscellaneous" for name in merged]
        remarks += [", less the objects that are hard to call"] * settings.drop_unclear
        catalog = _labelled(catalog, entries, "the geometric rule" + "".join(remarks))
    check_split(entries)
    return replace(catalog, entries=sorted(entries), dropped=dict(sorted(catalog.dropped.items())))


def _read_source(root: Path, paper: Paper | None, settings: CatalogSettings) -> Catalog:
    """The objects with whatever labels and roles the folder itself gives them."""
    advice = how_to_get(paper.name, root) if paper else ""
    if not root.is_dir():
        raise HertError(f"{root} is not a folder. {advice}".strip())
    top = find_core(root)
    core = read_core(root, top) if top else []
    files = [] if top else sorted(walk_files(root))
    objects = [entry.path for entry in core] or [f for f in files if f.lower().endswith(MESH_SUFFIXES)]
    if not objects:
        raise HertError(f"{root} holds no mesh ({', '.join(MESH_SUFFIXES)}). {advice}".strip())
    if undecodable := [path for path in objects if path.encode(errors="replace").decode() != path]:
        raise HertError(f"{root} has names that are not UTF-8; rename {some(undecodable)}")

    if labels := top_file(root, LABELS_FILE):
        entries, absent = read_labels_csv(labels, objects)
        if absent:
            number, written = min(absent.items())
            raise HertError(
                f"{labels}, row {number}: {written!r} is not a mesh in {root}; paths start at that folder"
            )
        unlisted = dict.fromkeys(set(objects) - {entry.path for entry in entries}, f"not in {LABELS_FILE}")
        return Catalog(entries, LABELS_FILE, bool(entries[0].split), unlisted)
    if paper:
        return paper.from_core(root, core) if core else paper.from_meshes(root, objects, files)
    if core:
        return Catalog(core, "", True)
    entries, dropped = label_by_folders(objects, settings.shared_levels)
    return Catalog(entries, "folder names", False, dropped)


def _labelled(catalog: Catalog, entries: list[Entry], labelling: str) -> Catalog:
    """What a preset says of its split, after the semicolon, still holds."""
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
    """A fine label gains its coarse folder when a namesake appears, and loses it when that goes."""
    return class_folders(entry.path)[-1]
