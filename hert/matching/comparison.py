"""The whole comparison of two meshes."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from hert.errors import HertError
from hert.matching.overlay import overlay
from hert.matching.pair import Pair, Witness
from hert.matching.prepared import Prepared
from hert.matching.regions import Marked, Region, mark, regions_of, unmarked
from hert.matching.relation import Match, Relation, relate
from hert.preprocessing.mesh import Mesh

MEAN_OF = 8192  # samples on each surface


@dataclass(frozen=True, eq=False)
class Comparison:
    """How a second part, B, differs from a first, A. Lengths and places are A's."""

    relation: Relation  # a mirror image is `mirrored` at any scale
    scale: float  # the size of B over that of A; 1 for different parts
    transform: np.ndarray  # 4 x 4: it lays B on A
    max_deviation: float
    mean_deviation: float  # over both surfaces
    tolerance: float  # on flat faces
    max_tolerance: float  # on the most coarsely tessellated round face
    regions: list[Region]  # where B has material added or removed
    surfaces: tuple[Marked, ...] = field(repr=False)  # of A and B

    def as_json(self) -> dict[str, Any]:
        plain = {"transform": self.transform.tolist(), "regions": list(map(asdict, self.regions))}
        return {name: value for name, value in vars(self).items() if name != "surfaces"} | plain


def compare(a: Mesh, b: Mesh, tolerance: float | None = None) -> Comparison:
    """Of two cleaned meshes. Without a `tolerance`, each is allowed the error of its tessellation."""
    if tolerance is not None and not 0 <= tolerance < np.inf:
        raise HertError(f"tolerance is {tolerance}, and must be a number of millimetres from 0")
    first, second = parts = Prepared(a), Prepared(b)
    match = relate(first, second, tolerance)
    pair = Pair(first, second, tolerance, 1 / match.scale if match else 1)
    pose = match.pose if match else overlay(first, second, pair.precision)
    if not match and not isinstance(found := pair.verify(pose), Witness):
        match = Match("identical", pose, found)
    surfaces = unmarked(pair, pose) if match else mark(pair, pose)
    regions = [] if match else regions_of(surfaces, max(first.diameter, second.diameter))
    match = match or Match("different", pose, max((region.deviation for region in regions), default=0))
    distances = [pair.gauge(side, part.sampled(MEAN_OF), pose)[0] for side, part in enumerate(parts)]
    slack = np.hypot(first.slack, second.slack / match.scale)
    return Comparison(
        match.relation,
        match.scale,
        first.to_file @ pose @ np.linalg.inv(second.to_file),
        max(match.deviation, float(np.max(distances))),
        float(np.mean(distances)),
        pair.tolerance,
        pair.tolerance + float(pair.chords * slack),
        regions,
        surfaces,
    )
