"""Every backbone, and the feature sets that they make up. Light to import."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, get_args

from hert.backbones.settings import BackboneSettings, TrainingSettings
from hert.errors import HertError
from hert.running.plugins import is_plugin, load_plugin, plain_name
from hert.storage.digests import digest_of

Modality = Literal["views", "points", "voxels", "geometry"]


@dataclass(frozen=True)
class Backbone:
    """`target` names an nn.Module, built from the backbone's own settings."""

    target: str
    modality: Modality
    trains: Callable[[BackboneSettings], bool]
    version: int = 1  # raise it when a change to the code changes this backbone's features


BACKBONES = {
    "mvcnn": Backbone("hert.backbones.mvcnn:MVCNN", "views", lambda s: s.mvcnn.trainable != "none", 3),
    "pointnet": Backbone("hert.backbones.pointnet:PointNet", "points", lambda _: True, 3),
    "shapenets": Backbone("hert.backbones.shapenets:ShapeNets", "voxels", lambda _: True, 3),
    "foundation": Backbone("hert.backbones.foundation.model:Foundation", "views", lambda _: False),
    "siglip": Backbone("hert.backbones.foundation.model:Siglip", "views", lambda _: False),
    "geometry": Backbone("hert.backbones.geometry:Geometry", "geometry", lambda _: False),
}


def members(feature_set: str, settings: BackboneSettings) -> tuple[str, ...]:
    """The backbones of a feature set, which may join sets, backbones and users' classes with `+`."""
    sets = {
        "paper": ("mvcnn", "pointnet", "shapenets"),
        "foundation": ("foundation", *settings.beside_foundation),
    }
    names = [name for part in feature_set.split("+") for name in sets.get(part, [part])]
    if not all(name in BACKBONES or is_plugin(name) for name in names):
        raise HertError(
            f"benchmark.feature_sets: choose from {', '.join(sets | BACKBONES)} or your own "
            f"package.module:Class, joined by + if you like, not '{feature_set}'"
        )
    return tuple(dict.fromkeys(names))


def describe(name: str) -> Backbone:
    """A built-in backbone, or a user's `package.module:Class`, which this imports."""
    if name in BACKBONES:
        return BACKBONES[name]
    from torch import nn

    from hert.backbones.network import Trainable

    network = load_plugin(name, "backbone")
    is_module = isinstance(network, type) and issubclass(network, nn.Module)
    if not is_module or getattr(network, "modality", None) not in get_args(Modality):
        raise HertError(
            f"backbone '{name}' must be a subclass of torch.nn.Module whose `modality` is one of "
            f"{', '.join(get_args(Modality))}"
        )
    return Backbone(name, network.modality, lambda _: issubclass(network, Trainable))


def settings_of(name: str, settings: BackboneSettings) -> dict[str, Any]:
    if name in BACKBONES:
        return asdict(getattr(settings, name))
    return dict(settings.own_settings.get(name) or settings.own_settings.get(plain_name(name), {}))


def views_read(name: str, settings: BackboneSettings, available: int) -> Sequence[int]:
    """Those that a built-in backbone looks at."""
    if hasattr(own := getattr(settings, name), "chosen"):
        return own.chosen(available)
    return range(available if BACKBONES[name].modality == "views" else 0)


def training_settings(name: str, settings: BackboneSettings) -> TrainingSettings:
    """A user's backbone sets these among its own settings."""
    if name in BACKBONES:
        return getattr(settings, name)
    from hert.running.validation import validate

    given = settings_of(name, settings)
    chosen = {field.name: given[field.name] for field in fields(TrainingSettings) if field.name in given}
    return validate(TrainingSettings, chosen, f"backbones.own_settings.{plain_name(name)}")


def build(name: str, settings: BackboneSettings) -> Any:
    """The backbone's network, before any training."""
    own = getattr(settings, name) if name in BACKBONES else settings_of(name, settings)
    return load_plugin(describe(name).target, "backbone")(own)


def feature_keys(
    version: int, settings: Mapping[str, Any], weights: str, shape_keys: Mapping[str, str]
) -> dict[str, str]:
    """The keys of a backbone's rows. A model counts by the hash of its weights, so its folder may move."""
    network = digest_of(version, {**settings, "model": weights})
    return {id: digest_of(network, shape) for id, shape in shape_keys.items()}
