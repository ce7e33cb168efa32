"""What each stage does: read its inputs, call the package that does the work, write its outputs."""
