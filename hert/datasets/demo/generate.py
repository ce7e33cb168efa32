"""Keeping a folder of demo parts complete and current.

The header of each STL file names the recipe and holds a digest of the file's path and triangles. So no list
is needed to tell our files from those that a user added, copied or changed, which are left alone.
"""

import hashlib
import os
from pathlib import Path

from hert.datasets.settings import CatalogSettings
from hert.preprocessing.files import find_meshes
from hert.storage.atomic import atomic

RECIPE_VERSION = 1  # raise it when the parts change
HEADER_BYTES, DIGEST_BYTES = 80, 32

FAMILIES = {
    "solid_of_revolution": "bolt gear screw pulley nut flange shaft",
    "rectangular_prism": "bearing_block u_block t_block l_block v_block manifold_block step_block",
    "thin_wall": "angle_bracket channel gusset_bracket plate z_bracket saddle_clamp tray",
}
# The coarse classes take turns, so that the first few families cover all three.
CLASSES = [
    pair
    for families in zip(*(names.split() for names in FAMILIES.values()), strict=True)
    for pair in zip(FAMILIES, families, strict=True)
]


def generate_demo(root: Path, settings: CatalogSettings) -> None:
    wanted = {}
    for index in range(settings.demo_parts):
        number, which = divmod(index, settings.demo_classes)
        coarse, family = CLASSES[which]
        wanted[f"{coarse}/{family}/{family}_{number:03}.stl"] = family, number
    recipe = f"hert demo {RECIPE_VERSION} seed {settings.demo_seed}".encode().ljust(
        HEADER_BYTES - DIGEST_BYTES
    )

    root.mkdir(parents=True, exist_ok=True)
    for path in find_meshes(root):
        made_by = _recipe_of(root, path)
        if made_by and (made_by != recipe or path not in wanted):
            (root / path).unlink()
    for path, (family, number) in wanted.items():
        if not (root / path).exists():
            body = _stl_body(family, number, settings.demo_seed)
            with atomic(root / path) as partial:
                partial.write_bytes(recipe + _digest(path, body) + body)


def _digest(path: str, body: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(path) + body).hexdigest()[:DIGEST_BYTES].encode()


def _recipe_of(root: Path, path: str) -> bytes | None:
    """None unless the file is as we wrote it, where we wrote it."""
    with (root / path).open("rb") as file:
        recipe, digest = file.read(HEADER_BYTES - DIGEST_BYTES), file.read(DIGEST_BYTES)
        return recipe if recipe.startswith(b"hert demo") and digest == _digest(path, file.read()) else None


def _stl_body(family: str, number: int, seed: int) -> bytes:
    import numpy as np

    from hert.datasets.demo.parts import make_part

    mesh = make_part(family, number, seed)
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets = np.zeros(len(corners), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
    facets["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    facets["corners"] = corners
    return len(facets).to_bytes(4, "little") + facets.tobytes()
