"""Embeddings -> scores."""
