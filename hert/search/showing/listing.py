"""Results as text for a terminal."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from hert.search.parts import Hit, Part, Query, format_size


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def list_hits(query: Query, hits: Sequence[Hit]) -> str:
    heading = printable(query.name) + (f" ({format_size(query.size)})" if query.size else "")
    lines = [_with_share(heading, query.share)]
    if hits and all(hit.close is False for hit in hits):
        lines.append("  Nothing is close. These parts are merely the nearest.")
    ranks = [
        (f"{rank:>3}", f"{hit.score:.3f}", hit.relation or "not close" * (hit.close is False))
        for rank, hit in enumerate(hits, 1)
    ]
    table = part_table(hits, [("", "score", ""), *ranks]) if hits else "  no part meets the limits"
    return "\n".join([*lines, table, ""])


def list_parts(parts: Sequence[Part], offset: int, total: int) -> str:
    if not parts:
        return f"Parts: {total:,}"
    shown = f"{offset + 1:,} to {offset + len(parts):,} of " * (len(parts) < total)
    return f"{part_table(parts, [()] * (1 + len(parts)))}\nParts: {shown}{total:,}"


def part_table(parts: Sequence[Part], before: Sequence[Sequence[str]]) -> str:
    """`before` has the first cells of the header, and then those of each part."""
    columns = list(dict.fromkeys(name for part in parts for name in part.columns))
    cells = [
        (format_size(part.size), _described(part), *(part.columns.get(name, "") for name in columns))
        for part in parts
    ]
    rows = [("size", "part", *columns), *cells]
    return aligned([(*first, *row) for first, row in zip(before, rows, strict=True)])


def _described(part: Part) -> str:
    """A product's name is left out where it only repeats the file's."""
    name = f' "{part.name}"' if part.name not in ("", PurePosixPath(part.path).stem) else ""
    if not part.body:
        return _with_share(part.path + name, part.share)
    return f"{part.path} [body {part.body}{name}{f', {part.count} times' * (part.count > 1)}]"


def _with_share(text: str, share: float) -> str:
    return text if share == 1 else f"{text} [the part is {100 * share:.4g}% of this file's surface]"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(printable("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)
