"""The table of scores that a build ends with."""

import json
from pathlib import Path

from hert.storage.sheets import read_sheet

REJECTED_SHOWN = 10
SHOWN = ("paper_map", "map", "ndcg", "recall", "anmrr", "nn")


def print_summary(name: str, results: Path) -> None:
    """One data set's scores, rejected meshes and report, from its folder of results."""
    print(f"\n{name}\n{summary(results / 'metrics.json')}")
    rejected = read_sheet(results / "rejected.csv") if (results / "rejected.csv").exists() else []
    if rejected:
        print(f"\nRejected meshes: {len(rejected)}, listed in {results / 'rejected.csv'}")
    for row in rejected[:REJECTED_SHOWN]:
        print(f"  {row['path']}: {row['cause']}")
    if (results / "report.html").exists():
        print(f"\nReport: {results / 'report.html'}")


def summary(metrics_json: Path) -> str:
    lines = []
    for feature_set, methods in json.loads(metrics_json.read_text("utf-8")).items():
        heading = f"{feature_set} features"
        width = max(map(len, [heading, *methods]))
        lines += ["", f"{heading:<{width}}" + "".join(f"{metric:>11}" for metric in SHOWN)]
        for method, scores in methods.items():
            lines.append(f"{method:<{width}}" + "".join(f"{scores[metric]:>11.4f}" for metric in SHOWN))
    return "\n".join(lines[1:])
