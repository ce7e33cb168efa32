"""The table of file formats. This package imports no NumPy, since the Snakefile calls it on every run."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hert.preprocessing.errors import MeshError
from hert.preprocessing.formats import gltf_text, limits, step_text
from hert.preprocessing.formats.contents import map_file
from hert.preprocessing.formats.references import locate
from hert.preprocessing.formats.unread import unread_kind


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    # `module:function` in preprocessing/reading. It takes the file's bytes, and also its path if the format
    # has `named_files`, and returns Polygons.
    parser: str
    unit: Literal["mm", "m"] | None = None  # of the parser's result; None if files do not say
    named_files: Callable[[memoryview], list[str]] | None = None  # the other files that one needs
    may_be_packed: bool = False  # as zip or gzip


FORMATS = (
    Format((".off",), "off:parse_off"),
    Format((".stl",), "stl:parse_stl"),
    Format((".obj",), "obj:parse_obj"),
    Format((".ply",), "ply:parse_ply"),
    Format((".glb",), "glb:parse_glb", "m"),
    Format((".gltf",), "glb:parse_gltf", "m", gltf_text.named_files),
    Format((".3mf",), "three_mf:parse_3mf", "mm", may_be_packed=True),
    Format(step_text.SUFFIXES, "cad.step:parse_step", "mm", step_text.named_files, may_be_packed=True),
    Format((".iges", ".igs"), "cad.iges:parse_iges", "mm"),
    Format((".brep", ".brp"), "cad.brep:parse_brep"),
)
_BY_SUFFIX = {suffix: row for row in FORMATS for suffix in row.suffixes}
MESH_SUFFIXES = tuple(sorted(_BY_SUFFIX))


def suffix_of(name: str) -> str:
    """The ending, in lower case, by which a file is read, or "" if it is not a mesh."""
    lower = name.lower()
    return next(filter(lower.endswith, MESH_SUFFIXES)) if lower.endswith(MESH_SUFFIXES) else ""


def format_of(name: str) -> Format | None:
    return _BY_SUFFIX.get(suffix_of(name))


def unit_of(name: str) -> Literal["mm", "m"] | None:
    """The unit in which `read_mesh` returns this file, or None if its format does not say."""
    row = format_of(name)
    return row.unit if row else None


def companions(path: Path) -> list[Path]:
    """The other files that reading this one opens, or would open if they were there. Never raises.

    All lie inside the file's folder. The answer holds until the file or one of them changes.
    """
    row = format_of(path.name)
    if row is None or row.named_files is None:
        return []
    found = {path: None}  # a set that keeps its order
    pending = [path]
    while pending and len(found) <= limits.FILES:
        owner, names = pending.pop(), []
        with suppress(Exception):  # reading the file will name the cause
            names = row.named_files(map_file(owner))
        for name in list(dict.fromkeys(names))[: limits.FILES]:
            with suppress(MeshError, OSError, ValueError):
                other = locate(owner, name)
                if other not in found and format_of(other.name) is row:
                    pending.append(other)
                found[other] = None
    return list(found)[1:]


def unread_by_kind(names: Iterable[str]) -> dict[str, list[str]]:
    """Those of the files that may hold shapes and are not read, under a name for their kind."""
    kinds: dict[str, list[str]] = {}
    for name in names:
        if not suffix_of(name) and (kind := unread_kind(name)):
            kinds.setdefault(kind, []).append(name)
    return kinds
