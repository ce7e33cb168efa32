"""Semi-open 3D object retrieval.

index = hert.build_index("parts/", "parts.index")  # later: hert.open_index("parts.index")
index.search("bracket.step", k=5)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hert.version import VERSION as __version__

if TYPE_CHECKING:
    from hert.datasets.shapes import ShapeDataset
    from hert.errors import HertError
    from hert.matching import Comparison
    from hert.search.index import Index, build_index, open_index
    from hert.search.parts import Hit, Part
    from hert.search.sameness.duplicates import Duplicate
    from hert.search.sameness.pairs import compare

__all__ = [
    "Comparison",
    "Duplicate",
    "HertError",
    "Hit",
    "Index",
    "Part",
    "ShapeDataset",
    "__version__",
    "build_index",
    "compare",
    "open_index",
]

# Imported on first use, since every command and every worker imports this file.
_HOMES = {
    "Comparison": "hert.matching",
    "Duplicate": "hert.search.sameness.duplicates",
    "HertError": "hert.errors",
    "Hit": "hert.search.parts",
    "Index": "hert.search.index",
    "Part": "hert.search.parts",
    "ShapeDataset": "hert.datasets.shapes",
    "build_index": "hert.search.index",
    "compare": "hert.search.sameness.pairs",
    "open_index": "hert.search.index",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hert' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
