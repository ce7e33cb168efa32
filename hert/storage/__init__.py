"""Files that are whole or absent, and that carry their format version."""
