"""The list of meshes that a build could not use, and whether it may go on without them."""

from hert.errors import HertError, first_causes
from hert.storage.digests import digest_of
from hert.storage.layout import REJECTED, at
from hert.storage.sheets import read_sheet, write_sheet

TOLERATED_SHARE = 0.02


def write_rejected(dataset: str, rejected: dict[str, str]) -> None:
    write_sheet(at(REJECTED, dataset), ("path", "cause"), sorted(rejected.items()))


def read_rejected(dataset: str) -> dict[str, str]:
    return {row["path"]: row["cause"] for row in read_sheet(at(REJECTED, dataset))}


def describe_rejected(dataset: str, rejected: dict[str, str]) -> str:
    return f"{first_causes(rejected)}\n  ({len(rejected)} in all, listed in {at(REJECTED, dataset)})"


def require_acceptance(
    dataset: str, rejected: dict[str, str], kept: int, split_given: bool, accepted: str | None
) -> None:
    """Refuse to score what would in effect be another data set, until the user has seen the list."""
    total = kept + len(rejected)
    code = f"list-{digest_of(sorted(rejected))[:8]}"  # so that accepting one list accepts no later one
    if accepted == code or not (split_given or len(rejected) > TOLERATED_SHARE * total):
        return
    reason = "the given split would lose members" if split_given else f"that is over {TOLERATED_SHARE:.0%}"
    raise HertError(
        f"{len(rejected)} of {total} meshes were rejected, and {reason}:\n"
        f"{describe_rejected(dataset, rejected)}\n"
        f"Mend them or, to go on without them, add this under datasets.{dataset} in params.yaml:\n"
        f"  accept_rejected: {code}"
    )
