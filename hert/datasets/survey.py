"""The files of a data set's folder, and what users must be told about those that are not plain meshes."""

from pathlib import Path

from hert.datasets.authors import ABO_CLASSES
from hert.datasets.os_core import LABEL_FILES
from hert.errors import HertError, first_causes, some
from hert.preprocessing.files import scan
from hert.preprocessing.formats import suffix_of, unread_by_kind

# A dangling link with any other ending may have led to a class folder: `M2.5 screws` has an ending too.
DOCUMENTS = (".txt", ".md", ".pdf", ".html", ".log", ".mtl", ".png", ".jpg", ".jpeg")


def survey(root: Path) -> tuple[list[str], list[str]]:
    """The files, and notes on links. Refuses a folder of which a part that matters cannot be seen.

    A dangling link to a mesh counts as a file, which is then rejected like any that cannot be read.
    """
    found = scan(root)
    dangling = [
        path
        for path in found.unseen
        if (root / path).is_symlink()
        and (suffix_of(path) or path.lower().endswith(DOCUMENTS))
        and not path.endswith((ABO_CLASSES, *LABEL_FILES.values()))
    ]
    if hidden := {path: found.unseen[path] for path in sorted(found.unseen.keys() - dangling)}:
        raise HertError(
            f"{root} cannot be seen whole, so meshes or labels may be missing:\n{first_causes(hidden)}\n"
            "Mend or remove these, or mount the share that they lead to."
        )
    notes = [
        f"{title} ({len(links):,}): {some(links)}."
        for title, links in (
            ("Links followed out of the folder", found.outside),
            ("Dangling links", dangling),
        )
        if links
    ]
    return sorted(found.files + [path for path in dangling if suffix_of(path)]), notes


def left_out(files: list[str]) -> list[str]:
    """A note, if there are any, that counts the files which may hold shapes and are not read."""
    kinds = [
        f"{len(names):,} {kind} ({some(names, 3)})" for kind, names in sorted(unread_by_kind(files).items())
    ]
    return [f"Files left out, as hert does not read their kind: {'; '.join(kinds)}."] if kinds else []
