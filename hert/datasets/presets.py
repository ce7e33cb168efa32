"""The paper's four data sets, drawn from their raw downloads or from the OS-*-core sets."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from hert.datasets.authors import ABO_CLASSES, authors_roles, locate, stem
from hert.datasets.catalog import Catalog
from hert.datasets.classes import PresetClass, preset_classes
from hert.datasets.folders import class_folders
from hert.datasets.os_core import read_pairs
from hert.datasets.settings import CatalogSettings
from hert.datasets.split import by_class, lot
from hert.datasets.table import PRESETS, Counts
from hert.errors import HertError, some
from hert.storage.entries import SPLITS, Entry
from hert.storage.user_tables import name_key


@dataclass(frozen=True)
class Paper:
    """One of the four sets, as these settings draw it."""

    name: str
    settings: CatalogSettings

    @property
    def title(self) -> str:
        return f"{self.settings.counts}{self.name.removeprefix('so')}".upper()

    def from_meshes(self, root: Path, meshes: list[str], files: list[str]) -> Catalog:
        """`files` are all those under `root`."""
        classes = preset_classes(self.name)
        class_list = locate(root, files, ABO_CLASSES) if self.name == "so-abo" else None
        listed = read_pairs(class_list) if class_list else {}
        entries, dropped = [], {}
        first: dict[str, str] = {}
        for path in meshes:
            found = class_of((listed[stem(path)],) if stem(path) in listed else class_folders(path), classes)
            # An ABO id names one model wherever it lies; elsewhere only the extension may differ.
            identity = stem(path) if stem(path) in listed else path.rpartition(".")[0]
            if not found:
                dropped[path] = f"not of a class of {self.title}"
            elif first.setdefault(identity, path) != path:
                dropped[path] = f"another copy of {first[identity]}"
            else:
                entries.append(Entry(path, found.coarse, found.fine, "train" if found.side == "seen" else ""))
        if not (given := authors_roles(root, files, entries)):
            return self._draw(root, entries, dropped, "all objects of its classes")
        roles, source = given
        dropped |= {entry.path: f"not in {source}" for entry in entries if entry.path not in roles}
        entries = [entry._replace(split=roles[entry.path]) for entry in entries if entry.path in roles]
        return self._draw(root, entries, dropped, f"the authors' split in {source}")

    def from_core(self, root: Path, objects: list[Entry]) -> Catalog:
        classes = preset_classes(self.name)
        if unknown := {entry.fine for entry in objects if name_key(entry.fine) not in classes}:
            raise HertError(f"{root} has classes that {self.title} has not: {some(unknown)}")
        found = [classes[name_key(entry.fine)] for entry in objects]
        entries = [e._replace(coarse=c.coarse, fine=c.fine) for e, c in zip(objects, found, strict=True)]
        return self._draw(root, entries, {}, "the authors' split in the OS-*-core download")

    def _draw(self, root: Path, entries: list[Entry], dropped: dict[str, str], pool: str) -> Catalog:
        classes = preset_classes(self.name).values()
        wanted = PRESETS[self.name].counts[self.settings.counts]
        queries_each = wanted.query // sum(found.side == "unseen" for found in classes)
        drawn = draw_counts(entries, wanted, queries_each, self.settings)
        kept = {entry.path for entry in drawn}
        dropped |= {entry.path: f"not drawn for {self.title}" for entry in entries if entry.path not in kept}

        roles = Counter(entry.split for entry in drawn)
        counts = Counts(*(roles[split] for split in SPLITS))
        absent = {found.fine for found in classes} - {entry.fine for entry in drawn}
        if counts == wanted and not absent:
            status = f"{self.title}'s counts, drawn from {pool}"
        elif self.settings.partial and drawn:
            status = f"a part of the download, NOT the paper's {self.title}"
        else:
            raise HertError(
                f"{root} gives {'/'.join(map(str, counts))} training, query and target objects from {pool}, "
                f"and {self.title} has {'/'.join(map(str, wanted))}."
                + (f" Nothing was found of {some(absent)}." if absent else "")
                + (f" {ABO_CLASSES} gives the classes of ABO's models." if self.name == "so-abo" else "")
                + " Complete the download, or set partial: true to use what is there."
            )
        source = next(iter(classes)).coarse_source
        return Catalog(drawn, f"a table by class ({source}); {status}", True, dropped)


def class_of(folders: tuple[str, ...], classes: dict[str, PresetClass]) -> PresetClass | None:
    """The deepest two folders, or one, that name a class: `animal/dog` is `animal___dog`."""
    for end in range(len(folders), 0, -1):
        for start in (max(end - 2, 0), end - 1):
            if found := classes.get(name_key("".join(folders[start:end]))):
                return found
    return None


def draw_counts(
    entries: list[Entry], counts: Counts, queries_each: int, settings: CatalogSettings
) -> list[Entry]:
    """Up to `counts` objects, within the roles that they have. One without a role is a query or a target.

    Drawing again from any set between the result and `entries` gives the same, so only the result need be
    downloaded.
    """
    places = {entry.path: (lot(stem(entry.path), settings.seed), entry.path) for entry in entries}
    ranked = sorted(entries, key=lambda entry: places[entry.path])
    queries, targets = [], []
    for members in by_class(entry for entry in ranked if entry.split != "train").values():
        if not members[0].split:
            cut = min(queries_each, len(members) // 2 if settings.partial else len(members) - 1)
            members = [e._replace(split="query" if i < cut else "target") for i, e in enumerate(members)]
        if own_targets := [entry for entry in members if entry.split == "target"]:
            queries += [entry for entry in members if entry.split == "query"][:queries_each]
            targets += own_targets
    targets.sort(key=lambda entry: places[entry.path])
    train = [entry for entry in ranked if entry.split == "train"]
    return _first(train, counts.train) + queries + _first(targets, counts.target)


def _first(ranked: list[Entry], count: int) -> list[Entry]:
    """The first `count`, but every class keeps its own first."""
    leaders = {members[0] for members in by_class(ranked).values()}
    return sorted(ranked, key=lambda entry: entry not in leaders)[:count]
