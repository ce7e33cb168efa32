"""The paper's four data sets, made from their raw downloads or from the OS-*-core sets."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hert.datasets import authors
from hert.datasets.authors import ABO_CLASSES, ESB_SPLIT, locate, stem
from hert.datasets.catalog import Catalog
from hert.datasets.classes import PresetClass, preset_classes
from hert.datasets.os_core import LABEL_FILES, read_pairs
from hert.datasets.settings import CatalogSettings
from hert.datasets.sources import how_to_get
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

    @cached_property
    def classes(self) -> dict[str, PresetClass]:
        return preset_classes(self.name)

    def class_of(self, path: str) -> str:
        """The key of the class that the deepest folder, or two, name: `animal/dog` is `animal___dog`."""
        folders = path.split("/")[:-1]
        for end in range(len(folders), 0, -1):
            for start in (max(end - 2, 0), end - 1):
                if (key := name_key("".join(folders[start:end]))) in self.classes:
                    return key
        return ""

    def from_meshes(self, root: Path, meshes: list[str], files: list[str]) -> Catalog:
        """`files` are all those under `root`."""
        class_list = locate(root, files, ABO_CLASSES) if self.name == "so-abo" else None
        listed = read_pairs(class_list) if class_list else {}
        keys = {p: name_key(listed[stem(p)]) if stem(p) in listed else self.class_of(p) for p in meshes}
        if self.name == "so-esb" and (catalog := self._from_esb_names(root, keys, files)):
            return catalog

        # An ABO id names one model wherever it lies. Other copies differ in their ending alone.
        known = [path for path in meshes if keys[path] in self.classes]
        kept, dropped = _one_copy(
            {p: stem(p) if stem(p) in listed else authors.without_ending(p) for p in known}
        )
        dropped |= dict.fromkeys(keys.keys() - known, f"not of a class of {self.name}")
        entries = [self._entry(path, keys[path]) for path in kept]
        if (roles := authors.listed_roles(root, files, entries)) is None:
            catalog = self._draw(root, entries, dropped, "")
            if self.name != "so-esb":
                return catalog
            note = "Most of the meshes do not have the names in the authors' split, so hert drew its own."
            return replace(catalog, notes=[*catalog.notes, note])
        source = " and ".join(LABEL_FILES.values())
        dropped |= {entry.path: f"not in {source}" for entry in entries if entry.path not in roles}
        entries = [entry._replace(split=roles[entry.path]) for entry in entries if entry.path in roles]
        return self._draw(root, entries, dropped, f"the authors' split in {source}")

    def from_core(self, root: Path, objects: list[Entry]) -> Catalog:
        if unknown := {entry.fine for entry in objects if name_key(entry.fine) not in self.classes}:
            raise HertError(f"{root} has classes that {self.name} has not: {some(unknown)}")
        entries = [self._entry(entry.path, name_key(entry.fine), entry.split) for entry in objects]
        return self._draw(root, entries, {}, "the authors' split in the OS-*-core download")

    def _from_esb_names(self, root: Path, keys: dict[str, str], files: list[str]) -> Catalog | None:
        """None if under half of the meshes have the authors' names, as a few may have by chance."""
        split = authors.esb_split(locate(root, files, ESB_SPLIT))
        parts = authors.esb_parts({part: split[part] for part in split if part[0] in self.classes}, keys)
        if not parts or 2 * len(parts) < min(len(split), sum(map(bool, keys.values()))):
            return None
        kept, dropped = _one_copy(parts)
        dropped |= dict.fromkeys(keys.keys() - parts.keys(), "not in the authors' split")
        entries = [self._entry(path, parts[path][0], split[parts[path]]) for path in kept]
        return self._draw(root, entries, dropped, "the authors' split")

    def _entry(self, path: str, key: str, role: str = "") -> Entry:
        found = self.classes[key]
        return Entry(path, found.coarse, found.fine, role or ("train" if found.side == "seen" else ""))

    def _draw(self, root: Path, entries: list[Entry], dropped: dict[str, str], given: str) -> Catalog:
        """`given` names the split that the entries' roles are from, and is "" if they have none."""
        size: str = self.settings.counts
        if size == "auto":
            size = "os" if given and self.name == "so-esb" else "so"
        title, wanted = f"{size}{self.name.removeprefix('so')}".upper(), PRESETS[self.name].counts[size]
        queries_each = wanted.query // sum(found.side == "unseen" for found in self.classes.values())
        drawn = draw_counts(entries, wanted, queries_each, self.settings)
        if _count(drawn) != wanted:
            drawn = draw_counts(entries, wanted, queries_each, replace(self.settings, partial=True))
        if not drawn:
            raise HertError(f"{root} holds no object of {title}'s classes. {how_to_get(self.name, root)}")
        kept = {entry.path for entry in drawn}
        dropped |= {entry.path: f"not drawn for {title}" for entry in entries if entry.path not in kept}

        pool = given or "all objects of its classes"
        status, notes = f"{title}'s counts, drawn from {pool}", []
        if missing := self._missing(drawn, wanted):
            status = f"a part of the download, NOT the paper's {self.name.upper()}; roles from {pool}"
            notes = [f"This is only a part of {title}, so its scores are not the whole set's. {missing}"]
        elif given and len(drawn) == len(entries):
            status = f"{title}, all of {given}"
        if given and size == "so" and len(drawn) < len(entries):
            notes.append(
                f"To give the paper's counts, a seeded draw left out {len(entries) - len(drawn):,} objects "
                "of the authors' split. The setting `counts: os` keeps them."
            )
        source = next(iter(self.classes.values())).coarse_source
        return Catalog(drawn, f"a table by class ({source}); {status}", True, dropped, notes=notes)

    def _missing(self, drawn: list[Entry], wanted: Counts) -> str:
        """What the objects lack of the whole set, or "" if they lack nothing."""
        have = _count(drawn)
        absent = sorted({found.fine for found in self.classes.values()} - {entry.fine for entry in drawn})
        if have == wanted and not absent:
            return ""
        return (
            f"It has {sum(have)} of {sum(wanted)} objects: {have.train} of {wanted.train} for training, "
            f"{have.query} of {wanted.query} queries and {have.target} of {wanted.target} targets. "
            + (
                f"Missing classes, {len(absent)} of {len(self.classes)}: {', '.join(absent)}."
                if absent
                else ""
            )
        ).strip()


def _one_copy(identities: Mapping[str, Hashable]) -> tuple[list[str], dict[str, str]]:
    """The first path of each identity, and why each of the others is left out."""
    first: dict[Hashable, str] = {}
    copies = {
        path: "another copy of an object of the set"
        for path, identity in identities.items()
        if first.setdefault(identity, path) != path
    }
    return list(first.values()), copies


def _count(entries: list[Entry]) -> Counts:
    roles = Counter(entry.split for entry in entries)
    return Counts(*(roles[split] for split in SPLITS))


def draw_counts(
    entries: list[Entry], counts: Counts, queries_each: int, settings: CatalogSettings
) -> list[Entry]:
    """Up to `counts` objects, within the roles that they have. One without a role is a query or a target.

    In a part of a set, where classes may be tiny, queries take at most half of a class. Objects that are
    not drawn have no effect on the draw, so they need not be downloaded.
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
    """The first `count`, after moving each class's first object to the front so that no class is lost."""
    leaders = {members[0] for members in by_class(ranked).values()}
    return sorted(ranked, key=lambda entry: entry not in leaders)[:count]
