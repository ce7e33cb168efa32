"""Features -> embeddings."""
