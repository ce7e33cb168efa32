"""The table of scores that a build ends with."""

import json
from pathlib import Path

SHOWN = ("paper_map", "map", "ndcg", "recall", "anmrr", "nn")


def summary(metrics_json: Path) -> str:
    lines = []
    for feature_set, methods in json.loads(metrics_json.read_text("utf-8")).items():
        heading = f"{feature_set} features"
        width = max(map(len, [heading, *methods]))
        lines += ["", f"{heading:<{width}}" + "".join(f"{metric:>11}" for metric in SHOWN)]
        for method, scores in methods.items():
            lines.append(f"{method:<{width}}" + "".join(f"{scores[metric]:>11.4f}" for metric in SHOWN))
    return "\n".join(lines[1:])
