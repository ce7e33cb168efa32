"""The error that is shown to users as one message, without a traceback."""

from collections.abc import Iterable
from itertools import islice

CAUSES_SHOWN = 10


class HertError(Exception):
    """Something that the user can put right. The message names the cause."""


def some(names: Iterable[str], most: int = 6) -> str:
    """A list that is short enough for a message."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(map(repr, ordered[:most])) + rest


def first_causes(rejected: dict[str, str]) -> str:
    return "\n".join(f"  {path}: {cause}" for path, cause in islice(rejected.items(), CAUSES_SHOWN))
