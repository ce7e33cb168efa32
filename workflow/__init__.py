"""Snakemake's rules and profiles, and the files that a new workspace starts with."""

from pathlib import Path

FOLDER = Path(__file__).parent
RULES = FOLDER / "main.smk"
