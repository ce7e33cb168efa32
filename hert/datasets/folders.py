"""Labels from the folders that meshes lie in: `<coarse>/.../<fine>/*`."""

from collections import Counter
from itertools import takewhile

from hert.errors import HertError
from hert.storage.entries import Entry

# ModelNet's way of dividing each class. A semi-open split divides by class, so these are pooled.
CLOSED_SET_FOLDERS = {"train", "test", "val"}


def class_folders(path: str) -> tuple[str, ...]:
    folders = tuple(path.split("/")[:-1])
    return folders[:-1] if len(folders) > 1 and folders[-1].lower() in CLOSED_SET_FOLDERS else folders


def label_by_folders(paths: list[str], shared_levels: int | None) -> tuple[list[Entry], dict[str, str]]:
    """The entries, with no coarse label where there is only `<fine>/*`, and the meshes in no class."""
    folders = {path: class_folders(path) for path in paths}
    # Folders that hold everything, such as the one that an archive unpacks to, are no classes.
    by_depth = zip(*filter(None, folders.values()), strict=False)
    wrappers = len(list(takewhile(lambda names: len(set(names)) == 1, by_depth)))
    folders = {path: names[wrappers:] for path, names in folders.items() if names[wrappers:]}
    if not folders:
        raise HertError(
            "the meshes have no classes: put them in folders as <coarse>/<fine>/* or <fine>/*, "
            "or list them in a labels.csv"
        )
    levels = _shared_levels(folders, shared_levels)
    uses = Counter(names[levels:] for names in set(folders.values()))
    entries = [
        Entry(
            path, "/".join(names[:levels]), "/".join(names[levels if uses[names[levels:]] == 1 else 0 :]), ""
        )
        for path, names in folders.items()
    ]
    return entries, {path: "lies in no class folder" for path in paths if path not in folders}


def _shared_levels(folders: dict[str, tuple[str, ...]], wanted: int | None) -> int:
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
