"""What the tables say, in sentences."""

from collections.abc import Iterator

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import AT_HEADLINE, HEADLINE
from hert.evaluation.settings import ENOUGH_SEEDS
from hert.evaluation.statistics import SIGNIFICANCE
from hert.report.layout import p_statement, signed


def findings(comparison: Comparison) -> Iterator[str]:
    """Each main method against the baseline, and whether HERT's training helps."""
    for method, result in comparison.results.items():
        rival = result.against[AT_HEADLINE]
        if rival == method or not (
            result.info.role == "method" or (method, rival) == ("hert_untrained", "hert")
        ):
            continue
        gain = result.difference[AT_HEADLINE]
        clear = result.p_value[AT_HEADLINE] < SIGNIFICANCE
        word = "not clearly different from" if not clear else "above" if gain > 0 else "below"
        test = p_statement(result.p_value[AT_HEADLINE], result.p_is_bound[AT_HEADLINE])
        yield (
            f"{comparison.label(method)} scores {HEADLINE} {result.mean[AT_HEADLINE]:.3f}: "
            f"{word} {comparison.label(rival)}"
            + ", the best control" * (rival == comparison.best_control[AT_HEADLINE])
            + f" ({signed(gain)}, {test})."
            + " The difference is within the seeds' spread." * comparison.within_spread(method, rival)
        )


def too_few_seeds(comparison: Comparison) -> Iterator[str]:
    seeds = [len(result.per_seed) for result in comparison.results.values() if result.info.seeded]
    if seeds and min(seeds) < ENOUGH_SEEDS:
        yield f"Seeds: {min(seeds)}. Publish figures from {ENOUGH_SEEDS} or more, by setting benchmark.seeds."
