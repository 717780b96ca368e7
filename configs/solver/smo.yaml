_target_: svmbench.solvers.smo.SMO
selection: platt  # or max_violating, second_order
cache_mb: 1000
