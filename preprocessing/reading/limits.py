"""The largest input that is read. Counts are checked before memory is set aside for them."""

from hert.preprocessing.mesh import MeshError

FILE_BYTES = 2 * 2**30
FACES = 20_000_000
VERTICES = 3 * FACES
CONCAVE_CORNERS = 100_000  # of one polygon; cutting it into triangles can take quadratic time
COORDINATE = 1e30  # sizes are stored as float32
GLTF_JSON_BYTES = 256 * 2**20
INSTANCES = 1_000_000  # and as many glTF nodes, and primitives
GLTF_VALUES = 20 * FACES


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise MeshError(f"{count:,} {what}, over the limit of {limit:,}")
