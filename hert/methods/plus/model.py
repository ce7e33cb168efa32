"""hert_plus."""

from hert.methods.controls import coarse_first
from hert.methods.task import Fitted, Run, Task


def fit(task: Task, run: Run) -> Fitted:
    """For now the strongest control; the method proper replaces this."""
    return coarse_first(task, run)
