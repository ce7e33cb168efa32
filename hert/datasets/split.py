"""Drawing a semi-open split that hardly moves when the set grows.

Every choice ranks names by a seeded hash, so a name's place among the others never depends on what else is
in the folder.
"""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import mode

from hert.datasets.settings import CatalogSettings
from hert.errors import HertError, some
from hert.storage.entries import Entry

# A fine class's objects by content, which is named by the first path that has it.
Contents = dict[str, list[Entry]]


def lot(name: str, seed: int) -> float:
    """A number in [0, 1) that belongs to this seed and this name, in either Unicode form."""
    text = unicodedata.normalize("NFC", f"{seed}:{name}")
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48


def by_class(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    classes = defaultdict(list)
    for entry in entries:
        classes[entry.fine].append(entry)
    return dict(sorted(classes.items()))


def draw_split(
    entries: list[Entry],
    settings: CatalogSettings,
    lasting_name: Callable[[Entry], str],
    copies: Sequence[Sequence[str]] = (),
) -> list[Entry]:
    """Give each object a role, and the same one to each group of identical files in `copies`.

    Where a file lies in a seen and an unseen class and neither can change sides, its copies in seen classes
    are left out. `lasting_name` names an object's class in a way that stays when other classes appear.
    """
    content_of = {path: min(group) for group in copies for path in group}
    classes: dict[str, Contents] = {}
    for fine, members in by_class(entries).items():
        for entry in members:
            classes.setdefault(fine, {}).setdefault(content_of.get(entry.path, entry.path), []).append(entry)
    named = {unicodedata.normalize("NFC", name) for name in settings.seen_classes}
    if unknown := sorted(named - set(classes)):
        raise HertError(f"seen_classes names {unknown[0]!r}; the fine classes are {some(classes, 100)}")

    # A class of one object cannot hold a query and a target, so it is seen.
    seen = {fine for fine, contents in classes.items() if len(contents) == 1}
    seen = seen | named if named else _reunite(classes, seen | _draw_seen(classes, settings, lasting_name))
    retrieved = Counter(content for fine in classes.keys() - seen for content in classes[fine])
    drawn = []
    for fine, contents in classes.items():
        if fine in seen:
            roles = {content: "train" for content in contents if content not in retrieved}
        else:
            # A file that lies in two unseen classes is a target, since as a query it would have two answers.
            own = sorted((c for c in contents if retrieved[c] == 1), key=lambda c: lot(c, settings.seed))
            queries = own[: max(1, round(len(contents) * settings.query_share))] if len(contents) > 1 else []
            roles = dict.fromkeys(contents, "target") | dict.fromkeys(queries, "query")
        drawn += [
            entry._replace(split=role) for content, role in roles.items() for entry in contents[content]
        ]
    return drawn


def _draw_seen(
    classes: dict[str, Contents], settings: CatalogSettings, lasting_name: Callable[[Entry], str]
) -> set[str]:
    """Seen are the classes whose lot is under `seen_share`, but each coarse class keeps one on each side."""
    groups, lots = defaultdict(list), {}
    for fine, contents in classes.items():
        members = [same[0] for same in contents.values()]
        if len(members) > 1:
            groups[mode(sorted(entry.coarse for entry in members))].append(fine)
            lots[fine] = lot(lasting_name(members[0]), settings.seed)
    # The geometric rule may give a coarse class to one fine class alone; those are drawn as one group.
    lone = [names[0] for names in groups.values() if len(names) == 1]
    seen = set()
    for names in [lone, *(names for names in groups.values() if len(names) > 1)]:
        free = sorted(names, key=lots.__getitem__)[:-1]
        seen |= {*free[:1], *(fine for fine in free if lots[fine] < settings.seen_share)}
    return seen


def _reunite(classes: dict[str, Contents], seen: set[str]) -> set[str]:
    """Move classes that share a file to one side, unless that takes a coarse class off the other side."""
    coarse = {fine: {same[0].coarse for same in contents.values()} for fine, contents in classes.items()}

    def coverage(seen: set[str]) -> set[tuple[str, bool]]:
        useful = (fine for fine in classes if fine in seen or len(classes[fine]) > 1)
        return {(name, fine in seen) for fine in useful for name in coarse[fine]}

    for linked in _linked_classes(classes):
        moves = sorted([seen - linked, seen | linked], key=lambda moved: len(moved ^ seen))
        seen = next((moved for moved in moves if moved == seen or coverage(moved) >= coverage(seen)), seen)
    return seen


def _linked_classes(classes: dict[str, Contents]) -> list[set[str]]:
    """Groups of classes that shared files connect."""
    holders = defaultdict(set)
    for fine, contents in classes.items():
        for content in contents:
            holders[content].add(fine)
    groups: list[set[str]] = []
    for linked in {frozenset(names) for names in holders.values() if len(names) > 1}:
        joined = set(linked).union(*(group for group in groups if group & linked))
        groups = [group for group in groups if not group & linked] + [joined]
    return sorted(groups, key=min)
