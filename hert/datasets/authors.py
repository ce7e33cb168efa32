"""The files in which the data sets' authors give classes and roles, wherever they lie in the raw folder."""

import json
import posixpath
from pathlib import Path

from hert.datasets.os_core import LABEL_FILES, object_name, read_pairs
from hert.errors import HertError
from hert.storage.entries import Entry
from hert.storage.user_tables import name_key, read_text

ESB_SPLIT = "esb__level_all__t2r8.json"
ABO_CLASSES = "abo_classes_3d.txt"


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def locate(root: Path, files: list[str], name: str) -> Path | None:
    """The uppermost of `files` that has this name."""
    found = [file for file in files if posixpath.basename(file) == name]
    return root / min(found, key=lambda file: (file.count("/"), file)) if found else None


def authors_roles(root: Path, files: list[str], entries: list[Entry]) -> tuple[dict[str, str], str] | None:
    """The role of each object that the authors' open-set split has, and the files that say so.

    The seen objects among `entries` have the role "train" already.
    """
    if split_file := locate(root, files, ESB_SPLIT):
        return _esb_roles(split_file, entries), ESB_SPLIT
    label_files = {split: file for split, name in LABEL_FILES.items() if (file := locate(root, files, name))}
    if not label_files:
        return None
    both = " and ".join(LABEL_FILES.values())
    if len(label_files) == 1:
        raise HertError(f"{root} holds only one of {both}; add the other or remove it")
    listed = {name: split for split, file in label_files.items() for name in read_pairs(file)}
    roles = {entry.path: entry.split for entry in entries if entry.split}
    return roles | {
        e.path: listed[name] for e in entries for name in _object_names(e) if name in listed
    }, both


def _object_names(entry: Entry) -> list[str]:
    """The authors hashed a path from the class folder down, which may now lie deeper or in no folder."""
    parts = posixpath.splitext(entry.path)[0].split("/")
    paths = ["/".join(parts[start:]) for start in range(len(parts))]
    paths += [f"{folder}/{parts[-1]}" for folder in (entry.fine, entry.fine.replace(" ", "_"))]
    return [object_name(path) for path in paths]


def _esb_roles(file: Path, entries: list[Entry]) -> dict[str, str]:
    try:
        split = json.loads(read_text(file))
        parts = {"train": split["train"]["sample"], **{s: split["retrieval"][s] for s in ("query", "target")}}
        listed = {
            (name_key(posixpath.dirname(part["path"])), posixpath.basename(part["path"]).lower()): role
            for role, members in parts.items()
            for part in members
        }
    except (ValueError, KeyError, TypeError) as error:
        raise HertError(f"{file} is not the authors' split file: {error!r}") from error
    keys = {entry.path: (name_key(entry.fine), stem(entry.path).lower()) for entry in entries}
    return {path: listed[key] for path, key in keys.items() if key in listed}
