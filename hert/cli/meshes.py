"""Commands on single mesh files."""
