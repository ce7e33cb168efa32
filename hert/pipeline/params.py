"""params.yaml: sections of settings for all data sets, and the data sets with any settings of their own."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from ruamel.yaml import YAML, YAMLError

from hert.backbones.settings import BackboneSettings
from hert.backbones.table import members
from hert.datasets.settings import CatalogSettings
from hert.datasets.table import PRESETS
from hert.errors import HertError
from hert.evaluation.settings import BenchmarkSettings
from hert.methods.settings import MethodSettings
from hert.pipeline.indexes import ShardedIndex
from hert.preprocessing.settings import PreprocessSettings, Up
from hert.running.plugins import check_own_settings
from hert.running.validation import merge, validate

PARAMS = Path("params.yaml")
NAME = r"[A-Za-z][A-Za-z0-9_-]*"  # safe in a path, a DVC key and a shell command
LISTS = ("datasets", "indexes")  # the keys of params.yaml that are not sections of settings


@dataclass(frozen=True)
class ShardSettings:
    count: int = field(default=8, metadata={"ge": 1, "le": 512})
    seconds_per_mesh: float = field(default=300, metadata={"gt": 0})  # a mesh that takes longer is rejected


@dataclass(frozen=True)
class Sections:
    catalog: CatalogSettings = field(default_factory=CatalogSettings)
    preprocess: PreprocessSettings = field(default_factory=PreprocessSettings)
    shards: ShardSettings = field(default_factory=ShardSettings)
    backbones: BackboneSettings = field(default_factory=BackboneSettings)
    methods: MethodSettings = field(default_factory=MethodSettings)
    benchmark: BenchmarkSettings = field(default_factory=BenchmarkSettings)

    def __post_init__(self) -> None:
        if not self.benchmark.feature_sets:
            raise HertError("benchmark.feature_sets: choose at least one")
        backbones = [name for each in self.benchmark.feature_sets for name in members(each, self.backbones)]
        check_own_settings("backbones.own_settings", self.backbones.own_settings, backbones)


@dataclass(frozen=True, kw_only=True)
class Dataset(Sections):
    """One data set's settings, with its preset's values and the common sections filled in."""

    path: Path  # a folder of meshes, or a features file
    preset: str | None = None
    up: Up = "unknown"
    accept_rejected: str | None = None  # the code of a list of rejected meshes that the user has seen
    tuning: dict[str, Path] = field(default_factory=dict)  # by method, where `hert tune` wrote its results

    @property
    def imported(self) -> bool:
        return self.path.suffix.lower() in (".h5", ".hdf5")

    def require_path(self, name: str) -> None:
        if is_absent(self.path):
            state = "is empty" if self.path.exists() else "does not exist"
            raise HertError(
                f"datasets.{name}.path: {self.path} {state}, and this run needs its files. "
                "Mount or copy them there, or correct the path."
            )


def is_absent(raw: Path) -> bool:
    """An empty folder counts too, since that is what a share that is not mounted looks like."""
    return not raw.exists() or (raw.is_dir() and not any(raw.glob("[!.]*")))


def as_written(path: Path) -> str:
    """A data set's path as params.yaml has it, also within a queued experiment."""
    home = _experiments_home()
    return (path.relative_to(home) if home and path.is_relative_to(home) else path).as_posix()


def is_setting(key: str) -> bool:
    """Whether params.yaml may hold this dotted key."""
    names = key.split(".")
    kind, names = (Dataset, names[2:]) if names[0] == "datasets" else (Sections, names)
    for name in names:
        if not is_dataclass(kind):
            return get_origin(kind) in (dict, Mapping)  # a plug-in's own settings, which it alone knows
        if name not in (kinds := get_type_hints(kind)):
            return False
        kind = kinds[name]
    return True


def read_params(path: Path = PARAMS) -> dict[str, Any]:
    """Read with DVC's YAML library, so that both see the same values."""
    try:
        params = YAML(typ="safe").load(path)
    except FileNotFoundError:
        raise HertError(f"{path} not found: run this in a workspace, or make one with `hert init`") from None
    except YAMLError as error:
        raise HertError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(params, dict):
        raise HertError(f"{path} should hold keys and values")
    return params


def resolve(params: Mapping[str, Any]) -> dict[str, Dataset]:
    """The validated settings of each data set."""
    listed, indexes = params.get("datasets") or {}, resolve_indexes(params)
    if not isinstance(listed, dict) or not (listed or indexes):
        raise HertError("datasets: should list at least one data set, as `name: {path: folder}`")
    # A section whose keys have all been deleted reads as null.
    common: dict = {key: {} if value is None else value for key, value in params.items() if key not in LISTS}
    validate(Sections, common)  # first, so that a fault here is not blamed on a data set
    return {name: _resolve_one(name, common, own) for name, own in listed.items()}


def resolve_indexes(params: Mapping[str, Any]) -> dict[str, ShardedIndex]:
    """An index's own `settings` are checked by its first job, as they are the part search's to judge."""
    listed = params.get("indexes") or {}
    if not isinstance(listed, dict):
        raise HertError("indexes: should list each index as `name: {path: folder}`")
    for name in listed:
        _check_name("indexes", name)
    return {name: validate(ShardedIndex, own, f"indexes.{name}") for name, own in listed.items()}


def _check_name(where: str, name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(NAME, name) or name == "raw":
        raise HertError(
            f"{where}.{name}: a name starts with a letter, holds letters, digits, - and _, and is not 'raw'"
        )


def _experiments_home() -> Path | None:
    """The user's workspace, if this is a queued experiment's copy of it, which lacks what git ignores."""
    root = os.environ.get("DVC_ROOT")
    return Path(root) if root and Path.cwd().is_relative_to(Path(root, ".dvc/tmp").resolve()) else None


def _found(path: Path) -> Path:
    """A queued experiment reads what its copy lacks from the user's workspace."""
    return home / path if (home := _experiments_home()) and is_absent(path) else path


def _resolve_one(name: object, common: Mapping[str, Any], own: object) -> Dataset:
    _check_name("datasets", name)
    if not isinstance(own, Mapping):
        raise HertError(f"datasets.{name}: should hold keys and values, as `{{path: folder}}`")
    own = {"preset": name if name in PRESETS else None, **own}
    dataset = validate(Dataset, merge(common, own), f"datasets.{name}")
    fitted = [method for family in dataset.benchmark.families().values() for method in family]
    if unknown := dataset.tuning.keys() - set(fitted):
        raise HertError(f"datasets.{name}.tuning has '{min(unknown)}', which `benchmark` does not list")
    tuning = {method: _found(folder) for method, folder in dataset.tuning.items()}
    dataset = replace(dataset, path=_found(dataset.path), tuning=tuning)
    if dataset.preset is None:
        return dataset
    if dataset.preset not in PRESETS:
        raise HertError(
            f"datasets.{name}.preset: should be one of {', '.join(PRESETS)}, not '{dataset.preset}'"
        )
    preset, methods = PRESETS[dataset.preset], dataset.methods
    methods = replace(
        methods,
        hert=replace(methods.hert, k=methods.hert.k or preset.k),
        hgm2r=replace(methods.hgm2r, k=methods.hgm2r.k or preset.k),
    )
    return replace(dataset, up=dataset.up if "up" in own else preset.up, methods=methods)
