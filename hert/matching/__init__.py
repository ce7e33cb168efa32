"""Aligning two surfaces, and measuring how they differ. Lengths are in millimetres."""

from hert.matching.comparison import Comparison, compare
from hert.matching.invariants import invariants

__all__ = ["Comparison", "compare", "invariants"]
