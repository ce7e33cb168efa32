"""hert_plus: the best retrieval that we found, on HERT's idea of smoothing over a hypergraph."""
