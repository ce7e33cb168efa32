"""Comparisons and groups of duplicates as text, JSON and CSV."""

import csv
import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hert.search.sameness.duplicates import Duplicate
from hert.search.showing.listing import aligned, part_table, printable
from hert.storage.sheets import as_text

if TYPE_CHECKING:
    from hert.matching import Comparison

REGIONS_LISTED = 20
# Part numbers that a spreadsheet would turn into a number or a date, quoted or not: 007, 12-3, 4E10.
_CODE = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+|\d+([-/:]\d+){1,2}")
_HEADER = (
    "group path relation scale deviation_mm length_mm width_mm thickness_mm volume_mm3 area_mm2 name class"
)


def headline(comparison: "Comparison") -> str:
    largest, mean = _mm(comparison.max_deviation), _mm(comparison.mean_deviation)
    return f"{_related(comparison.relation, comparison.scale)}: deviation up to {largest} mm, mean {mean} mm"


def list_comparison(comparison: "Comparison", a: str, b: str) -> str:
    tolerance = f"tolerance: {_mm(comparison.tolerance)} mm"
    if comparison.max_tolerance > 1.01 * comparison.tolerance:
        tolerance += f" on flat faces, up to {_mm(comparison.max_tolerance)} mm on tessellated curves"
    lines = [f"A: {printable(a)}", f"B: {printable(b)}", headline(comparison), tolerance]
    rows = [
        (f"{number:>3}", region.kind, ", ".join(map(_mm, region.centre)), " x ".join(map(_mm, region.size)))
        for number, region in enumerate(comparison.regions[:REGIONS_LISTED], 1)
    ]
    if rows:
        lines += ["", aligned([("", "in B", "at (mm, in A's axes)", "size (mm)"), *rows])]
    if more := len(comparison.regions[REGIONS_LISTED:]):
        lines.append(f"and {more} smaller regions, which --json lists")
    return "\n".join(lines)


def list_duplicates(groups: Sequence[Sequence[Duplicate]]) -> str:
    listed = ""
    for number, group in enumerate(groups, 1):
        relations = ["", *(_related(part.relation, part.scale) for part in group[1:])]
        table = part_table(group, [("", relation) for relation in ("relation", *relations)])
        listed += f"Group {number}\n{table}\n\n"
    if any(part.relation == "unverified" for group in groups for part in group):
        listed += "unverified: the index has no surface for it, and its file cannot be read now\n"
    return f"{listed}Groups: {len(groups)}, with {sum(map(len, groups))} parts"


def group_json(group: Sequence[Duplicate]) -> dict[str, Any]:
    return {"parts": [vars(part) for part in group]}


def groups_csv(groups: Sequence[Sequence[Duplicate]]) -> bytes:
    """A row for each part, with the user's columns last. Excel knows UTF-8 by the byte order mark."""
    own = list(dict.fromkeys(name for group in groups for part in group for name in part.columns))
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(as_text, [*_HEADER.split(), *own]))
    for number, group in enumerate(groups, 1):
        for part in group:
            measures = part.scale, part.deviation, *(part.size or [None] * 3), part.volume, part.area
            cells = part.name, part.coarse, *map(part.columns.get, own)
            texts = (f"'{cell}" if cell and _CODE.fullmatch(cell) else as_text(cell) for cell in cells)
            writer.writerow([number, as_text(part.path), part.relation, *measures, *texts])
    return text.getvalue().encode("utf-8-sig")


def _related(relation: str, scale: float) -> str:
    return relation if scale == 1 else f"{relation} x{scale:.4g}"


def _mm(length: float) -> str:
    """Four digits, and none that is only the noise of arithmetic."""
    return f"{float(f'{round(length, 4):.4g}') + 0:g}"
