"""The file formats, by name. Imports no NumPy, since the Snakefile calls it on every run."""

from collections.abc import Iterable
from pathlib import Path

MESH_SUFFIXES = (".glb", ".obj", ".off", ".ply", ".step", ".stl", ".stp")
UNREAD_SUFFIXES = (
    ".3mf",
    ".catpart",
    ".fbx",
    ".gltf",
    ".iges",
    ".igs",
    ".ipt",
    ".jt",
    ".prt",
    ".sldprt",
    ".x_t",
)


def suffix_of(name: str) -> str:
    """The ending, in lower case, by which a file is read, or "" if it is not a mesh."""
    return next((suffix for suffix in MESH_SUFFIXES if name.lower().endswith(suffix)), "")


def companions(path: Path) -> list[Path]:
    """The other files that reading this one opens."""
    return []


def unread_by_kind(names: Iterable[str]) -> dict[str, list[str]]:
    """Those of the files that may hold shapes and are not read, under a name for their kind."""
    kinds: dict[str, list[str]] = {}
    for name in names:
        if name.lower().endswith(UNREAD_SUFFIXES):
            kinds.setdefault(Path(name).suffix.lower(), []).append(name)
    return kinds
