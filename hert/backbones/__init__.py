"""Views, points and voxels -> features."""
