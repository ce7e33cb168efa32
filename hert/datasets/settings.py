"""How a folder of meshes becomes a catalog."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class CatalogSettings:
    seed: int = field(default=0, metadata={"ge": 0})

    # "auto": labels.csv, else coarse.csv or the preset's table, else folder names, else the geometric rule.
    coarse: Literal["auto", "geometry"] = "auto"
    drop_unclear: bool = False  # leave out objects that the geometric rule finds hard to call
    shared_levels: int | None = field(default=None, metadata={"ge": 1})  # None: all above the fine class

    # A drawn split.
    seen_classes: tuple[str, ...] = ()  # empty: drawn
    seen_share: float = field(default=0.35, metadata={"gt": 0, "lt": 1})
    query_share: float = field(default=0.2, metadata={"gt": 0, "le": 0.5})

    # Repeated splits. "auto" draws the seen classes again only where hert drew them in the first place.
    splits: int = field(default=1, metadata={"ge": 1, "le": 100})
    redraw: Literal["auto", "classes", "queries"] = "auto"
    closed_set: bool = False  # accept a features file whose query classes are also training classes

    # The paper's four sets.
    # "so": the paper's counts. "os": the authors' whole open-set split. "auto": "os" for ESB, else "so".
    counts: Literal["auto", "so", "os"] = "auto"
    partial: bool = False  # download nothing, and use whatever part of the set is there
    fetch_authors_split: bool = False  # has no effect, but every params.yaml of the first release sets it
    mirror: str = ""  # an address that stands in for every download site

    # The demo set.
    demo_parts: int = field(default=210, metadata={"ge": 12})
    demo_classes: int = field(default=21, metadata={"ge": 6, "le": 21})
    demo_seed: int = field(default=0, metadata={"ge": 0, "lt": 2**32})
