"""What a reader must know before trusting a data set's scores."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hert.errors import HertError, some
from hert.evaluation.names import PROTOCOLS
from hert.storage.features import FeatureTable

CLOSED_SET = "These are closed-set scores: the queries' classes were seen in training."


def closed_classes(table: FeatureTable) -> set[str]:
    """The queries' classes that are also training classes, in any letter case."""
    seen = {name.casefold() for name in np.unique(table.fine[table.split == "train"])}
    return {str(name) for name in np.unique(table.fine[table.split == "query"]) if name.casefold() in seen}


def require_open_set(table: FeatureTable, source: object, way_out: str) -> None:
    """A closed-set score is far higher than an open-set one, and must never pass for one."""
    if shared := closed_classes(table):
        raise HertError(
            f"{source} is not an open set: the classes {some(shared)} have both training objects and "
            f"queries. Mend the split or, for a closed-set run that is marked as one, {way_out}"
        )


def cautions(table: FeatureTable, left_out: dict[str, int]) -> Iterator[str]:
    """`left_out` counts, by protocol, the queries that have no relevant target."""
    for protocol, count in left_out.items():
        if count:
            yield f"{PROTOCOLS[protocol]}: queries that have no relevant target, and are not scored: {count}."
    if closed_classes(table):
        yield CLOSED_SET
    pairs = {(fine, coarse) for fine, coarse in zip(table.fine, table.coarse, strict=True) if fine and coarse}
    if spread := [fine for fine, parents in Counter(fine for fine, _ in pairs).items() if parents > 1]:
        yield (
            f"Fine classes such as '{min(spread)}' ({len(spread)} in all) occur under several coarse labels. "
            "Each is scored as one class."
        )
    for labels in (table.coarse, table.fine):
        spellings: dict[str, str] = {}
        for label in sorted(set(labels)):
            other = spellings.setdefault(label.casefold(), label)
            if other != label:
                yield f"'{other}' and '{label}' are spelled differently, and so are two classes."
                break
