"""What a search takes and gives. Lengths are in millimetres."""

from dataclasses import dataclass, field

import numpy as np

from hert.errors import HertError


@dataclass(frozen=True)
class Part:
    path: str  # from the indexed folder
    coarse: str  # its class, or else its folder; levels are joined by "/"
    size: tuple[float, ...] | None  # the sides of its box, longest first; None if it came without a mesh
    # Of its file's surface: below 1 where specks, a ground plane or further copies were set aside.
    share: float = field(default=1.0, kw_only=True)


@dataclass(frozen=True)
class Hit(Part):
    score: float  # at most 1; higher is nearer
    copy: bool  # whether its file has the query's very shape, at any size


@dataclass(frozen=True)
class Query:
    """A mesh as an index sees it."""

    name: str
    size: tuple[float, ...] | None
    features: dict[str, np.ndarray]  # by backbone
    signature: np.ndarray
    thumbnail: np.ndarray
    row: int | None = None  # of a part of the index, which is left out of its own results
    share: float = 1.0  # as a Part's
    whole_signature: np.ndarray | None = None  # of the whole file, if the part is not all of it


@dataclass(frozen=True)
class Limits:
    """Which parts may be found. A part's size is its longest side."""

    coarse: str | None = None  # this class, and those below it
    min_size: float | None = None
    max_size: float | None = None
    size_within: float | None = None  # per cent of the query's size

    def __post_init__(self) -> None:
        for name in ("min_size", "max_size", "size_within"):
            if (value := getattr(self, name)) is not None and not value >= 0:
                raise HertError(f"{name} is {value}, and must be a number from 0")
        if self.min_size is not None and self.max_size is not None and self.min_size > self.max_size:
            raise HertError(f"min_size ({self.min_size:g}) is above max_size ({self.max_size:g})")


def size_of(extents: np.ndarray) -> tuple[float, ...] | None:
    """Rounded to six digits, since the rest is the noise of float32."""
    return None if np.isnan(extents).any() else tuple(float(f"{side:.6g}") for side in extents)


def format_size(size: tuple[float, ...] | None) -> str:
    if size is None:
        return ""
    rounded = (float(f"{side:.4g}") if side > size[0] * 1e-5 else 0 for side in size)
    return " x ".join(f"{side:g}" for side in rounded) + " mm"
