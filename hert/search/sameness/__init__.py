"""Jobs that verify surface against surface: copies, duplicates, where a part is used, and two files."""
