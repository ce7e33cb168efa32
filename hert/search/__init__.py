"""Index a folder of meshes and query it."""
