"""STEP (ISO 10303-21), tessellated by Open CASCADE through cascadio. The result is in millimetres."""

from hert.preprocessing.reading.glb import parse_glb
from hert.preprocessing.reading.polygons import Polygons


def parse_step(data: memoryview) -> Polygons:
    import cascadio

    polygons = parse_glb(memoryview(cascadio.load(bytes(data), use_parallel=False)))
    return Polygons(polygons.vertices * 1000, polygons.corners)
