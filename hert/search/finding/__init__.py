"""Which rows meet a query's limits, and which of them are nearest."""
