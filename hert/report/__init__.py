"""Scores and shapes -> tables, plots and pages."""
