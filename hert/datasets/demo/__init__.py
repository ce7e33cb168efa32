"""The demo data set: mechanical parts from a seeded generator, Z up, in millimetres."""
