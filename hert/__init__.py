"""Semi-open 3D object retrieval."""
