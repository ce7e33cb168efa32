"""What the tables say, in sentences."""

from collections.abc import Iterator

from hert.evaluation.comparison import Comparison
from hert.evaluation.statistics import paired_p_value
from hert.methods.table import describe
from hert.report.layout import AT_HEADLINE, HEADLINE

SIGNIFICANCE = 0.05


def findings(comparison: Comparison) -> Iterator[str]:
    """Each main method against the best control, and whether HERT's training helps."""
    control = comparison.best_control[AT_HEADLINE]
    for method, result in comparison.results.items():
        if describe(method).role == "method":
            verdict = _verdict(comparison, method, control)
            yield f"{method} scores {HEADLINE} {result.mean[AT_HEADLINE]:.3f}: {verdict}, the best control."
    if control != "hert_untrained" and {"hert", "hert_untrained"} <= comparison.results.keys():
        yield f"Trained, hert is {_verdict(comparison, 'hert', 'hert_untrained')}."


def _verdict(comparison: Comparison, method: str, other: str) -> str:
    differences = (comparison.results[method].per_query - comparison.results[other].per_query)[
        :, [AT_HEADLINE]
    ]
    gain, p_value = differences.mean(), paired_p_value(differences)[0]
    word = "not clearly different from" if p_value >= SIGNIFICANCE else "above" if gain > 0 else "below"
    return f"{word} {other} ({gain:+.3f}, p = {p_value:.4f})"
