"""Results as text for a terminal."""

from collections.abc import Sequence

from hert.search.parts import Hit, Part, Query, format_size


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


def _with_share(text: str, share: float) -> str:
    return text if share == 1 else f"{text} [the part is {100 * share:.4g}% of this file's surface]"


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(printable("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)
