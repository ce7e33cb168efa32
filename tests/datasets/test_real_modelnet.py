import tarfile

import numpy as np

from hert.datasets.table import PRESETS
from hert.preprocessing.files import find_meshes
from hert.preprocessing.sample import preprocess
from hert.preprocessing.settings import PreprocessSettings


def test_real_modelnet_meshes_preprocess_upright(shared_data, tmp_path):
    with tarfile.open(shared_data / "modelnet-sample.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    sides = {}
    for path in find_meshes(tmp_path):
        row = preprocess(tmp_path / path, PRESETS["so-mn40"].up, PreprocessSettings(size=32))
        sides[path.rpartition("/")[2]] = np.ptp(row["points"], axis=0)
    assert len(sides) == 61
    assert {side.argmin() for name, side in sides.items() if name.startswith("airplane")} == {2}
    assert {side.argmax() for name, side in sides.items() if name.startswith(("chair", "person"))} == {2}
