"""Results as text for a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hert.search.parts import Hit, Part, Query, format_size

if TYPE_CHECKING:
    from hert.search.update import Changes


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def list_hits(query: Query, hits: Sequence[Hit]) -> str:
    rows = [
        (f"{rank:>3}", f"{hit.score:.3f}", "copy" * hit.copy, format_size(hit.size), hit.path)
        for rank, hit in enumerate(hits, 1)
    ]
    table = _aligned([("", "score", "", "size", "part"), *rows]) if hits else "  no part meets the limits"
    return f"{printable(query.name)} ({format_size(query.size)})\n{table}\n"


def list_duplicates(groups: Sequence[Sequence[Part]]) -> str:
    tables = (_aligned([("", format_size(part.size), part.path) for part in group]) for group in groups)
    listed = "".join(f"Group {number}\n{table}\n\n" for number, table in enumerate(tables, 1))
    return f"{listed}Groups: {len(groups)}, with {sum(map(len, groups))} parts"


def list_changes(changes: "Changes") -> str:
    kinds = ("added", "changed", "renamed", "removed")
    counts = [f"{getattr(changes, kind):,} {kind}" for kind in kinds if getattr(changes, kind)]
    if changes.rejected:
        counts.append(f"{len(changes.rejected):,} left out")
    lines = [f"Left out {path}: {cause}" for path, cause in changes.rejected.items()]
    lines += [*changes.notes, f"Parts in the index: {changes.parts:,} ({', '.join(counts) or 'no change'})"]
    return "\n".join(map(printable, lines))


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(printable("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)
