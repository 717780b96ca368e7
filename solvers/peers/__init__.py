"""Other people's solvers, wrapped as ordinary backends and certified like the rest."""
