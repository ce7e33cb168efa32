"""Commands that index and search a folder of parts."""
