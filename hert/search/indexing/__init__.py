"""Making an index and keeping it current, at the cost of what has changed."""
