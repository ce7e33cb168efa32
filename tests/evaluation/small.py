"""A features table that every method can be fitted on in a moment."""

from dataclasses import fields, is_dataclass, replace

import numpy as np

from hert.methods.settings import MethodSettings
from hert.storage.features import FeatureTable

TINY = {"hidden": 16, "code": 16, "coarse_code": 8, "width": 16, "anchors": 4, "k": 3}


def small_table(names=tuple("abcdefgh")):
    """Eight classes of six objects. Four are seen, and the others have two queries each."""
    random = np.random.default_rng(0)
    fine = np.repeat(np.arange(8), 6)
    features = {
        name: (random.normal(size=(8, width))[fine] + 1.5 * random.normal(size=(48, width))).astype(
            np.float32
        )
        for name, width in (("points", 10), ("views", 12))
    }
    split = np.where(fine < 4, "train", np.where(np.arange(48) % 6 < 2, "query", "target"))
    ids = np.array([f"part {row}" for row in range(48)])
    columns = (ids, np.array(["flat", "round"])[fine % 2], np.array(names)[fine], split)
    order = random.permutation(48)
    return FeatureTable({name: rows[order] for name, rows in features.items()}, *(c[order] for c in columns))


def with_unseen_labels_shuffled(table):
    unseen = table.split != "train"
    shuffled = replace(table, fine=table.fine.copy())
    shuffled.fine[unseen] = np.random.default_rng(1).permutation(table.fine[unseen])
    assert (shuffled.fine != table.fine).any()
    return shuffled


def tiny(settings=None):
    """Every method's settings with narrow layers and two epochs."""
    settings = settings or MethodSettings()
    changes = {}
    for name in (field.name for field in fields(settings)):
        if is_dataclass(getattr(settings, name)):
            changes[name] = tiny(getattr(settings, name))
        elif name in TINY or name.endswith("epochs"):
            changes[name] = TINY.get(name, 2)
    return replace(settings, **changes)
