"""A glTF file: its JSON document, and the arrays that the document's accessors describe."""

import base64
import struct
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.gltf_text import Json, file_name, load_document
from hert.preprocessing.formats.references import locate, map_referred
from hert.preprocessing.mesh import MeshError

_COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Glb:
    """A damaged document raises LookupError, TypeError, ValueError and the like, for the caller to name."""

    def __init__(self, data: memoryview, path: Path | None) -> None:
        """`path` is given for a `.gltf`, which may keep its buffers in other files."""
        is_binary = path is None or data[:4] == b"glTF"
        chunks = _chunks(data) if is_binary else {b"JSON": data}
        self.document = load_document(chunks[b"JSON"])
        if not is_binary and not str(self.document["asset"]["version"]).startswith("2"):
            raise MeshError("not glTF 2: export it again as glTF 2.0")
        self._path = None if is_binary else path
        self._binary = chunks.get(b"BIN\0", memoryview(b""))
        self._buffer = cache(self._load_buffer)
        self._files: dict[Path, memoryview] = {}
        self._values_read = 0
        self._most_unstored = max(len(data), limits.INSTANCES)

    def get(self, collection: str, index: int) -> Json:
        if not 0 <= index < len(self.document.get(collection, ())):
            raise MeshError(f"damaged glTF: {collection}[{index}] does not exist")
        item: Json = self.document[collection][index]
        return item

    def view(self, index: int) -> memoryview:
        view = self.get("bufferViews", index)
        buffer, start = self._buffer(view["buffer"]), view.get("byteOffset", 0)
        if not 0 <= start <= start + view["byteLength"] <= len(buffer):
            raise MeshError("truncated or damaged: a buffer view lies outside its buffer")
        return buffer[start : start + view["byteLength"]]

    def accessor(self, index: int, kind: str, decoded: np.ndarray | None = None) -> np.ndarray:
        """count x width. `decoded` takes the place of the stored values of a compressed accessor."""
        accessor = self.get("accessors", index)
        if accessor["type"] != kind:
            raise MeshError(f"damaged glTF: accessor {index} is not a {kind}")
        shape, component = (
            (accessor["count"], _WIDTHS[kind]),
            np.dtype(_COMPONENTS[accessor["componentType"]]),
        )
        self.count(shape[0] * shape[1])
        if decoded is not None:
            values = decoded.reshape(-1, shape[1])
        elif "bufferView" in accessor:
            values = self._stored(accessor, shape, component)
        else:
            limits.check_limit(shape[0], self._most_unstored, "elements in an accessor without data")
            values = np.zeros(shape, component)
        if sparse := accessor.get("sparse"):
            rows, values = sparse["indices"], values.copy()
            at = self._stored(rows, (sparse["count"], 1), np.dtype(_COMPONENTS[rows["componentType"]]))
            values[at[:, 0]] = self._stored(sparse["values"], (sparse["count"], shape[1]), component)
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.maximum(values / np.iinfo(component).max, -1)
        return values

    def count(self, values: int) -> None:
        """Adds to the values read. Accessors can overlap, so a small file can ask for any number of them."""
        self._values_read += abs(values)
        limits.check_limit(self._values_read, limits.GLTF_VALUES, "values in accessors")

    def _stored(self, place: Json, shape: tuple[int, int], component: np.dtype) -> np.ndarray:
        view, offset = self.view(place["bufferView"]), place.get("byteOffset", 0)
        row = shape[1] * component.itemsize
        stride = self.get("bufferViews", place["bufferView"]).get("byteStride") or row
        if offset < 0 or stride < row or offset + (shape[0] - 1) * stride + row > len(view):
            raise MeshError("truncated or damaged: an accessor lies outside its buffer view")
        return np.ndarray(shape, component, view, offset, (stride, component.itemsize))

    def _load_buffer(self, index: int) -> memoryview:
        buffer = self.get("buffers", index)
        if buffer.get("uri") is None:
            return self._binary if index == 0 else memoryview(b"")
        if (name := file_name(buffer)) is None:
            return memoryview(base64.b64decode(unquote(buffer["uri"].partition(";base64,")[2])))
        if self._path is None:
            raise MeshError("its geometry is in another file: export a self-contained GLB, or a .gltf")
        path = locate(self._path, name)
        if path not in self._files:
            limits.check_limit(len(self._files) + 1, limits.FILES, "buffer files")
            self._files[path] = map_referred(path)
        return self._files[path]


def _chunks(data: memoryview) -> dict[bytes, memoryview]:
    """The first two, which are the document and its binary buffer."""
    if data[:4] != b"glTF" or len(data) < 20:
        raise MeshError("truncated, or not a GLB file: it does not start with a glTF header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise MeshError(f"glTF version {version}: export it again as glTF 2.0")
    if length > len(data):
        raise MeshError(f"truncated: {length:,} bytes declared, {len(data):,} present")
    chunks, at = {}, 12
    for _ in range(2):
        if at + 8 <= length:
            size, name = struct.unpack_from("<I4s", data, at)
            chunks[name] = data[at + 8 : at + 8 + size]
            at += 8 + size
    return chunks
