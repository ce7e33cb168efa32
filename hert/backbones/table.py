"""Every backbone, and the feature sets that they make up. Light to import."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from hert.backbones.settings import BackboneSettings


@dataclass(frozen=True)
class Backbone:
    """`target` names an nn.Module, built from the backbone's own field of BackboneSettings."""

    target: str
    modality: Literal["views", "points", "voxels"]
    trains: Callable[[BackboneSettings], bool]


BACKBONES = {
    "mvcnn": Backbone("hert.backbones.mvcnn:MVCNN", "views", lambda s: s.mvcnn.trainable != "none"),
    "pointnet": Backbone("hert.backbones.pointnet:PointNet", "points", lambda _: True),
    "shapenets": Backbone("hert.backbones.shapenets:ShapeNets", "voxels", lambda _: True),
    "foundation": Backbone("hert.backbones.foundation.model:Foundation", "views", lambda _: False),
}

FEATURE_SETS = {"paper": ("mvcnn", "pointnet", "shapenets"), "foundation": ("foundation",)}


def build(name: str, settings: BackboneSettings) -> Any:
    """The backbone's network, before any training."""
    return resolve_name(BACKBONES[name].target)(getattr(settings, name))
