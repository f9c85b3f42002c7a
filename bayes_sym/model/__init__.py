"""The graph of variables and plates, built from a model file or a network; data."""
