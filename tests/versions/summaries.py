"""Small summaries of files, which agree across processors and differ when the contents really do.

A summary maps a name for each part of a file to a string, which must be equal, or to numbers, which must
be close.
"""

import json
import re
import zlib
from pathlib import Path

import h5py
import numpy as np
from safetensors.numpy import load_file

NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d\d?)?")
# Pictures, charts and hashes change with the last bit of a float, and version numbers with every release.
UNSTABLE = re.compile(r"(?s:<svg.*?</svg>)|base64,[\w+/=]+|(?<![.\w])[0-9a-f]{12,}\b|\b\d+\.\d+\.\d+\S*")


def summarise_file(path: Path) -> dict:
    if path.suffix == ".safetensors":
        weights = [array.ravel() for _, array in sorted(load_file(path).items())]
        return {"weights": summarise_array(np.concatenate(weights))}
    if path.suffix == ".h5":
        return _summarise_hdf5(path)
    return _summarise_text(path.read_text("utf-8"))


def summarise_array(array: np.ndarray) -> list[float]:
    """Size, spread, mean and projections on fixed random directions, any change in which is noticed."""
    values = np.nan_to_num(np.asarray(array, float).ravel())
    if not values.size:
        return [0, 0]
    directions = np.random.RandomState(0).standard_normal((4, values.size))  # whose stream never changes
    projections = directions @ (values - values.mean()) / np.sqrt(values.size)
    return [values.size, *(float(f"{value:.5g}") for value in (values.std(), values.mean(), *projections))]


def differences(old: dict, new: dict, tolerance: float) -> list[str]:
    """The parts that differ. The tolerance is a share of an array's spread."""

    def same(a, b):
        if not (isinstance(a, list) and isinstance(b, list)):
            return a == b
        return a[0] == b[0] and np.allclose(a[1:], b[1:], rtol=2e-4, atol=tolerance * a[1] + 1e-9)

    return sorted(name for name in old.keys() | new.keys() if not same(old.get(name), new.get(name)))


def _summarise_hdf5(path: Path) -> dict:
    parts, texts = {}, []

    def visit(name, item):
        texts.append(name + json.dumps({key: str(value) for key, value in item.attrs.items()}))
        if not isinstance(item, h5py.Dataset) or name.endswith("losses"):
            return
        values = np.asarray(item[()])
        if values.dtype.kind in "OS":
            texts.extend(value.decode() for value in values.ravel())
        else:
            # An embedding may be turned or mirrored as a whole, as eigenvectors' signs are arbitrary.
            parts.setdefault(_group_of(name), []).append(
                (values @ values.T if name.endswith("embedding") else values).ravel()
            )

    with h5py.File(path) as file:
        file.visititems(visit)
    arrays = {name: summarise_array(np.concatenate(values)) for name, values in parts.items()}
    return arrays | _summarise_text("\n".join(texts))


def _group_of(name: str) -> str:
    """Deep trees, such as protocol/method/seed/array, are summarised by their first two levels."""
    return "/".join(name.split("/")[:2])


def _summarise_text(text: str) -> dict:
    text = UNSTABLE.sub("", text)
    numbers = np.arcsinh(
        [float(number) for number in NUMBER.findall(text)]
    )  # so that no large one drowns all
    return {"words": f"{zlib.crc32(NUMBER.sub('', text).encode()):08x}", "numbers": summarise_array(numbers)}
