"""The files that hold a part, and how often."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hert.errors import HertError
from hert.search.parts import Part, Query, format_size
from hert.search.sameness.copies import identical_rows
from hert.search.shapes import Shape

if TYPE_CHECKING:
    from hert.search.index import Index

PLAY = 0.005  # the share of a subassembly's length by which tessellation may shift the centre of a body
WHOLE_NUMBER = 0.01  # how near to one the file's area must be, in areas of the part, to count as its copies


def where_used(index: "Index", query: Query) -> list[Part]:
    """Each file that holds this very part at this size, with the `count`, those with the most first.

    A result describes the file's body that is the part. It describes the whole file if that is the part, or
    if the part is itself of several bodies.
    """
    store = index.store
    require_bodies(index)
    uses = {}  # by the row of a file: the row to show, and the count
    for file, rows in _by_file(index, query, store.alive).items():
        if bodies := [row for row in rows if row != file]:
            uses[file] = bodies[0], sum(store.measures(row).count for row in bodies)
        else:  # the file may be a print plate of a model that does not fall into bodies
            copies = 1 / store.columns["share"][file]
            uses[file] = file, round(copies) if abs(copies - round(copies)) <= WHOLE_NUMBER else 1
    for file, count in _as_subassembly(index, query).items():
        if count > uses.get(file, (file, 0))[1]:
            uses[file] = file, count
    parts = [replace(store.part(row), count=count) for row, count in uses.values()]
    return sorted(parts, key=lambda part: (-part.count, part.path))


def use_json(part: Part) -> dict:
    return {"path": part.path, "count": part.count, "body": part.body, "name": part.name}


def list_uses(query: Query, uses: list[Part]) -> list[str]:
    head = f"{query.name} ({format_size(query.size)}) is in "
    if not uses:
        return [head + "no file of the index"]
    lines = [f"{part.count:>6} x  {part.path}" + f"  ({part.name})" * bool(part.name) for part in uses]
    return [head + f"{len(uses):,} file{'s' * (len(uses) > 1)}:", *lines]


def require_bodies(index: "Index") -> None:
    if missing := int((np.isnan(index.store.columns["area"]) & index.store.alive).sum()):
        raise HertError(
            f"the index does not know the bodies of {missing:,} of its files, since an earlier version or a "
            "built data set gave it none: run `hert index` on the folder of meshes"
        )


def _by_file(index: "Index", query: Query, allowed: np.ndarray) -> dict[int, list[int]]:
    """The rows that are identical to the query, by the row of their file."""
    files = defaultdict(list)
    for row in sorted(identical_rows(index, query, allowed)):
        files[row - int(index.store.columns["body"][row])].append(row)
    return files


def _as_subassembly(index: "Index", query: Query) -> dict[int, int]:
    """By file, how often it holds all the query's bodies, standing to each other as they do there."""
    store, bodies = index.store, list(query.bodies or ())
    if query.row is not None and not store.columns["body"][query.row]:
        bodies = [store.shape(row) for row in store.rows_of_file(query.row)[1:]]
    if not bodies:
        return {}
    from hert.search.sameness.arrangements import count_arrangements

    allowed, found = store.alive & (store.columns["body"] > 0), []
    files_of_rows = np.arange(len(allowed)) - store.columns["body"]
    for body in bodies:  # the largest is usually the rarest, and leaves few files to look in
        found.append(_by_file(index, Query(query.name, body), allowed))
        allowed = allowed & np.isin(files_of_rows, list(found[-1]), kind="table")
        if not found[-1]:
            return {}
    wanted, counts = np.concatenate([_centres(body) for body in bodies]), {}
    for file in found[-1]:
        rows = sorted({row for files in found for row in files[file]})
        centres = [_centres(store.measures(row)) for row in rows]
        owners = np.repeat(rows, [len(each) for each in centres])
        options = []
        for body, files in zip(bodies, found, strict=True):
            options += [set(np.flatnonzero(np.isin(owners, files[file])).tolist())] * body.count
        tolerance = PLAY * query.shape.extents[0]
        counts[file] = count_arrangements(wanted, np.concatenate(centres), options, tolerance)
    return counts


def _centres(body: Shape) -> np.ndarray:
    assert body.centres is not None
    return body.centres * body.surface_unit
