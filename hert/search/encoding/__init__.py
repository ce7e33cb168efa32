"""A mesh file -> the shapes that an index keeps of it."""
