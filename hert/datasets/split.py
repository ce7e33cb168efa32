"""Drawing a semi-open split that hardly moves when the set grows.

Every choice ranks names by a seeded hash, so a name's place among the others never depends on what else is
in the folder.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import mode

from hert.datasets.settings import CatalogSettings
from hert.errors import HertError
from hert.storage.entries import Entry


def lot(name: str, seed: int) -> float:
    """A number in [0, 1) that belongs to this name and seed."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{name}".encode()).digest()[:6]) / 2**48


def by_class(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    classes = defaultdict(list)
    for entry in entries:
        classes[entry.fine].append(entry)
    return dict(sorted(classes.items()))


def draw_split(
    entries: list[Entry], settings: CatalogSettings, lasting_name: Callable[[Entry], str]
) -> list[Entry]:
    """A class of one object cannot hold a query and a target, and so is seen.

    `lasting_name` names an object's class in a way that does not change when other classes appear.
    """
    classes = by_class(entries)
    if unknown := sorted(set(settings.seen_classes) - set(classes)):
        raise HertError(f"seen_classes names {unknown[0]!r}; the fine classes are {', '.join(classes)}")
    seen = set(settings.seen_classes) or _draw_seen(classes, settings, lasting_name)
    drawn = []
    for fine, members in classes.items():
        if fine in seen or len(members) == 1:
            drawn += [entry._replace(split="train") for entry in members]
            continue
        ranked = sorted(members, key=lambda entry: lot(entry.path, settings.seed))
        queries = max(1, round(len(members) * settings.query_share))
        drawn += [
            entry._replace(split="query" if i < queries else "target") for i, entry in enumerate(ranked)
        ]
    return drawn


def _draw_seen(
    classes: dict[str, list[Entry]], settings: CatalogSettings, lasting_name: Callable[[Entry], str]
) -> set[str]:
    """Seen are the classes whose lot is under `seen_share`, but each coarse class keeps one on each side."""
    groups = defaultdict(list)
    for fine, members in classes.items():
        if len(members) > 1:
            groups[mode(sorted(entry.coarse for entry in members))].append(fine)
    lots = {fine: lot(lasting_name(members[0]), settings.seed) for fine, members in classes.items()}
    # The geometric rule may give a coarse class to one fine class alone; those are drawn as one group.
    lone = [names[0] for names in groups.values() if len(names) == 1]
    seen = set()
    for names in [lone, *(names for names in groups.values() if len(names) > 1)]:
        free = sorted(names, key=lots.__getitem__)[:-1]
        seen |= {*free[:1], *(fine for fine in free if lots[fine] < settings.seen_share)}
    return seen
