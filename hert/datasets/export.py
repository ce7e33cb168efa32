"""Writing a built set in the OS-*-core layout, for other people's loaders."""

import posixpath
import re
import tempfile
from collections import Counter
from pathlib import Path

from hert.datasets.labels import LABELS_FILE
from hert.datasets.os_core import LABEL_FILES, object_name
from hert.errors import HertError
from hert.preprocessing.premade import write_premade
from hert.progress import progress
from hert.storage.atomic import write_text
from hert.storage.entries import Entry, write_entries
from hert.storage.rows import Rows
from hert.storage.sheets import write_sheet


def export_core(entries: list[Entry], shapes: Rows, out: Path) -> None:
    """`out` appears once it is whole. A labels.csv adds the coarse labels, which the layout lacks."""
    if out.exists() and any(out.iterdir()):
        raise HertError(f"{out} is not empty; export to a new folder")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    names, labels = _object_names(entries), _label_names(entries)
    places = {
        e.path: f"train/{labels[e.fine]}/{names[e.path]}"
        if e.split == "train"
        else f"{e.split}/{names[e.path]}"
        for e in entries
    }
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        top = Path(scratch) / "set"
        for path, place in progress(places.items(), "export", len(places)):
            write_premade(top / place, *(shapes.row(name, path) for name in ("views", "points", "voxels")))
        for split, file in LABEL_FILES.items():
            lines = [f"{names[e.path]},{labels[e.fine]}\n" for e in entries if e.split == split]
            write_text(top / file, "".join(lines))
        write_entries(top / LABELS_FILE, sorted(entry._replace(path=places[entry.path]) for entry in entries))
        write_sheet(
            top / "origins.csv", ("path", "origin"), [(place, path) for path, place in places.items()]
        )
        top.rename(out)


def _object_names(entries: list[Entry]) -> dict[str, str]:
    """The md5 of the path without its extension, as the authors have it, unless two would share that."""
    bare = {entry.path: posixpath.splitext(entry.path)[0] for entry in entries}
    uses = Counter(bare.values())
    return {path: object_name(name if uses[name] == 1 else path) for path, name in bare.items()}


def _label_names(entries: list[Entry]) -> dict[str, str]:
    """Labels that are safe as a folder's name and after a comma. `___` joins levels, as in NTU's names."""
    unsafe = re.compile(r'^[. ]|[. ]$|[\x00-\x1f%,\\:*?"<>|]')
    names = {
        entry.fine: unsafe.sub(lambda match: f"%{ord(match[0]):02X}", entry.fine).replace("/", "___")
        for entry in entries
    }
    name, uses = Counter(names.values()).most_common(1)[0]
    if uses > 1:
        raise HertError(f"{uses} classes would be exported as {name!r}; rename one")
    return names
