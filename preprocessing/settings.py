"""How meshes are turned into views, points and voxels."""

from dataclasses import dataclass, field
from typing import Literal

Up = Literal["y", "z", "unknown"]
Look = Literal["fast", "authors"]

VERSION = 4  # raise it when a change to this package changes the arrays that some file gives

VIEWS = 12
THUMBNAIL_VIEW = 1  # an oblique view shows more of most shapes than the front does
POINTS = 1024
VOXELS = 32


@dataclass(frozen=True)
class PreprocessSettings:
    look: Look = "fast"
    size: int = field(default=224, metadata={"ge": 32, "le": 1024})  # pixels along each side of a view
    samples: int = field(default=16, metadata={"ge": 1})  # light paths per pixel, in the authors' look
