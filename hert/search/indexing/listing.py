"""What an update did, as text for a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from hert.errors import some
from hert.search.indexing.update import Changes
from hert.search.showing.listing import printable


def list_events(changes: Changes) -> list[str]:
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


def list_changes(changes: Changes, of: str = "index") -> str:
    counts = {
        "added": changes.added,
        "changed": changes.changed,
        "renamed": changes.renamed,
        "removed": len(changes.removed),
        "kept as before": len(changes.kept),
        "left out": len(changes.rejected),
    }
    told = [f"{count:,} {kind}" for kind, count in counts.items() if count]
    nothing = f"{changes.made:,} made{' again' * (of == 'index')}" if changes.made else "no change"
    return "\n".join(
        [*list_events(changes), f"Parts in the {of}: {changes.parts:,} ({', '.join(told) or nothing})"]
    )


def list_news(updates: Iterable[Changes | Exception]) -> Iterator[str]:
    """The lines of each update that the one before it did not have, each with the time."""
    told: list[str] = []
    for update in updates:
        if isinstance(update, Changes):
            *events, summary = list_changes(update).splitlines()
            has_changed = update.added or update.changed or update.renamed or update.removed or update.made
        else:
            *events, summary = map(printable, f"Not updated: {update}".splitlines())
            has_changed = False
        news = [line for line in events if line not in told]
        if news or has_changed or not told or (isinstance(update, Exception) and summary not in told):
            yield from (f"{datetime.now():%X} {line}" for line in (*news, summary))
        told = [*events, summary]
