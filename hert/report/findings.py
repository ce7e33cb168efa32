"""What the tables say, and what a reader must know before trusting them, in sentences."""

from collections import Counter
from collections.abc import Iterator

from hert.evaluation.comparison import Comparison
from hert.evaluation.statistics import paired_p_value
from hert.methods.table import describe
from hert.report.layout import AT_HEADLINE, HEADLINE
from hert.storage.features import FeatureTable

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


def cautions(table: FeatureTable) -> Iterator[str]:
    seen = table.split == "train"
    if shared := set(table.fine[seen]) & set(table.fine[~seen]):
        yield (
            f"These are not open-set scores: {len(shared)} fine classes, such as “{min(shared)}”, have both "
            "training objects and queries or targets."
        )
    pairs = {(fine, coarse) for fine, coarse in zip(table.fine, table.coarse, strict=True) if fine and coarse}
    if spread := [fine for fine, parents in Counter(fine for fine, _ in pairs).items() if parents > 1]:
        yield (
            f"{len(spread)} fine classes, such as “{min(spread)}”, occur under several coarse labels. "
            "Each is scored as one class."
        )


def _verdict(comparison: Comparison, method: str, other: str) -> str:
    differences = (comparison.results[method].per_query - comparison.results[other].per_query)[
        :, [AT_HEADLINE]
    ]
    gain, p_value = differences.mean(), paired_p_value(differences)[0]
    word = "not clearly different from" if p_value >= SIGNIFICANCE else "above" if gain > 0 else "below"
    return f"{word} {other} ({gain:+.3f}, p = {p_value:.4f})"
