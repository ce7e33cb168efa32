"""The user's own table of part numbers, materials or costs, and conditions on it."""
