"""Which pretrained vision model embeds the views, and how much of them it is shown."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class FoundationSettings:
    model: str = "facebook/dinov2-small"  # a name on the model hub, or a folder
    views: int = field(default=4, metadata={"ge": 1, "le": 12})  # how many of the views are embedded
    size: int = field(default=224, metadata={"ge": 56, "le": 1036})  # unless the model has a fixed size
    background: Literal["merge", "keep"] = "merge"  # DINOv2 alone can merge blank patches
