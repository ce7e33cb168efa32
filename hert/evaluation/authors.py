"""The feature files of the HGM2R authors: each a pickled dict inside a .npy."""

import pickle
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hert.errors import HertError
from hert.storage.entries import SPLITS
from hert.storage.features import COLUMNS, FeatureTable, checked_table

KEYS = ("feature", "name", "label_name", *(f"{split}_idx" for split in SPLITS))
LEVEL_SEPARATOR = "___"


class _ArraysOnly(pickle.Unpickler):
    """Rebuilds NumPy's arrays and scalars, and refuses to look up anything else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "ndarray": np.ndarray,
            "dtype": np.dtype,
            # NumPy 2 moved these two, so they are taken from what the installed one pickles.
            "_reconstruct": np.zeros(0).__reduce__()[0],
            "scalar": np.float32().__reduce__()[0],
        }
        if module in ("numpy", "numpy.core.multiarray", "numpy._core.multiarray") and name in allowed:
            return allowed[name]
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and only plain arrays are read")


def import_features(paths: Sequence[Path]) -> FeatureTable:
    """One backbone a file, with rows matched by name and in the first file's order."""
    tables = [_read_table(path, name) for path, name in zip(paths, _backbone_names(paths), strict=True)]
    first = tables[0]
    features: dict[str, np.ndarray] = {}
    for path, table in zip(paths, tables, strict=True):
        if unmatched := set(first.id) ^ set(table.id):
            raise HertError(
                f"{paths[0]} and {path} hold different objects: "
                f"{len(unmatched)} are in only one, such as '{min(unmatched)}'"
            )
        rows = np.argsort(table.id)[np.argsort(np.argsort(first.id))]
        for column in ("fine", "split"):
            if (differs := getattr(table, column)[rows] != getattr(first, column)).any():
                raise HertError(f"{paths[0]} and {path} disagree on `{column}` of '{first.id[differs][0]}'")
        features |= {name: values[rows] for name, values in table.features.items()}
    return FeatureTable(dict(sorted(features.items())), *(getattr(first, column) for column in COLUMNS))


def _backbone_names(paths: Sequence[Path]) -> list[str]:
    """The authors name their files <set>__<split>__<backbone>.npy."""
    names = [path.stem.rsplit("__", 1)[-1] or path.stem for path in paths]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise HertError(f"{count} files would be stored as the backbone '{name}': rename one")
    return names


def _read_table(path: Path, backbone: str) -> FeatureTable:
    content = _read_dict(path)
    masks = [content[f"{split}_idx"] for split in SPLITS]
    names = content["name"]
    if any(mask.shape != names.shape or not np.isin(mask, (0, 1)).all() for mask in masks):
        raise HertError(f"{path}: train_idx, query_idx and target_idx must hold a 0 or 1 for each name")
    if (unclear := np.sum(masks, axis=0) != 1).any():
        raise HertError(f"{path}: '{names[unclear][0]}' is not in exactly one of train, query and target")
    fine = content["label_name"].astype(str)
    coarse = [label.rpartition(LEVEL_SEPARATOR)[0].replace(LEVEL_SEPARATOR, "/") for label in fine]
    # In NTU only some labels have two parts, and those are not coarse classes that all objects share.
    columns = {
        "id": names,
        "coarse": np.array(coarse if all(coarse) else [""] * len(fine)),
        "fine": fine,
        "split": np.array(SPLITS)[np.argmax(masks, axis=0)],
    }
    return checked_table(path, {backbone: content["feature"]}, columns)


def _read_dict(path: Path) -> dict[str, np.ndarray]:
    if path.suffix.lower() == ".npz":
        raise HertError(f"{path} needs a table of labels: give --labels")
    with path.open("rb") as file:
        try:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            if shape or not dtype.hasobject:
                raise ValueError(
                    f"it is a plain array of shape {shape}, with no names or labels: give --labels"
                )
            content = _ArraysOnly(file).load().item()
            if missing := [key for key in KEYS if key not in content]:
                raise ValueError(f"it lacks {', '.join(missing)}")
            return {key: np.atleast_1d(content[key]) for key in KEYS}
        except Exception as error:  # pickle's documentation allows any exception for damaged data
            raise HertError(f"{path} is not one of the authors' feature files: {error}") from error
