"""Records of numbers and counted lists, as PLY and OFF store them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import runs

TEXT = np.dtype(np.float64)  # tokenised text is read as a binary file in which everything has this type


@dataclass(frozen=True)
class Field:
    type: np.dtype
    length_type: np.dtype | None = None  # set if the field is a list


class Records:
    """`count` records from byte `start` of `data` to byte `self.end`. Refuses if they are not all there.

    If `lines` is given, record i starts at byte `lines[i]`, and what is left before the next one is ignored.
    """

    def __init__(
        self,
        data: memoryview,
        start: int,
        count: int,
        fields: Sequence[Field],
        what: str,
        lines: np.ndarray | None = None,
    ) -> None:
        self._data, self._fields = data, fields
        sizes = np.array([field.type.itemsize for field in fields], np.int64)
        length_sizes = np.array([f.length_type.itemsize if f.length_type else 0 for f in fields], np.int64)
        big_endian = any(field.length_type.str[0] == ">" for field in fields if field.length_type)
        is_text = any(field.length_type is TEXT for field in fields)
        smallest = int(np.where(length_sizes, length_sizes, sizes).sum())
        room = min(count, (len(data) - start) // smallest)
        self._offsets, self._lengths, self.end = _walk(
            np.frombuffer(data.toreadonly(), np.uint8),
            start,
            room,
            np.empty(0, np.int64) if lines is None else lines,
            sizes,
            length_sizes,
            big_endian,
            is_text,
        )
        if len(self._offsets) < count:
            raise MeshError(
                f"truncated or damaged: {count:,} {what} declared, {len(self._offsets):,} present"
            )

    def column(self, field: int) -> np.ndarray:
        return self._at(self._offsets[:, field], self._fields[field].type)

    def lists(self, field: int) -> tuple[np.ndarray, np.ndarray]:
        """The items of every record's list, joined, and each list's length."""
        item, lengths = self._fields[field].type, self._lengths[:, field].astype(np.int64)
        return self._at(runs(self._offsets[:, field], lengths, item.itemsize), item), lengths

    def _at(self, offsets: np.ndarray, item: np.dtype) -> np.ndarray:
        places = max(len(self._data) - item.itemsize + 1, 0)
        return np.ndarray(places, item, self._data, strides=(1,))[offsets]


@njit(cache=True)
def _walk(
    data: np.ndarray,
    at: int,
    count: int,
    lines: np.ndarray,
    sizes: np.ndarray,
    length_sizes: np.ndarray,
    big_endian: bool,
    is_text: bool,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Offset and length of each field of the records that are whole, and where they end."""
    offsets, lengths = np.empty((count, len(sizes)), np.int64), np.empty((count, len(sizes)), np.int32)
    end = len(data)
    for record in range(count):
        if len(lines):
            at, end = lines[record], lines[record + 1]
        for field in range(len(sizes)):
            width, length = length_sizes[field], 1.0
            if at + width > end:
                length = -1.0
            elif width == 8 and is_text:
                length = data[at : at + 8].view(np.float64)[0]
            elif width:
                length = 0.0
                for byte in range(width):
                    length = 256 * length + data[at + (byte if big_endian else width - 1 - byte)]
            at += width
            if not 0 <= length * sizes[field] <= end - at or length != int(length):
                return offsets[:record], lengths[:record], at
            offsets[record, field], lengths[record, field] = at, int(length)
            at += int(length) * sizes[field]
    return offsets, lengths, at
