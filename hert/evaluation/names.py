"""The names of the metrics and protocols, for code that must not import NumPy."""

METRICS = (
    "map",
    "ndcg",
    "recall",
    "anmrr",
    "nn",
    "first_tier",
    "second_tier",
    "paper_map",
    "paper_ndcg",
    "paper_anmrr",
)
HEADLINE = "paper_map"  # the paper's own first column
AT_HEADLINE = METRICS.index(HEADLINE)
LOWER_IS_BETTER = ("anmrr", "paper_anmrr")
RECALL_LEVELS = tuple(tenth / 10 for tenth in range(11))

STANDARD, HELD_OUT, LEAVE_ONE_OUT = "standard", "held_out", "leave_one_out"
PROTOCOLS = {STANDARD: "Standard", HELD_OUT: "Held-out queries", LEAVE_ONE_OUT: "Leave one out"}
