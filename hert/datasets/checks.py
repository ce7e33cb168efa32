"""What makes a split semi-open."""

from collections.abc import Iterable, Sequence

from hert.datasets.catalog import SPLITS, Entry
from hert.errors import HertError


def check_split(entries: Sequence[Entry]) -> None:
    """Raise a HertError that lists every way in which the split is not semi-open."""
    fine = {split: {entry.fine for entry in entries if entry.split == split} for split in SPLITS}
    seen, unseen = coarse_by_side(entries)
    faults = {
        "no object has the role": {split for split in SPLITS if not fine[split]},
        "fine classes among both the training and the retrieval objects": fine["train"]
        & (fine["query"] | fine["target"]),
        "fine classes with a query and no target": fine["query"] - fine["target"],
        "coarse classes among the training objects alone": seen - unseen,
        "coarse classes among the retrieval objects alone": unseen - seen,
    }
    lines = [f"  {fault}: {some(names)}" for fault, names in faults.items() if names]
    if seen != unseen:
        lines.append(
            "Each coarse class needs a seen fine class, and an unseen one of two objects or more. "
            "Regroup the classes, lower shared_levels, or set coarse: geometry."
        )
    if lines:
        raise HertError("\n".join(["the split is not semi-open:", *lines]))


def coarse_by_side(entries: Sequence[Entry]) -> tuple[set[str], set[str]]:
    """The coarse classes of the training objects, and those of the retrieval objects."""
    return (
        {entry.coarse for entry in entries if entry.split == "train"},
        {entry.coarse for entry in entries if entry.split != "train"},
    )


def some(names: Iterable[str], most: int = 6) -> str:
    """A list that is short enough for a message."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(map(repr, ordered[:most])) + rest
