"""What an index keeps of a whole file, or of one distinct body in it."""

from dataclasses import dataclass, replace
from math import nan

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True, eq=False)
class Shape:
    """What is unknown is NaN or None: an old index and a built data set hold less than a mesh gives."""

    features: Arrays  # by backbone; empty for a body that is only found as a copy
    thumbnail: np.ndarray | None = None
    signature: np.ndarray | None = None
    invariants: np.ndarray | None = None  # like the signature, these do not change with the scale
    extents: np.ndarray  # the sides of its box, longest first
    area: float = nan
    volume: float = nan
    surface: bytes | None = None  # packed
    surface_unit: float = 1.0  # the length of one unit of `surface`, in the unit of the extents
    share: float = 1.0  # of its file's surface: less where specks, a ground or further copies were set aside
    whole_signature: np.ndarray | None = None  # of the whole file, if the share is less
    name: str = ""  # as the file calls it
    count: int = 1  # how often the file holds it
    centres: np.ndarray | None = None  # count x 3: where it holds a body, in the unit of `surface`

    def scaled(self, factor: float) -> "Shape":
        return replace(
            self,
            extents=self.extents.astype(float) * factor,
            area=self.area * factor**2,
            volume=self.volume * factor**3,
            surface_unit=self.surface_unit * factor,
        )
