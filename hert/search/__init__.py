"""Searching a folder of parts with the pipeline's own stages. docs/search.md is the manual."""
