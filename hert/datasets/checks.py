"""What makes a split semi-open."""

from collections.abc import Sequence

from hert.errors import HertError, some
from hert.storage.entries import SPLITS, Entry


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
