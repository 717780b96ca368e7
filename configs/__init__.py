"""Hydra configs: the default of every key, a file a solver and a file a kernel."""
