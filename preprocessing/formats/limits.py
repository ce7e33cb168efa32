"""The largest input that is read. Counts are checked before memory is set aside for them."""

from hert.preprocessing.errors import MeshError

FILE_BYTES = 2 * 2**30  # of a file together with those that it refers to
UNPACKED_BYTES = 512 * 2**20  # of a compressed file
FILES = 10_000  # that one assembly refers to, or that one archive holds
NESTING = 100  # levels of an assembly
FACES = 20_000_000
VERTICES = 3 * FACES
CONCAVE_CORNERS = 100_000  # of one polygon; cutting it into triangles can take quadratic time
COORDINATE = 1e30  # sizes are stored as float32
INSTANCES = 1_000_000  # and as many glTF nodes and primitives
OBJECTS_3MF = 100_000  # with components and build items
GLTF_JSON_BYTES = 256 * 2**20
GLTF_JSON_CONTAINERS = 2_000_000  # objects and arrays: `{},` is 3 bytes in the file and 72 in Python
GLTF_JSON_VALUES = 10_000_000
GLTF_VALUES = 20 * FACES
PIECES = 20_000  # items or solids that are told apart; a file with more is still read


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise MeshError(f"{count:,} {what}, over the limit of {limit:,}")
