"""Commands that fit methods and score embeddings."""
