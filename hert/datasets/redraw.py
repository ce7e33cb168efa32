"""Another split of a data set that has one already."""

from collections.abc import Mapping
from dataclasses import replace

from hert.datasets.copies import groups_of
from hert.datasets.settings import CatalogSettings
from hert.datasets.split import draw_split
from hert.storage.entries import Entry


def redraw_split(
    entries: list[Entry], contents: Mapping[str, str], settings: CatalogSettings, classes: bool
) -> list[Entry]:
    """Draw queries and targets again and, with `classes`, the seen classes too. Copies share a role."""
    copies = groups_of(contents)
    if classes:
        labelled = [entry for entry in entries if entry.fine]
        drawn = draw_split(labelled, replace(settings, seen_classes=()), lambda entry: entry.fine, copies)
        return sorted(drawn + [entry._replace(split="target") for entry in entries if not entry.fine])

    asked = [entry.fine for entry in entries if entry.split == "query"]
    asked_classes = set(asked) - {""}
    pool = [entry for entry in entries if entry.split != "train" and entry.fine in asked_classes]
    # Naming a seen class that holds only a placeholder leaves every class of the pool unseen.
    same_share = replace(settings, seen_classes=("",), query_share=min(len(asked) / max(len(pool), 1), 0.5))
    drawn = draw_split([*pool, Entry("", "", "", "")], same_share, lambda entry: entry.fine, copies)
    queries = {entry.path for entry in drawn if entry.split == "query"}
    return [
        entry
        if entry.split == "train"
        else entry._replace(split="query" if entry.path in queries else "target")
        for entry in entries
    ]
