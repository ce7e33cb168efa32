"""Files with identical content."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

Digest = Callable[[Path], str | None]


def identical_files(root: Path, paths: Iterable[str], digest: Digest) -> list[list[str]]:
    """Groups of two or more paths. Only files of equal size are hashed, and empty ones are no copies."""
    sizes = {}
    for path in paths:
        with suppress(OSError):  # it will be rejected when it is read
            sizes[path] = (root / path).stat().st_size
    return groups_of({path: digest(root / path) for group in groups_of(sizes) for path in group})


def groups_of(values: Mapping[str, Hashable]) -> list[list[str]]:
    """The sorted keys that share a value, for each value other than 0 and None that two or more have."""
    groups = defaultdict(list)
    for key, value in sorted(values.items()):
        groups[value].append(key)
    return [group for value, group in groups.items() if value and len(group) > 1]
