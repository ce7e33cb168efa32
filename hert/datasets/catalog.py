"""The catalog: each object's labels and role."""

from dataclasses import dataclass, field

from hert.storage.entries import Entry

SHAPE_RULE_VERSION = 1  # raise it when preprocessing/shape_class.py may give some mesh another class


@dataclass(frozen=True)
class Catalog:
    entries: list[Entry]
    labelling: str  # where the coarse labels came from, in words for results and reports
    split_given: bool  # the members are prescribed, so losing one makes it another data set
    dropped: dict[str, str] = field(default_factory=dict)  # left out on purpose: path -> why
    unreadable: dict[str, str] = field(default_factory=dict)  # refused by the geometric rule: path -> why
    notes: list[str] = field(default_factory=list)  # sentences that the card and the report put first
