"""What a reader must know before trusting a data set's scores. None of it is certainly a mistake."""

import unicodedata
from collections import Counter
from collections.abc import Iterator

from hert.evaluation.names import PROTOCOLS
from hert.storage.features import FeatureTable


def cautions(table: FeatureTable, left_out: dict[str, int]) -> Iterator[str]:
    """`left_out` counts, by protocol, the queries that have no relevant target."""
    for protocol, count in left_out.items():
        if count:
            yield f"{PROTOCOLS[protocol]}: queries that have no relevant target, and are not scored: {count}."
    seen = table.split == "train"
    if shared := set(table.fine[seen]) & set(table.fine[~seen]):
        yield (
            f"These are not open-set scores: fine classes such as '{min(shared)}' ({len(shared)} in all) "
            "have both training objects and queries or targets."
        )
    pairs = {(fine, coarse) for fine, coarse in zip(table.fine, table.coarse, strict=True) if fine and coarse}
    if spread := [fine for fine, parents in Counter(fine for fine, _ in pairs).items() if parents > 1]:
        yield (
            f"Fine classes such as '{min(spread)}' ({len(spread)} in all) occur under several coarse labels. "
            "Each is scored as one class."
        )
    for labels in (table.coarse, table.fine):
        spellings: dict[str, str] = {}
        for label in sorted(set(labels)):
            other = spellings.setdefault(unicodedata.normalize("NFC", label).casefold(), label)
            if other != label:
                yield f"'{other}' and '{label}' are spelled differently, and so are two classes."
                break
