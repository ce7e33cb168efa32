"""Results as text for a terminal."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hert.errors import some
from hert.search.parts import Hit, Part, Query, format_size

if TYPE_CHECKING:
    from hert.search.update import Changes


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def list_hits(query: Query, hits: Sequence[Hit]) -> str:
    rows = [
        (
            f"{rank:>3}",
            f"{hit.score:.3f}",
            "copy" * hit.copy,
            format_size(hit.size),
            _with_share(hit.path, hit.share),
        )
        for rank, hit in enumerate(hits, 1)
    ]
    table = _aligned([("", "score", "", "size", "part"), *rows]) if hits else "  no part meets the limits"
    heading = _with_share(f"{printable(query.name)} ({format_size(query.size)})", query.share)
    return f"{heading}\n{table}\n"


def list_duplicates(groups: Sequence[Sequence[Part]]) -> str:
    tables = (
        _aligned([("", format_size(part.size), _with_share(part.path, part.share)) for part in group])
        for group in groups
    )
    listed = "".join(f"Group {number}\n{table}\n\n" for number, table in enumerate(tables, 1))
    return f"{listed}Groups: {len(groups)}, with {sum(map(len, groups))} parts"


def list_events(changes: "Changes") -> list[str]:
    """What an update did not do as a matter of course, a line for each."""
    lines = [f"Left out {path}: {cause}" for path, cause in changes.rejected.items()]
    by_cause = defaultdict(list)
    for path, cause in changes.kept.items():
        by_cause[cause].append(path)
    lines += [f"Kept as indexed before: {some(paths)}: {cause}" for cause, paths in by_cause.items()]
    if changes.kept:
        lines.append("If those files are gone for good, add --drop-missing to drop their parts.")
    if changes.removed:
        lines.append(f"Removed from the index: {some(changes.removed)}")
    return [printable(line) for line in (*lines, *changes.notes)]


def list_changes(changes: "Changes") -> str:
    counts = {
        "added": changes.added,
        "changed": changes.changed,
        "renamed": changes.renamed,
        "removed": len(changes.removed),
        "kept as before": len(changes.kept),
        "left out": len(changes.rejected),
    }
    told = [f"{count:,} {kind}" for kind, count in counts.items() if count]
    nothing = f"{changes.made:,} made again" if changes.made else "no change"
    return "\n".join(
        [*list_events(changes), f"Parts in the index: {changes.parts:,} ({', '.join(told) or nothing})"]
    )


def _with_share(text: str, share: float) -> str:
    return text if share == 1 else f"{text} [the part is {100 * share:.4g}% of this file's surface]"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(printable("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)
