"""The figures of the paper's Tables 1, 2 and 4."""

from pathlib import Path

from hert.storage.sheets import read_sheet

PUBLISHED_METRICS = ("paper_map", "recall", "paper_ndcg", "paper_anmrr")
CAVEAT = (
    "Published figures are from Xu et al. (NeurIPS 2024), on another draw of the objects and with the "
    "authors' own features and coarse labels, none of which were released."
)


def published(preset: str | None) -> dict[str, dict[str, float]]:
    """Method -> metric -> the paper's figure. Empty for a data set that the paper lacks."""
    return {
        row["method"]: {metric: float(row[metric]) for metric in PUBLISHED_METRICS}
        for row in read_sheet(Path(__file__).with_name("published.csv"))
        if row["preset"] == preset
    }
