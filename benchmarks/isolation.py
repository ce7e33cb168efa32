"""Which files does search not take whole, and what does looking for specks, grounds and copies cost?

python -m benchmarks.isolation FOLDER...
"""

import sys
import time
from pathlib import Path

from hert.preprocessing.files import scan
from hert.preprocessing.isolation import isolate
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading import read_mesh


def report(folder: Path) -> None:
    read, touched, seconds = 0, 0, 0.0
    for path in scan(folder).meshes:
        try:
            mesh = read_mesh(folder / path)
        except MeshError:
            continue
        read, start = read + 1, time.process_time()
        part = isolate(mesh)
        seconds += time.process_time() - start
        if part is not mesh:
            touched += 1
            print(f"  {path}: the part is {part.area / mesh.area:.2%} of the surface")
    print(f"{folder}: {touched} of {read} touched, {1000 * seconds / read:.1f} ms a mesh")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        report(Path(name))
