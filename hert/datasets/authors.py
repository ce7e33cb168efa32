"""The classes and roles that the data sets' authors gave their objects."""

import json
import posixpath
from collections import Counter
from pathlib import Path

from hert.datasets.classes import TABLES
from hert.datasets.os_core import LABEL_FILES, object_name, read_pairs
from hert.errors import HertError
from hert.preprocessing.formats import suffix_of
from hert.storage.entries import Entry
from hert.storage.sheets import read_sheet
from hert.storage.user_tables import name_key, read_text

ESB_SPLIT = "esb__level_all__t2r8.json"
ABO_CLASSES = "abo_classes_3d.txt"

EsbSplit = dict[tuple[str, str], str]  # (`name_key` of the class, part's name in lower case) -> role


def without_ending(path: str) -> str:
    return path[: len(path) - len(suffix_of(path))]


def stem(path: str) -> str:
    return without_ending(posixpath.basename(path))


def locate(root: Path, files: list[str], name: str) -> Path | None:
    """The uppermost of `files` that has this name."""
    found = [file for file in files if posixpath.basename(file) == name]
    return root / min(found, key=lambda file: (file.count("/"), file)) if found else None


def esb_split(file: Path | None) -> EsbSplit:
    """From the authors' own file if it is given, else from our table of it."""
    if not file:
        rows = read_sheet(TABLES / "so-esb-split.csv")
        return {(name_key(r["fine"]), name): r["split"] for r in rows for name in r["names"].lower().split()}
    try:
        split = json.loads(read_text(file))
        parts = {"train": split["train"]["sample"], **{s: split["retrieval"][s] for s in ("query", "target")}}
        return {
            (name_key(posixpath.dirname(part["path"])), posixpath.basename(part["path"]).lower()): role
            for role, members in parts.items()
            for part in members
        }
    except (ValueError, KeyError, TypeError) as error:
        raise HertError(f"{file} is not the authors' split file ({error!r}); remove it") from error


def esb_parts(split: EsbSplit, folder_classes: dict[str, str]) -> dict[str, tuple[str, str]]:
    """The key in `split` of each mesh that has a part's name, with the meshes in class folders first.

    `folder_classes` gives the class that a mesh's folders name. Where it is "", the name alone decides.
    """
    uses = Counter(name for _, name in split)
    class_by_name = {name: key for key, name in split if uses[name] == 1}
    parts = {}
    for path in sorted(folder_classes, key=lambda path: not folder_classes[path]):
        name = stem(path).lower()
        if (part := (folder_classes[path] or class_by_name.get(name, ""), name)) in split:
            parts[path] = part
    return parts


def listed_roles(root: Path, files: list[str], entries: list[Entry]) -> dict[str, str] | None:
    """Each object's role by the label files of an OS-*-core download, if they are among `files`.

    Those files list no training objects, so the seen ones among `entries` must have their role already.
    """
    label_files = {split: file for split, name in LABEL_FILES.items() if (file := locate(root, files, name))}
    if not label_files:
        return None
    if len(label_files) == 1:
        raise HertError(
            f"{root} holds only one of {' and '.join(LABEL_FILES.values())}; add the other or remove it"
        )
    listed = {name: split for split, file in label_files.items() for name in read_pairs(file)}
    roles = {entry.path: entry.split for entry in entries if entry.split}
    return roles | {e.path: listed[name] for e in entries for name in _object_names(e) if name in listed}


def _object_names(entry: Entry) -> list[str]:
    """The md5 names that the object may have.

    The authors hashed its path from the class folder down, and it may now lie deeper or in no such folder.
    """
    parts = without_ending(entry.path).split("/")
    paths = ["/".join(parts[start:]) for start in range(len(parts))]
    paths += [f"{folder}/{parts[-1]}" for folder in (entry.fine, entry.fine.replace(" ", "_"))]
    return [object_name(path) for path in paths]
