"""Labels from the folders that meshes lie in: `<coarse>/.../<fine>/*`."""

import re
import unicodedata
from collections import Counter, defaultdict
from itertools import takewhile

from hert.datasets.catalog import Catalog
from hert.errors import HertError, some
from hert.storage.entries import Entry
from hert.storage.user_tables import folded, name_key

Folders = tuple[str, ...]

# How folders name a role of another split, as `val`, `Test set` or `train2017` do, in a `name_key`.
ROLE = re.compile(
    r"\d*(?:(?P<train>train(?:ing|val)?)|(?P<test>test(?:ing)?|val(?:idation|id)?|eval(?:uation)?|dev|holdout)"
    r"|quer(?:y|ies)|targets?|gallery)(?:set|data|split)?\d*"
)


def label_by_folders(paths: list[str], shared_levels: int | None) -> Catalog:
    """The coarse labels are blank where there is only `<fine>/*`."""
    classes, notes = _class_folders({_folders(path) for path in paths})
    # Folders that hold everything, such as the one that an archive unpacks to, are no classes.
    by_depth = zip(*filter(None, classes.values()), strict=False)
    wrappers = len(list(takewhile(lambda names: len(set(names)) == 1, by_depth)))
    folders = {path: names for path in paths if (names := classes[_folders(path)][wrappers:])}
    if not folders:
        raise HertError(
            "the meshes have no classes: put them in folders as <coarse>/<fine>/* or <fine>/*, "
            "or list them in a labels.csv"
        )
    levels = _shared_levels(folders, shared_levels)
    uses = Counter(folded("/".join(names[levels:])) for names in set(folders.values()))
    entries = []
    for path, names in folders.items():
        fine = "/".join(names[levels:])
        # A name under two coarse folders is two classes, which their whole paths tell apart.
        entries.append(
            Entry(path, "/".join(names[:levels]), fine if uses[folded(fine)] == 1 else "/".join(names), "")
        )
    dropped = {path: "lies in no class folder" for path in paths if path not in folders}
    return Catalog(entries, "folder names", False, dropped, notes=notes)


def _folders(path: str) -> Folders:
    return tuple(unicodedata.normalize("NFC", path).split("/")[:-1])


def _class_folders(chains: set[Folders]) -> tuple[dict[Folders, Folders], list[str]]:
    """Each chain of folders without the role folders, and with one spelling of each name; and notes."""
    roles = _role_folders(chains)
    spellings: dict[tuple[Folders, str], str] = {}
    classes, respelled = {}, set()
    for chain in sorted(chains):
        names: Folders = ()
        for depth, name in enumerate(chain, 1):
            if chain[:depth] not in roles:
                names += (spellings.setdefault((names, folded(name)), name),)
                if names[-1] != name:
                    respelled |= {name, names[-1]}
        classes[chain] = names
    notes = []
    if roles:
        notes.append(
            f"The folders {some({folder[-1] for folder in roles})} are pooled, as a semi-open split divides "
            "by class. To choose the split yourself, set seen_classes or write a labels.csv."
        )
    if respelled:
        notes.append(f"Folders that differ only in case or spacing are one class: {some(respelled)}.")
    return classes, notes


def _role_folders(chains: set[Folders]) -> set[Folders]:
    """Folders whose siblings all name roles too, and pairs such as `parts_train` and `parts_test`.

    So `train` beside `bus` and `car` is a class.
    """
    children = defaultdict(set)
    for chain in chains:
        for depth, name in enumerate(chain):
            children[chain[:depth]].add(name)
    found = set()
    for parent, names in children.items():
        pairs: dict[str, dict[str, str | None]] = defaultdict(dict)  # by the rest of the name
        for name in names:
            if match := ROLE.search(key := name_key(name)):
                pairs[key.replace(match[0], "")][name] = match.lastgroup
        for rest, roles in pairs.items():
            if {"train", "test"} <= set(roles.values()) or (not rest and len(roles) == len(names)):
                found |= {(*parent, name) for name in roles}
    return found


def _shared_levels(folders: dict[str, Folders], wanted: int | None) -> int:
    depth = {path: len(names) for path, names in folders.items()}
    shallow, deep = min(depth, key=depth.__getitem__), max(depth, key=depth.__getitem__)
    if wanted is None and depth[shallow] != depth[deep]:
        raise HertError(
            f"{shallow} and {deep} lie at different depths, so the classes are unclear: move one, "
            "or say with shared_levels how many folder levels are coarse"
        )
    if wanted is not None and wanted >= depth[shallow]:
        raise HertError(f"shared_levels is {wanted}, which leaves {shallow} no folder for its fine class")
    return wanted or depth[shallow] - 1
