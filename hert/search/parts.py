"""What a search takes and gives. Lengths are in millimetres."""

from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from hert.errors import HertError
from hert.search.shapes import Arrays, Shape

SIDES = ("size", "width", "thickness")  # a box's longest, middle and shortest side
MEASURES = (*SIDES, "volume", "area")


@dataclass(frozen=True)
class Part:
    path: str  # from the indexed folder
    coarse: str  # its class, or else its folder; levels are joined by "/"
    size: tuple[float, ...] | None  # the sides of its box, longest first; None if it came without a mesh
    _: KW_ONLY
    # Of its file's surface: below 1 where specks, a ground plane or further copies were set aside.
    share: float = 1.0
    volume: float | None = None  # None if it is unknown, or if the surface encloses nothing
    area: float | None = None
    name: str = ""  # the product's, as its file states it
    body: int = 0  # 0 for the whole file, and from 1 for its distinct bodies
    count: int = 1  # how often the file holds this body
    columns: dict[str, str] = field(default_factory=dict, hash=False)  # its row of the user's table


@dataclass(frozen=True)
class Hit(Part):
    score: float  # at most 1; higher is nearer
    copy: bool  # whether it has the query's very shape, at any size
    relation: str | None = None  # of a copy: identical, scaled, mirrored or unverified
    close: bool | None = True  # false if it is merely the nearest there is; None for words and photos


@dataclass(frozen=True)
class Query:
    """A mesh as an index sees it, or words or a photo."""

    name: str
    shape: Shape  # in millimetres
    row: int | None = None  # of a part of the index, whose file is left out of its own results
    key: str | None = None  # as `Store.key`: the same for the same content
    bodies: tuple[Shape, ...] | None = None  # of a mesh that was split into them; empty if it is of one
    is_mesh: bool = True

    @property
    def size(self) -> tuple[float, ...] | None:
        return size_of(self.shape.extents)

    @property
    def features(self) -> Arrays:
        return self.shape.features

    @property
    def thumbnail(self) -> np.ndarray:
        assert self.shape.thumbnail is not None
        return self.shape.thumbnail

    @property
    def share(self) -> float:
        return self.shape.share


@dataclass(frozen=True)
class Limits:
    """Which parts may be found."""

    coarse: str | None = None  # this class, and those below it
    min_size: float | None = None
    max_size: float | None = None
    size_within: float | None = None  # per cent of the query's size
    min_width: float | None = None
    max_width: float | None = None
    min_thickness: float | None = None
    max_thickness: float | None = None
    min_volume: float | None = None
    max_volume: float | None = None
    min_area: float | None = None
    max_area: float | None = None
    where: tuple[str, ...] = ()  # conditions on the user's table: "material=steel", "cost<5"

    def __post_init__(self) -> None:
        object.__setattr__(self, "where", (self.where,) if isinstance(self.where, str) else tuple(self.where))
        for name, value in vars(self).items():
            if name not in ("coarse", "where") and value is not None and not value >= 0:
                raise HertError(f"{name} is {value}, and must be a number from 0")
        for measure in MEASURES:
            low, high = self.range_of(measure)
            if low is not None and high is not None and low > high:
                raise HertError(f"min_{measure} ({low:g}) is above max_{measure} ({high:g})")

    def range_of(self, measure: str) -> tuple[float | None, float | None]:
        return getattr(self, f"min_{measure}"), getattr(self, f"max_{measure}")


def size_of(extents: np.ndarray) -> tuple[float, ...] | None:
    """Rounded to six digits, since the rest is the noise of float32."""
    return None if np.isnan(extents).any() else tuple(float(f"{side:.6g}") for side in extents)


def format_size(size: tuple[float, ...] | None) -> str:
    if size is None:
        return ""
    rounded = (float(f"{side:.4g}") if side > size[0] * 1e-5 else 0 for side in size)
    return " x ".join(f"{side:g}" for side in rounded) + " mm"
