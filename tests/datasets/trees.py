"""The smallest trees that run to scores: real names, 18 generated objects.

Each `write_*` function fills a folder and returns the catalog settings that the tree needs.
"""

import numpy as np
import trimesh

from hert.datasets.demo.parts import make_part
from hert.datasets.os_core import object_name

# Two seen objects and four unseen ones of each coarse class. The order is that of every list below.
FAMILIES = ["bolt", "u_block", "channel", "gear", "t_block", "angle_bracket"]
SIZES = [2, 2, 2, 4, 4, 4]
PARTIAL = {"partial": True}
NTU_CLASSES = ["ball", "book", "gun___pistol", "wheel", "car___truck", "animal___dog"]


def touch(root, paths):
    """Empty files are enough wherever no mesh is opened."""
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def part(family, number):
    mesh = make_part(family, number, seed=0)
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def save(mesh, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    mesh.export(file, file_type=file.suffix[1:].lower())


def _objects(classes):
    for name, family, size in zip(classes, FAMILIES, SIZES, strict=True):
        for number in range(size):
            yield name, number, part(family, number)


def write_esb(root):
    round_, boxy, thin = "Solid Of Revolution", "Rectangular-Cubic Prism", "Flat-Thin Wallcomponents"
    classes = [f"{round_}/Posts", f"{boxy}/L Blocks", f"{thin}/Miscellaneous"]
    classes += [f"{round_}/Miscellaneous", f"{boxy}/T shaped parts", f"{thin}/Bracket like Parts"]
    for name, number, mesh in _objects(classes):
        save(mesh, root / name / f"part {number}.{'STL' if number % 2 else 'stl'}")
    return PARTIAL


def write_ntu(root):
    for index, (name, _, mesh) in enumerate(_objects(NTU_CLASSES)):
        save(mesh, root / name.replace("___", "/") / f"Y{index}_model.obj")
    return PARTIAL


def write_mn40(root):
    for name, number, mesh in _objects(["flower_pot", "table", "airplane", "vase", "desk", "chair"]):
        save(
            mesh, root / "ModelNet40" / name / ("test" if number else "train") / f"{name}_{number + 1:04}.off"
        )
    return PARTIAL


def write_abo(root):
    lines = []
    classes = ["plant or flower pot", "table", "tent", "lamp", "picture frame or painting", "chair"]
    for index, (name, _, mesh) in enumerate(_objects(classes)):
        id = f"B07{index:07}"
        save(mesh, root / "3dmodels" / "original" / id[-1] / f"{id}.glb")
        lines.append(f"{id},{name}\n")
    (root / "abo_classes_3d.txt").write_text("".join(lines))
    return PARTIAL


def write_core(root):
    """A part of OS-NTU-core, for the preset so-ntu. Its views are mere silhouettes."""
    from hert.preprocessing.premade import write_premade

    labels = {"query": [], "target": []}
    for index, (name, number, mesh) in enumerate(_objects(NTU_CLASSES)):
        id = object_name(f"{name}/Y{index}_model")
        split = "train" if name in NTU_CLASSES[:3] else "target" if number else "query"
        labels.get(split, []).append(f"{id},{name}\n")
        write_premade(root / "OS-NTU-core" / split / (name if split == "train" else "") / id, *arrays(mesh))
    for split, lines in labels.items():
        (root / "OS-NTU-core" / f"{split}_label.txt").write_text("".join(lines))
    return PARTIAL


def arrays(mesh, views=24):
    """Views, points and voxels without Blender."""
    points = trimesh.sample.sample_surface(mesh, 20_000, seed=0)[0]
    points = (points - mesh.bounds.mean(0)) / mesh.extents.max() * 0.999
    voxels = np.zeros((32, 32, 32), bool)
    voxels[tuple(((points + 0.5) * 32).astype(int).T)] = True
    pictures = np.full((views, 64, 64), 255, np.uint8)
    for picture, angle in zip(pictures, np.arange(views) * 2 * np.pi / views, strict=True):
        across = points[:, 0] * np.cos(angle) + points[:, 1] * np.sin(angle)
        picture[(32 - 40 * points[:, 2]).astype(int), (32 + 40 * across).astype(int)] = 100
    return pictures, points[:1024].astype(np.float32), voxels


PRESET_TREES = {"so-esb": write_esb, "so-ntu": write_ntu, "so-mn40": write_mn40, "so-abo": write_abo}
