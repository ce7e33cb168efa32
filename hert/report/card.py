"""A data set's card: one page that shows what is in the set, what was left out, and what leaks."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from hert.datasets.split import by_class
from hert.evaluation.twins import count_twins
from hert.preprocessing.settings import THUMBNAIL_VIEW
from hert.report.card_pictures import draw_points, draw_voxels
from hert.report.drawing import MARGIN, WIDTH, Drawing
from hert.report.html import image_uri, render
from hert.report.layout import Cell, Table
from hert.storage.atomic import write_text
from hert.storage.entries import SPLITS, Entry
from hert.storage.features import table_of
from hert.storage.rows import Rows

# These keep the page to a few megabytes, however large the set.
MOST_CLASSES, MOST_THUMBNAILS, MOST_IN_CLASS = 300, 1500, 20
MOST_EXAMPLES, MOST_TWIN_GROUPS, MOST_IN_GROUP, MOST_COARSE = 4, 40, 6, 200
THUMBNAIL_PIXELS = 104


def write_card(
    name: str,
    entries: list[Entry],
    twin: np.ndarray,
    pictures: Rows | None,
    labelling: str,
    notes: list[str],
    rejected: dict[str, str],
    dropped: dict[str, str],
    out: Path,
) -> None:
    """`twin` has a number for each entry, which twins share. A features file has no pictures."""
    classes = sorted(by_class(entries).values(), key=lambda group: group[0].split != "train")
    in_class = min(MOST_IN_CLASS, MOST_THUMBNAILS // min(len(classes), MOST_CLASSES))
    groups = defaultdict(list)
    for number, entry in zip(twin, entries, strict=True):
        groups[number].append(entry)
    twins = [group for group in groups.values() if len(group) > 1]
    twins.sort(
        key=lambda group: len({entry.split for entry in group}) == 1
    )  # those that cross the split first
    page = render(
        "card.html",
        name=name,
        labelling=labelling,
        statistics=statistics(entries),
        coarse=_coarse_table(entries),
        examples=[_modalities(entry, pictures) for entry in _examples(entries)] if pictures else [],
        classes=[_sheet(members, in_class, pictures) for members in classes[:MOST_CLASSES]],
        class_count=len(classes),
        twins=[_sheet(group, MOST_IN_GROUP, pictures) for group in twins[:MOST_TWIN_GROUPS]],
        twin_count=len(twins),
        twin_kinds=count_twins(table_of(entries, twin=twin)),
        notes=notes,
        near_twins_known=pictures and "signature" in pictures.names,
        rejected=rejected,
        dropped=dropped,
        reasons=Counter(dropped.values()).most_common(10),
    )
    write_text(out, page)


def statistics(entries: list[Entry]) -> dict[str, int]:
    """The rows of the paper's Table 5."""
    roles = Counter(entry.split for entry in entries)
    return {
        "Coarse": len({entry.coarse for entry in entries}),
        "Fine": len({entry.fine for entry in entries}),
        "Seen": len({entry.fine for entry in entries if entry.split == "train"}),
        "Unseen": len({entry.fine for entry in entries if entry.split != "train"}),
        "Training": roles["train"],
        "Retrieval": roles["query"] + roles["target"],
        "Query": roles["query"],
        "Target": roles["target"],
    }


def _coarse_table(entries: list[Entry]) -> Table:
    counts = Counter((entry.coarse, entry.split) for entry in entries)
    names = sorted({entry.coarse for entry in entries})
    rows = [
        [Cell(name or "none"), *(Cell(str(counts[name, split])) for split in SPLITS)]
        for name in names[:MOST_COARSE]
    ]
    note = f"These are the first {len(rows)} of {len(names)}." * (len(names) > len(rows))
    return Table("Objects by coarse class", note, ["coarse class", "training", "query", "target"], rows, 1)


def _examples(entries: list[Entry]) -> list[Entry]:
    return list({entry.coarse: entry for entry in entries}.values())[:MOST_EXAMPLES]


def _modalities(entry: Entry, shapes: Rows) -> Drawing:
    """The paper's Figure 5: the views in two rows, above the points and the voxels."""
    drawing, width = Drawing(f"{entry.fine}: {entry.path.rpartition('/')[2]}"), WIDTH - 2 * MARGIN
    views = np.block([list(row) for row in np.split(shapes.row("views", entry.path), 2)])
    size = (width, width * views.shape[0] / views.shape[1])
    drawing.image(MARGIN, MARGIN, size, image_uri(views, 1000, "jpeg"))
    drawing.text(WIDTH / 2, drawing.height + 8, "views", "middle")
    top, side = drawing.height + 4, width / 3
    for column, (name, draw) in enumerate({"points": draw_points, "voxels": draw_voxels}.items()):
        left = WIDTH / 2 - side - 8 + column * (side + 16)
        drawing.image(left, top, (side, side), image_uri(draw(shapes.row(name, entry.path)), kind="jpeg"))
        drawing.text(left + side / 2, top + side + 8, name, "middle")
    return drawing


def _sheet(members: list[Entry], most: int, shapes: Rows | None) -> dict[str, object]:
    """Queries first, but never so many that another role is crowded out."""
    by_role = [[entry for entry in members if entry.split == split] for split in ("query", "train", "target")]
    turns = sorted((place, entry) for group in by_role for place, entry in enumerate(group))
    chosen = {entry for _, entry in turns[:most]}
    return {
        "members": members,
        "roles": {group[0].split: len(group) for group in by_role if group},
        "coarse": [name for name, _ in Counter(entry.coarse for entry in members).most_common(4)],
        "shown": [
            (entry, shapes and image_uri(shapes.row("views", entry.path)[THUMBNAIL_VIEW], THUMBNAIL_PIXELS))
            for group in by_role
            for entry in group
            if entry in chosen
        ],
    }
