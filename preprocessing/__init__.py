"""Mesh file -> arrays. Imports neither torch nor the rest of hert."""
