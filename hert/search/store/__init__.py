"""How an index lies on the disk: an SQLite database, and columns of numbers that only grow."""
