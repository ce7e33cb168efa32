"""Files that claim far more than they hold are refused before the memory is taken."""

import tracemalloc
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from hert.storage.sheets import write_sheet


def declare(name, shape, dtype):
    def change(features):
        with h5py.File(features, "r+") as file:
            del file[name]
            file.create_dataset(name, shape, dtype, chunks=True, compression=1)
        return ["fit", features, "--out=run"]

    return change


def npy(shape, packed=False):
    def write(features):
        with Path("e.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f4", "fortran_order": False, "shape": shape}
            )
        with zipfile.ZipFile("e.npz", "w") as archive:
            archive.write("e.npy")
        return ["evaluate", "e.npz" if packed else "e.npy", features]

    return write


def long_label_in_table(_):
    rows = [
        (row, "x" * (100_000 if row == 0 else 1), "query" if row % 2 else "target") for row in range(20_000)
    ]
    write_sheet(Path("labels.csv"), ("path", "fine", "split"), rows)
    np.save("e.npy", np.ones((20_000, 1)))
    return ["evaluate", "e.npy", "labels.csv"]


def long_label_in_file(features):
    with h5py.File(features, "r+") as file:
        file["fine"][0] = "x" * 100_000
    return ["fit", features, "--out=run"]


def huge_embedding(features):
    with h5py.File("e.h5", "w") as file:
        file.create_dataset("embedding", (48, 10**8), "f4", chunks=True)
    return ["evaluate", "e.h5", features]


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (declare("features/views", (1_500_000, 512), "f4"), "must be 48 x d"),
        (declare("features/views", (48, 10**9), "f4"), "the limit is 65,536"),
        (declare("id", (10**9,), "S8"), "the limit is 10,000,000"),
        (declare("id", (10**6,), "S900"), "times what is stored"),
        (declare("fine", (10**9,), "i8"), "there are 48 ids"),
        (npy((10**9, 512)), "for 48 objects"),
        (npy((48, 10**9)), "cut short"),
        (npy((48, 10**9), packed=True), "cut short"),
        (huge_embedding, "times what is stored"),
        (long_label_in_table, "1,000 characters"),
        (long_label_in_file, "the limit is 1,000"),
    ],
)
def test_refused_in_one_line(hert, features, prepare, message):
    words = prepare(features)
    hert(*words)  # so that imports are not counted
    tracemalloc.start()
    result = hert(*words)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.exit_code == 1 and message in result.output and result.output.count("\n") == 1
    assert peak < 20e6
